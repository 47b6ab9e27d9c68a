"""Choose a pipeline's Python, torch and packages by names and metadata, with --relax by looser pins."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from packaging.version import Version

from cuwheel.core.errors import CuwheelError, InputError, Offer
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.environment.model import Environment
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fit.remedies import text
from cuwheel.fit.verdict import Problem
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_environment, with_driver
from cuwheel.manifest.model import Lock
from cuwheel.operations.goals import open_session, pipeline_goal, with_requirements
from cuwheel.operations.sync.files import RepositorySource
from cuwheel.operations.sync.job import Job
from cuwheel.operations.sync.leftovers import packages_in
from cuwheel.operations.sync.python import PythonChooser
from cuwheel.operations.sync.relax import Pins
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.locks import choose_lock, locked_torch
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.planner import plan
from cuwheel.resolve.refusal import Misfit, NoTorch
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.resolve.torch_choice import choose_torch
from cuwheel.resolve.torch_options import TorchOptions
from cuwheel.resolve.wording.refusals import error_for
from cuwheel.sources.files import FileSource
from cuwheel.sources.manifest import ManifestSource
from cuwheel.sources.requirements_file import Requirements


@dataclass(frozen=True)
class Base:
    """The Python that a pipeline gets, and what its directory holds now."""

    job: Job
    python: Interpreter | None
    """None where it has to be fetched."""
    machine: Machine
    """With no packages."""

    @property
    def is_kept(self) -> bool:
        """Whether the environment stays, and is not made anew."""
        return self.python is not None and self.python is self.job.present

    def state(self, environment: Environment | None = None) -> State:
        """Read an environment, by default the one that stays. A torch that cannot be read counts as none."""
        job, machine = self.job, self.machine
        environment = environment or (Environment(self.python) if self.python and self.is_kept else None)
        if environment:
            try:
                machine = with_driver(read_environment(environment), job.driver)
            except InputError:
                machine = with_driver(read_environment(environment, with_torch=False), job.driver)
        replaced = None if self.is_kept else {package.name: package for package in packages_in(job.directory)}
        former = replaced.values() if replaced else environment.own if environment else ()
        return State(machine, environment, replaced, job.record.synced(former))


@dataclass(frozen=True)
class SyncChoice:
    """The Python, goal and plan that a sync has settled on, before anything is downloaded."""

    base: Base
    state: State
    session: Session
    goal: Goal
    plan: Plan
    relaxed: Sequence[str] = ()
    """What became of each pin that was loosened."""


class Chooser:
    """Makes the SyncChoice for a job. The sessions that it opens last until `held` is closed."""

    def __init__(self, job: Job, held: ExitStack) -> None:
        self._job, self._held = job, held
        self._sessions: dict[str, Session] = {}

    def choose(self, *, relax: bool) -> SyncChoice:
        source = self._job.source
        if not (relax and isinstance(source, RepositorySource)):
            return self._choose_for(source, None)[1]
        near: dict[str, Version | None] = {}
        while True:
            read, choice = self._choose_for(source.read_again(None, near) if near else source, near)
            assert isinstance(read, RepositorySource)
            pins = Pins(read, choice.goal)
            if not choice.plan.refusal:
                return replace(choice, relaxed=list(pins.changes(choice.plan)))
            if not (pin := pins.next_to_loosen(choice.plan.refusal)):
                return choice
            near = near | dict([pin])

    def error_for(self, refused: Plan) -> CuwheelError:
        """The error of a refusal, which offers --relax if that would work."""
        assert refused.refusal
        options = self._job.options
        error = error_for(refused.refusal, offers_build=not options.builds.by_name)
        if isinstance(self._job.source, RepositorySource) and not options.relax:
            try:
                changes = self.choose(relax=True).relaxed
            except CuwheelError:
                return error
            if changes:
                listed = "".join(f"\n  {change}" for change in changes)
                error.fix = "" if isinstance(refused.refusal, NoTorch | Misfit) else error.fix
                error.offers += (
                    Offer(f"It would work with these changes:{listed}\nTo accept them", ("--relax",)),
                )
        return error

    def _choose_for(
        self, source: ManifestSource, near: dict[str, Version | None] | None
    ) -> tuple[ManifestSource, SyncChoice]:
        """Return the source as it reads for the chosen Python. `near` is None without --relax."""
        job, session = self._job, self._session(source)
        if (base := self._base(source, session)) is None:
            if not isinstance(source, RepositorySource):
                message = f"{source.title} needs Python {source.manifest.python}, and none is known to match."
                raise InputError(message, "Correct `python` in the manifest, or name one with --python.")
            base = Base(job, None, job.machine_of(read_interpreter()))
            problem = Problem(
                "python-tag", text("no-such-python", python=source.python), (text("try-relax"),)
            )
            return source, SyncChoice(
                base,
                State(base.machine),
                session,
                Goal(),
                Plan(base.machine, refusal=Misfit("python", problem)),
            )
        state = base.state()
        if (
            isinstance(source, RepositorySource)
            and state.markers["python_version"] != source.given.markers["python_version"]
        ):
            session = self._session(source := source.read_again(state.markers, source.near))
        return source, SyncChoice(
            base, state, session, *self._goal_and_plan(source, base, state, session, near)
        )

    def _session(self, source: ManifestSource) -> Session:
        """Return the session for a source's indexes, which may depend on the Python."""
        job = self._job
        given = source.given if isinstance(source, RepositorySource) else Requirements()
        if (key := repr((given.only_sources, given.extra_indexes))) not in self._sessions:
            session = open_session(given, pip_settings(job.directory), job.options.search, job.listener)
            self._sessions[key] = self._held.enter_context(session)
            earlier = [project for lock in job.record.history for project in lock.projects]
            if earlier and not session.policy.upgrade:
                session.checkouts.earlier = earlier
        return self._sessions[key]

    def _base(self, source: ManifestSource, session: Session) -> Base | None:
        job = self._job
        present, chosen = job.present, job.asked
        if present and (not job.record.created or (chosen and chosen.python == present.python)):
            chosen = present
        if chosen:
            return Base(job, chosen, job.machine_of(chosen))
        chooser = PythonChooser(source, job.machine_of(present or read_interpreter()), session)
        found = chooser.choose(present, next((lock.python for lock in job.earlier), None))
        if isinstance(found, str):
            return Base(job, None, chooser.machine_with(found))
        return Base(job, found, job.machine_of(found)) if found else None

    def _goal_and_plan(
        self,
        source: ManifestSource,
        base: Base,
        state: State,
        session: Session,
        near: dict[str, Version | None] | None,
    ) -> tuple[Goal, Plan]:
        """Go by the manifest's lock, or else prefer the wheels that these inputs have led to before."""
        job, is_own = self._job, self._job.record.created
        start = Goal(
            owns_environment=is_own,
            completes_torch=is_own,
            removable=state.synced if is_own else (),
            may_build=job.options.builds.by_name,
            flags=job.options.builds.flags,
            earlier_builds=[project for lock in job.record.history for project in lock.projects],
            loosened=near,
        )
        lock = job.remembered(base.machine, job.present if base.is_kept else None)
        if source.manifest.locks:
            goal = _locked_goal(
                start, lock := lock or choose_lock(source, base.machine), source, state, session
            )
        else:
            goal = pipeline_goal(source, state.markers, session, start)
            goal = replace(goal, remembered=list(map(source.locked, lock.published)) if lock else ())
        is_users_torch = "torch" in state.packages and "torch" not in state.synced
        if lock and (source.manifest.locks or not is_users_torch):
            torch = locked_torch(lock, source)
            again = replace(goal, torch=torch, completes_torch=True).requiring("torch") if torch else goal
            # A source that was edited since may ask for another torch.
            if (
                not (planned := plan(again, state, session)).refusal
                or source.manifest.locks
                or not lock.projects
            ):
                return again, planned
        options = TorchOptions(source, state.machine, session)
        if isinstance(source, RepositorySource) and "torch" in (near or ()):
            return choose_torch(goal, options, state, session, None, Pins(source, goal).blames_a_package)
        return choose_torch(goal, options, state, session)


def _locked_goal(start: Goal, lock: Lock, source: ManifestSource, state: State, session: Session) -> Goal:
    given = Requirements(state.markers, with_dependencies=False)
    for project in lock.projects:
        given.add_pinned(source.located(project))
    wheels = FileSource(map(source.locked, lock.published), source.directories)
    goal = with_requirements(
        replace(start, source=wheels, checks_torch=True), given, session, is_manifests=True
    )
    return replace(goal, constraints=())
