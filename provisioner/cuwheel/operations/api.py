"""The functions of the public API, which docs/api.md describes.

An interrupted install may have moved a library that cuwheel needs. So this module imports only the standard
library, and `install` recovers before it imports more.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cuwheel.core.cancellation import CancelToken, cancellable_by, checkpoint
from cuwheel.core.files import LinkMode
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.environment.target import named_python
from cuwheel.installing.recovery import is_own_environment_interrupted, recover
from cuwheel.machine.driver import probing_driver
from cuwheel.operations.options import (
    InstallOptions,
    Request,
    SyncOptions,
    builds_among,
    lines_among,
    search_options,
)
from cuwheel.resolve.outcome import Outcome, PlanListener

if TYPE_CHECKING:
    from cuwheel.machine.model import Machine
    from cuwheel.operations.verify_installed import VerifiedPackage

_WAITING = Progress("resolve", "")


def install(
    *requirements: str | Path,
    manifest: str | Path | None = None,
    requirement_files: Sequence[str | Path] = (),
    python: str | Path | None = None,
    machine: str | Path | None = None,
    sources: Sequence[str | Path] = (),
    dependencies: bool = True,
    force: bool = False,
    dry_run: bool = False,
    build: bool = False,
    warm: bool = False,
    reinstall: bool = False,
    bytecode: bool = False,
    break_system_packages: bool = False,
    link_mode: LinkMode | None = None,
    listener: Listener = null_listener,
    on_plan: PlanListener | None = None,
    cancel: CancelToken | None = None,
    **search: Any,
) -> Outcome:
    """Install wheels that will run into the environment of `python`: all of them, or none.

    The arguments are those of `cuwheel install`. After a CuwheelError the environment is unchanged.
    """
    search |= {"build": build}
    request = _request(requirements, manifest, requirement_files, sources, dependencies, force, search)
    options = InstallOptions(
        machine=Path(machine) if machine else None,
        dry_run=dry_run,
        reinstall=reinstall,
        bytecode=bytecode,
        break_system_packages=break_system_packages,
        link_mode=link_mode,
    )
    # The driver wakes and the interpreter answers while the rest is imported.
    with cancellable_by(listener, _WAITING, cancel) as listener, probing_driver() as driver:
        checkpoint()
        interpreter = read_interpreter(named_python(python), meanwhile=_import_install)
        if not dry_run:
            recover(interpreter, listener)
        from cuwheel.operations import install as installing

        outcome = installing.install(request, interpreter, driver, options, listener, on_plan)
        return _warmed(outcome, listener) if warm and not dry_run else outcome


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
    """Install a manifest's packages, or only those in `names`. It is a short form of `install`."""
    options = dict(locals())
    return install(*options.pop("names"), **options)


def download(
    *requirements: str | Path,
    out: str | Path,
    manifest: str | Path | None = None,
    requirement_files: Sequence[str | Path] = (),
    python: str | Path | None = None,
    machine: "str | Path | Machine | None" = None,
    sources: Sequence[str | Path] = (),
    dependencies: bool = True,
    force: bool = False,
    listener: Listener = null_listener,
    on_plan: PlanListener | None = None,
    cancel: CancelToken | None = None,
    **search: Any,
) -> Outcome:
    """Add to `out` what a machine needs if it has only torch. The arguments are `cuwheel download`'s."""
    from cuwheel.machine.described import read_target
    from cuwheel.machine.model import Machine
    from cuwheel.operations import download as downloading

    request = _request(requirements, manifest, requirement_files, sources, dependencies, force, search)
    with cancellable_by(listener, _WAITING, cancel) as listener:
        checkpoint()
        target = machine if isinstance(machine, Machine) else read_target(python, machine)
        return downloading.download(request, target, Path(out), listener, on_plan)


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
    """Download a manifest's packages, or only those in `names`. It is a short form of `download`."""
    options = dict(locals())
    return download(*options.pop("names"), **options)


def sync(
    manifest: str | Path,
    env: str | Path | None = None,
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
    relax: bool = False,
    dry_run: bool = False,
    warm: bool = False,
    link_mode: LinkMode | None = None,
    listener: Listener = null_listener,
    on_plan: PlanListener | None = None,
    cancel: CancelToken | None = None,
    **search: Any,
) -> Outcome:
    """Make or update the environment in the directory `env`. The arguments are those of `cuwheel sync`."""
    search |= {"channels": channels, "indexes": indexes, "find_links": find_links, "no_index": no_index}
    options = SyncOptions(
        python=python,
        machine=Path(machine) if machine else None,
        sources=sources,
        lines=lines_among(search),
        builds=builds_among(search),
        relax=relax,
        search=search_options(offline=offline, upgrade=upgrade, **search),
        dry_run=dry_run,
        link_mode=link_mode,
    )
    with cancellable_by(listener, _WAITING, cancel) as listener, ExitStack() as probe:
        checkpoint()
        # The driver wakes while the rest is imported.
        driver = None if machine else probe.enter_context(probing_driver())
        from cuwheel.operations.sync import run

        outcome = run.sync(manifest, Path(env) if env else None, driver, options, listener, on_plan)
        return _warmed(outcome, listener) if warm and not dry_run else outcome


def verify_installed(python: str | Path | None = None) -> list["VerifiedPackage"]:
    """Hash the files of each package that cuwheel installed in the environment of `python`."""
    from cuwheel.operations.verify_installed import verify_environment

    return verify_environment(read_interpreter(named_python(python)))


def _request(
    requirements: Sequence[str | Path],
    manifest: str | Path | None,
    files: Sequence[str | Path],
    sources: Sequence[str | Path],
    dependencies: bool,
    force: bool,
    search: dict[str, Any],
) -> Request:
    return Request(
        arguments=list(map(str, requirements)),
        manifest=manifest,
        requirement_files=list(map(Path, files)),
        sources=sources,
        lines=lines_among(search),
        builds=builds_among(search),
        search=search_options(**search),
        dependencies=dependencies,
        force=force,
    )


def _import_install() -> None:
    if not is_own_environment_interrupted():
        import_module("cuwheel.operations.install")


def _warmed(outcome: Outcome, listener: Listener) -> Outcome:
    from cuwheel.operations.warm.run import warm_outcome

    return warm_outcome(outcome, listener)
