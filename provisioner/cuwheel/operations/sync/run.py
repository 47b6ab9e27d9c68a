"""Sync. With nothing to do it ends here, having asked no server and imported little."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.environment.model import Environment
from cuwheel.errors import InputError, TransferError
from cuwheel.install.recovery import recover
from cuwheel.machine.driver import Driver
from cuwheel.machine.read import described_driver
from cuwheel.operations.options import SyncOptions
from cuwheel.operations.sync.changes import Changes, Target
from cuwheel.operations.sync.directory import interpreter_of, locked_directory
from cuwheel.operations.sync.job import Job, is_allowed, require_allowed
from cuwheel.operations.sync.record import read_sync_record, register
from cuwheel.outcome import Outcome, PlanListener
from cuwheel.progress import Listener, Progress
from cuwheel.resolve.pipeline.locks import resolution_of
from cuwheel.sources.manifest import ManifestSource


def sync(
    manifest: str | Path,
    directory: Path,
    driver: Callable[[], Driver] | None,
    options: SyncOptions,
    listener: Listener,
    on_plan: PlanListener | None,
) -> Outcome:
    """There is no `driver` where a machine file stands for it."""
    directory = directory.expanduser().resolve()
    driver = driver or described_driver(Path(str(options.machine)))
    with ExitStack() as held:
        source = _load(manifest, options, listener)
        if not options.dry_run:
            held.enter_context(locked_directory(directory, listener))
        record = read_sync_record(directory)
        present = interpreter_of(directory, is_own=record.created)
        if present and not options.dry_run:
            recover(present, listener)
        record = record if present else replace(record, created=True)
        asked = read_interpreter(options.python) if options.python else None
        _check_pythons(present, asked, source, is_own=record.created)
        job = Job(directory, source, record, present, asked, driver(), options, listener, on_plan)
        if not (outcome := _if_unchanged(job)):
            from cuwheel.operations.sync.update import update

            outcome = update(job)
        if options.dry_run:
            return outcome
        register(directory)
    if options.warm:
        from cuwheel.operations.warm.run import warm_outcome

        return warm_outcome(outcome, listener)
    return outcome


def _load(manifest: str | Path, options: SyncOptions, listener: Listener) -> ManifestSource:
    """An application has to start without a network too."""
    try:
        return ManifestSource.load(manifest, options.sources, offline=options.offline, listener=listener)
    except TransferError as error:
        try:
            source = ManifestSource.load(manifest, options.sources, offline=True)
        except TransferError:
            raise error from None
        listener(Progress("note", f"{source.title} could not be fetched, so the copy in the cache is used."))
        return source


def _check_pythons(
    present: Interpreter | None, asked: Interpreter | None, source: ManifestSource, *, is_own: bool
) -> None:
    if present and asked and not is_own and present.python != asked.python:
        raise InputError(
            f"{present.executable} is Python {present.python}. sync did not make it, so it stays.",
            "Leave --python out, or give --env a new directory.",
        )
    if fixed := (asked if is_own else present):
        require_allowed(fixed, source)


def _if_unchanged(job: Job) -> Outcome | None:
    present = job.present
    if not (present and is_allowed(present, job.source)) or (
        job.asked and job.asked.python != present.python
    ):
        return None
    machine = job.machine_of(present)
    if not (lock := job.remembered(machine, present)):
        return None
    target = Target(Environment(present), present.markers, job.source, job.record)
    changes = Changes(target, resolution_of(lock, job.source, machine))
    if changes.plan.changes or changes.plan.removals or (changes.unmet and not job.source.manifest.locks):
        return None
    outcome = changes.outcome(present.executable)
    if job.on_plan:
        job.on_plan(outcome)
    return outcome
