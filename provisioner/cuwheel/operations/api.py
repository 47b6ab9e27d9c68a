"""The functions of the public API, which docs/api.md describes.

An interrupted install may have moved a library that cuwheel needs. So this module imports only the standard
library, and `install_manifest` recovers before it imports more.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.core.cancellation import CancelToken, cancellable_by, checkpoint
from cuwheel.core.files import LinkMode
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.environment.target import named_python
from cuwheel.install.recovery import is_own_environment_interrupted, recover
from cuwheel.machine.driver import probing_driver
from cuwheel.operations.options import InstallOptions, SearchOptions, Selection, SyncOptions
from cuwheel.resolve.outcome import Outcome, PlanListener
from cuwheel.resolve.policy import Policy

if TYPE_CHECKING:
    from cuwheel.operations.verify_installed import VerifiedPackage

_WAITING = Progress("resolve", "")


def install_manifest(
    manifest: str | Path,
    names: Sequence[str] = (),
    *,
    python: str | Path | None = None,
    sources: Sequence[str | Path] = (),
    dependencies: bool = True,
    offline: bool = False,
    dry_run: bool = False,
    force: bool = False,
    reinstall: bool = False,
    bytecode: bool = False,
    break_system_packages: bool = False,
    link_mode: LinkMode | None = None,
    allow_other_origin: Sequence[str] = (),
    listener: Listener = null_listener,
) -> Outcome:
    """Install the best variant of each package into the environment of `python`: all of them, or none.

    The arguments are those of `cuwheel install`. After a CuwheelError the environment is unchanged.
    """
    selection = Selection(
        manifest=manifest,
        names=names,
        sources=sources,
        dependencies=dependencies,
        offline=offline,
        force=force,
        search=SearchOptions(policy=Policy(other_origins=tuple(allow_other_origin))),
    )
    options = InstallOptions(
        dry_run=dry_run,
        reinstall=reinstall,
        bytecode=bytecode,
        break_system_packages=break_system_packages,
        link_mode=link_mode,
    )
    return install_selection(selection, python, options, listener)


def install_selection(
    selection: Selection,
    python: str | Path | None,
    options: InstallOptions,
    listener: Listener,
    on_plan: PlanListener | None = None,
) -> Outcome:
    """What `cuwheel install` calls. It is not public."""
    # The driver wakes and the interpreter answers while the rest is imported.
    with cancellable_by(listener, _WAITING) as listener, probing_driver() as driver:
        interpreter = read_interpreter(named_python(python), meanwhile=_import_install)
        if not options.dry_run:
            recover(interpreter, listener)
        from cuwheel.operations.install import install

        return install(selection, interpreter, driver, options, listener, on_plan)


def _import_install() -> None:
    if not is_own_environment_interrupted():
        import_module("cuwheel.operations.install")


def download_manifest(
    manifest: str | Path,
    out: str | Path,
    names: Sequence[str] = (),
    *,
    python: str | Path | None = None,
    machine: str | Path | None = None,
    sources: Sequence[str | Path] = (),
    dependencies: bool = True,
    offline: bool = False,
    force: bool = False,
    listener: Listener = null_listener,
) -> Outcome:
    """Add to `out` what a machine needs if it has only torch. The arguments are `cuwheel download`'s."""
    from cuwheel.machine.described import read_target
    from cuwheel.operations.download import download

    selection = Selection(
        manifest=manifest,
        names=names,
        sources=sources,
        dependencies=dependencies,
        offline=offline,
        force=force,
    )
    with cancellable_by(listener, _WAITING) as listener:
        return download(selection, read_target(python, machine), Path(out), listener)


def sync(
    manifest: str | Path,
    env: str | Path,
    *,
    python: str | Path | None = None,
    machine: str | Path | None = None,
    sources: Sequence[str | Path] = (),
    channels: Sequence[str] = (),
    indexes: Sequence[str] = (),
    find_links: Sequence[str | Path] = (),
    no_index: bool = False,
    offline: bool = False,
    upgrade: bool = False,
    dry_run: bool = False,
    warm: bool = False,
    link_mode: LinkMode | None = None,
    allow_other_origin: Sequence[str] = (),
    listener: Listener = null_listener,
    on_plan: PlanListener | None = None,
    cancel: CancelToken | None = None,
) -> Outcome:
    """Make or update the environment in the directory `env`. The arguments are those of `cuwheel sync`."""
    search = SearchOptions(
        channels=channels,
        indexes=indexes,
        find_links=list(map(str, find_links)),
        no_index=no_index,
        refresh=upgrade,
        policy=Policy(upgrade=upgrade, other_origins=tuple(allow_other_origin)),
    )
    options = SyncOptions(
        python=python,
        machine=Path(machine) if machine else None,
        sources=sources,
        search=search,
        offline=offline,
        dry_run=dry_run,
        warm=warm,
        link_mode=link_mode,
    )
    return sync_pipeline(manifest, Path(env), options, listener, on_plan, cancel)


def sync_pipeline(
    manifest: str | Path,
    env: Path,
    options: SyncOptions,
    listener: Listener,
    on_plan: PlanListener | None,
    cancel: CancelToken | None = None,
) -> Outcome:
    """What `cuwheel sync` calls. It is not public."""
    with cancellable_by(listener, _WAITING, cancel) as listener, ExitStack() as probe:
        checkpoint()
        # The driver wakes while the rest is imported.
        driver = None if options.machine else probe.enter_context(probing_driver())
        from cuwheel.operations.sync import run

        return run.sync(manifest, env, driver, options, listener, on_plan)


def verify_installed(python: str | Path | None = None) -> list["VerifiedPackage"]:
    """Hash the files of each package that cuwheel installed in the environment of `python`."""
    from cuwheel.operations.verify_installed import verify_environment

    return verify_environment(read_interpreter(named_python(python)))
