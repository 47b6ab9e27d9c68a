"""The functions of the public API that install nothing. Like `api`, it imports its libraries late."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cuwheel.core.cancellation import CancelToken, cancellable_by
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.environment.target import named_python
from cuwheel.operations.options import search_options

if TYPE_CHECKING:
    from cuwheel.operations.doctor import Report
    from cuwheel.operations.search import SearchReport
    from cuwheel.operations.warm.run import WarmReport

_WAITING = Progress("resolve", "")


def describe_machine(python: str | Path | None = None) -> dict[str, Any]:
    """Describe this computer and the environment of `python`. Saved as JSON, that is a machine file."""
    from cuwheel.machine.read import read_machine
    from cuwheel.machine.schema import dump_machine

    return dump_machine(read_machine(named_python(python)))


def search(
    requirement: str,
    *,
    python: str | Path | None = None,
    machine: str | Path | None = None,
    channels: Sequence[str] = (),
    indexes: Sequence[str] = (),
    find_links: Sequence[str | Path] = (),
    no_index: bool = False,
    offline: bool = False,
    listener: Listener = null_listener,
    cancel: CancelToken | None = None,
) -> "SearchReport":
    """The published wheels of a package that may fit, as `cuwheel search` lists them."""
    from cuwheel.machine.described import read_target
    from cuwheel.operations import search as searching

    options = search_options(
        channels=channels, indexes=indexes, find_links=find_links, no_index=no_index, offline=offline
    )
    with cancellable_by(listener, _WAITING, cancel) as listener:
        target = read_target(python, machine)
        return searching.search(requirement, target, options, listener, misfits=False)


def judge(
    *targets: str | Path,
    python: str | Path | None = None,
    machine: str | Path | None = None,
    offline: bool = False,
    listener: Listener = null_listener,
    cancel: CancelToken | None = None,
) -> "Report":
    """Whether wheels, a manifest or, with no target, the installed packages will run: `cuwheel doctor`."""
    from cuwheel.machine.described import described_machine
    from cuwheel.operations.doctor import report_on_environment
    from cuwheel.operations.doctor_wheels import report_on_targets

    file = Path(machine) if machine else None
    with cancellable_by(listener, _WAITING, cancel) as listener:
        if not targets:
            return report_on_environment(read_interpreter(named_python(python)), file, is_used=False)
        target = described_machine(python, file)
        return report_on_targets(list(map(str, targets)), target, listener, offline=offline)


def warm(
    *names: str,
    python: str | Path | None = None,
    listener: Listener = null_listener,
    cancel: CancelToken | None = None,
) -> "WarmReport":
    """Precompile the PTX of these installed packages, or with none of all: `cuwheel warm`."""
    from cuwheel.operations.warm import run
    from cuwheel.variants.names import normalize_name

    with cancellable_by(listener, Progress("warm", "PTX"), cancel) as listener:
        return run.warm(
            read_interpreter(named_python(python)), list(map(normalize_name, names)), listener=listener
        )
