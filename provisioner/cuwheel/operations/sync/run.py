"""Sync. With nothing to do it ends here, having asked no server and imported little."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from cuwheel.core.errors import InputError, TransferError
from cuwheel.core.progress import Listener, Progress
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.environment.model import Environment
from cuwheel.environment.requirements import Assumed, Package, find_dependencies
from cuwheel.installing.recovery import locked_environment, recover
from cuwheel.machine.described import described_driver
from cuwheel.machine.driver import Driver
from cuwheel.operations.options import Lines, SyncOptions
from cuwheel.operations.sync.directory import interpreter_of, locked_directory
from cuwheel.operations.sync.job import Job, is_allowed, require_allowed
from cuwheel.operations.sync.moved import Relocation
from cuwheel.operations.sync.record import read_sync_record, register, write_sync_record
from cuwheel.resolve.locks import locked_wheels
from cuwheel.resolve.outcome import Outcome, PlanListener
from cuwheel.resolve.state import State
from cuwheel.sources.manifest import ManifestSource


def sync(
    manifest: str | Path,
    directory: Path | None,
    driver: Callable[[], Driver] | None,
    options: SyncOptions,
    listener: Listener,
    on_plan: PlanListener | None,
) -> Outcome:
    """Make or update an environment. `driver` is None where a machine file describes the GPUs."""
    driver = driver or described_driver(Path(str(options.machine)))
    with ExitStack() as held:
        source, unreachable = _load(manifest, options, listener)
        directory = (directory or _beside(manifest)).expanduser().resolve()
        if not options.dry_run:
            held.enter_context(locked_directory(directory, listener))
        record = read_sync_record(directory)
        asked = read_interpreter(options.python) if options.python else None
        present = interpreter_of(directory, is_own=record.created, has_other_python=asked is not None)
        if present and not options.dry_run:
            recover(present, listener)
        record = record if present else replace(record, created=True)
        _check_pythons(present, asked, None if options.relax else source, is_own=record.created)
        job = Job(directory, source, record, present, asked, driver(), options, listener, on_plan)
        if unreachable:
            if not job.earlier:
                raise unreachable
            listener(
                Progress("note", f"{source.title} could not be fetched, so the copy in the cache is used.")
            )
        outcome = _sync_in_place(job)
        if options.dry_run:
            return outcome
        register(directory)
    return outcome


def _beside(given: str | Path) -> Path:
    if not os.path.exists(given):  # noqa: PTH110 (a URL may be too long for a path)
        raise InputError(f"{given} is not on this computer, so no .venv can lie beside it.", "Add --env DIR.")
    return (Path(given) if Path(given).is_dir() else Path(given).parent) / ".venv"


def _load(
    manifest: str | Path, options: SyncOptions, listener: Listener
) -> tuple[ManifestSource, TransferError | None]:
    """Return the manifest, or else its copy in the cache with the reason why it could not be fetched.

    An application has to start without a network too. That copy serves only where it was synced before.
    """
    if os.path.exists(manifest):  # noqa: PTH110
        from cuwheel.operations.sync.files import RepositorySource, is_requirements

        if is_requirements(Path(manifest)):
            return RepositorySource(Path(manifest), options), None
    if options.relax or options.lines != Lines():
        fix = "Edit the manifest, and leave the flag out."
        raise InputError("--relax, --extra, --group, -c and the like are not for a manifest.", fix)
    try:
        return ManifestSource.load(
            manifest, options.sources, offline=options.offline, listener=listener
        ), None
    except TransferError as error:
        try:
            return ManifestSource.load(manifest, options.sources, offline=True), error
        except TransferError:
            raise error from None


def _sync_in_place(job: Job) -> Outcome:
    """First correct the scripts of an environment that was moved or copied. Then sync its packages."""
    if not job.present:
        return _sync_packages(job)
    moved = Relocation.of(Environment(job.present), job.record)
    if moved.is_needed:
        job.listener(Progress("note", "The environment was moved or copied, so its scripts are rewritten."))
    if moved.is_needed and not job.options.dry_run:
        with locked_environment(job.present, job.listener):
            job = replace(job, record=moved.apply(job.record))
            write_sync_record(job.directory, job.record)
    outcome, names = _sync_packages(job), {package.name for package in moved.scripts}
    steps = (
        replace(step, action="repaired") if step.action == "kept" and step.wheel.name in names else step
        for step in outcome.steps
    )
    return replace(outcome, steps=tuple(steps), warnings=(*outcome.warnings, *moved.warnings))


def _sync_packages(job: Job) -> Outcome:
    if outcome := _if_unchanged(job):
        return outcome
    from cuwheel.operations.sync.update import update

    return update(job)


def _check_pythons(
    present: Interpreter | None, asked: Interpreter | None, source: ManifestSource | None, *, is_own: bool
) -> None:
    if present and asked and not is_own and present.python != asked.python:
        raise InputError(
            f"{present.executable} is Python {present.python}. sync did not make it, so it stays.",
            "Leave --python out, or give --env a new directory.",
        )
    if source and (fixed := asked if is_own else present):
        require_allowed(fixed, source)


def _if_unchanged(job: Job) -> Outcome | None:
    """Return the outcome if the environment is just as this manifest's last sync left it."""
    present = job.present
    if not (present and (job.options.relax or is_allowed(present, job.source))) or (
        job.asked and job.asked.python != present.python
    ):
        return None
    machine = job.machine_of(present)
    if not (lock := job.remembered(machine, present)):
        return None
    state = State(machine, Environment(present))
    wheels = tuple(locked_wheels(lock, job.source, machine))
    names = [wheel.name for wheel in wheels]
    is_whole = (
        state.has_copy(wheel.candidate) and state.record_of(wheel.name) and not state.is_damaged(wheel.name)
        for wheel in wheels
    )
    if not all(is_whole) or job.record.synced(state.packages.values()) - set(names):
        return None
    if local := [
        project for project in lock.projects if not (project.is_by_name or project.git or project.is_remote)
    ]:
        from cuwheel.projects.checkout import is_unchanged

        if not all(map(is_unchanged, local)):
            return None
    packages: dict[str, Package] = {
        **state.packages,
        "": Assumed(Version("0"), () if job.options.relax else job.source.manifest.requirements),
    }
    needs = () if job.source.is_locked else find_dependencies(["", *names], packages, state.markers)
    if not all(need.met for need in needs):
        return None
    skipped = tuple(name for name in job.source.names if name not in names)
    outcome = Outcome(
        present.executable,
        tuple(wheel.step for wheel in wheels),
        skipped,
        python=lock.python,
        torch=lock.torch,
    )
    if job.on_plan:
        job.on_plan(outcome)
    return outcome
