"""Change an environment: choose without downloading, say the plan, then download, judge and swap."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from cuwheel.core.cache import cache_dir
from cuwheel.core.errors import InputError, TransferError, UnchangeableError
from cuwheel.core.formatting import counted, size_text
from cuwheel.core.progress import Progress
from cuwheel.environment.conda import refuse_replacing_condas
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.environment.kept import KEPT
from cuwheel.environment.model import Environment, refuse_if_managed
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fetch.store import Store
from cuwheel.installing.transaction import transaction
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_environment, with_driver
from cuwheel.manifest.model import ManifestEntry, specifier_of
from cuwheel.operations.goals import pipeline_goal
from cuwheel.operations.sync import uv
from cuwheel.operations.sync.directory import new_environment, python_in
from cuwheel.operations.sync.job import Job
from cuwheel.operations.sync.leftovers import packages_in, users_packages
from cuwheel.operations.sync.python import PythonChooser
from cuwheel.operations.sync.record import write_sync_record
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.locks import choose_lock, entry_of, lock_of, locked_torch
from cuwheel.resolve.outcome import Outcome
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.planner import download_sizes, plan
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.resolve.torch_choice import choose_torch
from cuwheel.resolve.torch_options import TorchOptions
from cuwheel.sources.at_hand import is_from_index
from cuwheel.sources.files import FileSource


def update(job: Job) -> Outcome:
    with Session(job.listener, pip_settings(job.directory), job.options.search) as session:
        python, machine = _choose_python(job, session)
        return _Update(job, python, machine, session).run()


def _choose_python(job: Job, session: Session) -> tuple[Interpreter | None, Machine]:
    """There is no interpreter where one has to be fetched."""
    present, chosen = job.present, job.asked
    if present and (not job.record.created or (chosen and chosen.python == present.python)):
        chosen = present
    if chosen:
        return chosen, job.machine_of(chosen)
    chooser = PythonChooser(job.source, job.machine_of(present or read_interpreter()), session)
    found = chooser.choose(present, next((lock.python for lock in job.earlier), None))
    return (None, chooser.machine_with(found)) if isinstance(found, str) else (found, job.machine_of(found))


class _Update:
    def __init__(self, job: Job, python: Interpreter | None, machine: Machine, session: Session) -> None:
        self._job = job
        self._python = python
        self._machine = machine
        """With no packages."""
        self._session = session
        self._environment = Environment(python) if python and python is job.present else None
        self._replaced = (
            None if self._environment else {package.name: package for package in packages_in(job.directory)}
        )
        self._place = python.executable if python and self._environment else python_in(job.directory)

    def run(self) -> Outcome:
        job = self._job
        if job.present and not (job.record.created or job.options.dry_run):
            refuse_if_managed(job.present)
        goal, planned = self._choose(state := self._state(self._environment))
        if self._environment:
            refuse_replacing_condas(self._environment, planned.versions)
        outcome = self._announce(planned.complete(), state)
        if job.options.dry_run:
            return outcome
        if self._environment:
            return self._apply(self._environment.interpreter, goal)
        with new_environment(job.directory, self._python or self._fetch_python()) as new:
            self._job = replace(job, record=replace(job.record, venv_files=new.venv_files))
            outcome = self._apply(new.interpreter, goal)
        return replace(outcome, warnings=(*outcome.warnings, *new.warnings))

    def _state(self, environment: Environment | None) -> State:
        """A torch that cannot be read counts as none."""
        machine = self._machine
        if environment:
            try:
                machine = with_driver(read_environment(environment), self._job.driver)
            except InputError:
                machine = with_driver(read_environment(environment, with_torch=False), self._job.driver)
        former = self._replaced.values() if self._replaced else environment.own if environment else ()
        return State(machine, environment, self._replaced, self._job.record.synced(former))

    def _choose(self, state: State) -> tuple[Goal, Plan]:
        """Go by the manifest's lock, or else prefer the wheels that this manifest has led to before."""
        job, source, is_own = self._job, self._job.source, self._job.record.created
        goal = pipeline_goal(source, state.markers, self._session)
        goal = replace(
            goal, owns_environment=is_own, completes_torch=is_own, removable=state.synced if is_own else ()
        )
        lock = job.remembered(self._machine, job.present if self._environment else None)
        if source.manifest.locks:
            lock = lock or choose_lock(source, self._machine)
            wheels = FileSource(map(source.locked, lock.wheels), source.directories)
            goal = replace(goal, source=wheels, requirements=(), constraints=(), dependencies=False)
        elif lock:
            goal = replace(goal, remembered=list(map(source.locked, lock.wheels)))
        is_users_torch = "torch" in state.packages and "torch" not in state.synced
        if not lock or (is_users_torch and not source.manifest.locks):
            return choose_torch(
                goal, TorchOptions(source, state.machine, self._session), state, self._session
            )
        if torch := locked_torch(lock, source):
            goal = replace(goal, torch=torch, completes_torch=True).requiring("torch")
        return goal, plan(goal, state, self._session)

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
        notes = []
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
        for note in notes:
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
        job, minor = self._job, str(self._machine.python)
        if job.options.offline:
            message = f"{job.source.title} needs Python {minor}, which is not installed."
            raise TransferError(message, "Run it once without --offline, or name one with --python.").about(
                "python"
            )
        return uv.fetch_python(minor, str(specifier_of(job.source.manifest.python)), self._session)

    def _apply(self, interpreter: Interpreter, goal: Goal) -> Outcome:
        states = []

        def plan_for(environment: Environment) -> Plan:
            states.append(self._state(environment))
            planned = plan(goal, states[-1], self._session, change.loader).complete()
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
            place, job.record.with_lock(lock_of(machine, self._entries(planned, state), job.inputs))
        )
        try:
            yield
        except BaseException:
            with suppress(OSError):
                write_sync_record(place, job.record)
            raise

    def _entries(self, planned: Plan, state: State) -> Iterator[ManifestEntry]:
        """What another tool installed has none."""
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
