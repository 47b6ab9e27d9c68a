"""Change an environment: choose without downloading, say the plan, then download, judge and swap."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from cuwheel.core.cache import cache_dir
from cuwheel.core.errors import TransferError, UnchangeableError
from cuwheel.core.formatting import counted, size_text
from cuwheel.core.progress import Progress
from cuwheel.environment.conda import refuse_replacing_condas
from cuwheel.environment.editable import link_built_files
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.environment.kept import KEPT
from cuwheel.environment.model import Environment, refuse_if_managed
from cuwheel.fetch.store import Store
from cuwheel.installing.transaction import transaction
from cuwheel.manifest.model import ManifestEntry, specifier_of
from cuwheel.operations.sync import uv
from cuwheel.operations.sync.choice import Chooser, SyncChoice
from cuwheel.operations.sync.directory import new_environment, python_in
from cuwheel.operations.sync.files import RepositorySource
from cuwheel.operations.sync.job import Job
from cuwheel.operations.sync.leftovers import users_packages
from cuwheel.operations.sync.record import write_sync_record
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.locks import entry_of, lock_of
from cuwheel.resolve.outcome import Outcome
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.planner import download_sizes, plan
from cuwheel.resolve.state import State
from cuwheel.sources.at_hand import is_from_index


def update(job: Job) -> Outcome:
    if job.present and not (job.record.created or job.options.dry_run):
        refuse_if_managed(job.present)
    for note in job.source.given.notes if isinstance(job.source, RepositorySource) else ():
        job.listener(Progress("note", note))
    with ExitStack() as held:
        chooser = Chooser(job, held)
        while True:
            choice = chooser.choose(relax=job.options.relax)
            known = choice.session.descriptions_learnt
            try:
                return _Update(job, choice).run()
            except _RefusedError as refused:
                # A build may have shown that a source requires another torch or Python.
                if choice.session.descriptions_learnt == known:
                    raise chooser.error_for(refused.plan) from None


class _RefusedError(Exception):
    """Leaves the blocks that make a new environment, which would otherwise put it into place."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan


def _complete(planned: Plan) -> Plan:
    if planned.refusal:
        raise _RefusedError(planned)
    return planned


class _Update:
    def __init__(self, job: Job, choice: SyncChoice) -> None:
        self._job, self._choice, self._base, self._session = job, choice, choice.base, choice.session
        self._environment = choice.state.environment
        self._place = (
            self._environment.interpreter.executable if self._environment else python_in(job.directory)
        )

    def run(self) -> Outcome:
        job, choice = self._job, self._choice
        if self._environment:
            refuse_replacing_condas(self._environment, choice.plan.versions)
        outcome = self._announce(_complete(choice.plan), choice.state)
        if job.options.dry_run:
            return outcome
        if self._environment:
            outcome = self._apply(self._environment.interpreter, choice.goal)
        else:
            with new_environment(job.directory, self._base.python or self._fetch_python()) as new:
                self._job = replace(job, record=replace(job.record, venv_files=new.venv_files))
                outcome = self._apply(new.interpreter, choice.goal)
            outcome = replace(outcome, warnings=(*outcome.warnings, *new.warnings))
        if any(project.editable for project in choice.plan.projects):
            link_built_files(Environment(read_interpreter(job.directory)).own)
        return outcome

    def _outcome(self, planned: Plan, state: State) -> Outcome:
        """Report a plan, with all that cuwheel has installed for the pipeline."""
        wheels = [
            wheel
            for wheel in planned.wheels
            if wheel.is_requested or wheel.action != "kept" or state.record_of(wheel.name)
        ]
        has_torch = any(wheel.name == "torch" for wheel in planned.wheels)
        return replace(
            planned.outcome(self._place),
            steps=tuple(wheel.step for wheel in wheels),
            skipped=tuple(
                name for name in self._job.source.names if all(name != wheel.name for wheel in planned.wheels)
            ),
            python=planned.machine.python,
            torch=planned.machine.installed_torch if has_torch else None,
        )

    def _announce(self, chosen: Plan, state: State) -> Outcome:
        job, sizes = self._job, download_sizes(chosen, self._session)
        planned = replace(self._outcome(chosen, state), downloads=sizes)
        if job.on_plan:
            job.on_plan(planned)
        notes = [f"Relaxed: {change}." for change in self._choice.relaxed]
        if job.record.history and not self._environment:
            notes.append(self._remaking_note(str(planned.python)))
        for step in (step for step in planned.steps if step.wheel.name == "torch" and step.action != "kept"):
            instead = f", in place of {step.previous}" if step.previous else ""
            notes.append(f"The environment gets torch {planned.torch}{instead}.")
        if sizes:
            least = "at least " if None in sizes.values() else ""
            notes.append(
                f"To download: {counted(len(sizes), 'wheel')}, {least}{size_text(planned.total_bytes)}."
            )
        for note in (*notes, *chosen.build_notes):
            job.listener(Progress("note", note))
        return planned

    def _remaking_note(self, python: str) -> str:
        job = self._job
        cause = "" if job.present else "Its Python is gone. "
        names = ", ".join(package.name for package in users_packages(job.directory, job.record))
        yours = f"Your own files and packages ({names})" if names else "Your own files"
        return (
            f"{cause}The environment is made anew for Python {python}, with only the pipeline in it. "
            f"{yours} are set aside in {job.directory / KEPT}."
        )

    def _fetch_python(self) -> Interpreter:
        job, minor = self._job, str(self._base.machine.python)
        if job.options.offline:
            message = f"{job.source.title} needs Python {minor}, which is not installed."
            raise TransferError(message, "Run it once without --offline, or name one with --python.").about(
                "python"
            )
        allowed = "" if job.options.relax else job.source.manifest.python
        return uv.fetch_python(minor, str(specifier_of(allowed)), self._session)

    def _apply(self, interpreter: Interpreter, goal: Goal) -> Outcome:
        states = []

        def plan_for(environment: Environment) -> Plan:
            states.append(self._base.state(environment))
            planned = _complete(plan(goal, states[-1], self._session, change.loader))
            self._job.listener(Progress("install", ""))
            _keep_for_a_rollback(planned)
            return planned

        with transaction(interpreter, self._session, link_mode=self._job.options.link_mode) as change:
            planned = change.run(plan_for, lambda planned: self._recording(planned, states[-1]))
        return self._outcome(planned, states[-1])

    @contextmanager
    def _recording(self, planned: Plan, state: State) -> Iterator[None]:
        """Write the sync record before the swap, so that it has every wheel that a kill may leave."""
        assert state.environment
        job, machine = self._job, planned.machine
        place = job.directory if self._environment else state.environment.interpreter.prefix
        machine = (
            machine if any(wheel.name == "torch" for wheel in planned.wheels) else machine.without_torch()
        )
        write_sync_record(
            place,
            job.record.with_lock(
                lock_of(machine, self._entries(planned, state), job.inputs, planned.projects)
            ),
        )
        try:
            yield
        except BaseException:
            with suppress(OSError):
                write_sync_record(place, job.record)
            raise

    def _entries(self, planned: Plan, state: State) -> Iterator[ManifestEntry]:
        """Yield the sync record's entry for each planned wheel, except those that another tool installed."""
        locks = [*self._job.earlier, *self._job.record.history]
        known = {entry.sha256: entry for lock in reversed(locks) for entry in lock.wheels}
        for wheel in planned.wheels:
            if wheel.action != "kept" or wheel.candidate.manifest:
                yield entry_of(wheel)
            elif record := state.record_of(wheel.name):
                url = None if is_from_index(record) else record.url
                entry = ManifestEntry(
                    file=record.file, sha256=record.sha256, url=url, index=is_from_index(record)
                )
                yield known.get(record.sha256, entry)


def _keep_for_a_rollback(planned: Plan) -> None:
    """A wheel in a directory is used where it lies, and an application's next release may delete it."""
    for wheel in (change.candidate for change in planned.changes):
        if wheel.file and not wheel.file.is_relative_to(cache_dir()):
            with suppress(UnchangeableError):
                Store.pinned().copy_in(wheel.file, wheel.sha256, wheel.download.name)
