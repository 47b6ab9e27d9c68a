"""Choose a pipeline's torch: plan beside each build in turn, until one lets the rest be resolved."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.core.progress import Progress
from cuwheel.environment.requirements import may_belong_to_torch
from cuwheel.fit.context import RuleContext
from cuwheel.fit.remedies import TorchBuild
from cuwheel.fit.verdict import OF_TORCH
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.goal import ExactTorch, Goal
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.planner import plan
from cuwheel.resolve.refusal import Conflict, Misfit, NotFound, NoTorch, Refusal, Unavailable
from cuwheel.resolve.resolver import Resolver
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.resolve.torch_options import TorchOption, TorchOptions
from cuwheel.resolve.wording.lines import failure_lines
from cuwheel.sources.catalog import Lookup
from cuwheel.variants import releases
from cuwheel.wheel.label import other_processor

_OF_THE_SYSTEM = {"platform", "python-tag", "glibc"}


class TorchWheels:
    """Finds the wheels of given builds of torch on the channels."""

    def __init__(self, state: State, session: Session) -> None:
        self._state, self._session = state, session
        self._entries: dict[str | None, list[Entry]] = {}
        self.lookups: list[Lookup] = []

    def find(self, builds: Iterable[TorchBuild]) -> Iterator[ExactTorch]:
        """Yield each of the builds that a channel has, with its wheel."""
        for build in builds:
            entries = self._listed(build.cuda or self._state.machine.torch_cuda)
            if entry := next((entry for entry in entries if self._is_build(entry, build)), None):
                yield ExactTorch(build, entry.candidate)

    def _listed(self, cuda: str | None) -> list[Entry]:
        """A channel's page may depend on the CUDA."""
        if cuda not in self._entries:
            machine = self._state.machine
            machine = replace(machine, torch=machine.installed_torch or "0", torch_cuda=cuda, loader=None)
            ranking = Finder(Goal(), replace(self._state, machine=machine), self._session).listed("torch")
            self.lookups += filter(None, [ranking.lookup])
            self._entries[cuda] = [
                entry
                for entry in ranking.order.entries
                if not entry.verdict.codes & _OF_THE_SYSTEM
                and ranking.is_allowed(entry, self._session.policy)
            ]
        return self._entries[cuda]

    def _is_build(self, entry: Entry, build: TorchBuild) -> bool:
        facts, release = entry.facts, releases.torch_release(build.version)
        if Version(facts.version.public) != Version(build.version):
            return False
        if build.cuda == ABSENT:
            return other_processor(facts.version.local) == "cpu"
        if facts.version.local or facts.cuda:
            return facts.cuda == build.cuda if build.cuda else facts.cuda is not None
        is_default = not build.cuda or bool(release and release.default == build.cuda)
        return is_default and releases.default_has_cuda(build.version, self._state.machine.platform)


def choose_torch(
    goal: Goal,
    options: TorchOptions,
    state: State,
    session: Session,
    loader: WheelLoader | None = None,
    is_final: Callable[[Refusal], bool] = lambda _: False,
) -> tuple[Goal, Plan]:
    """Return the goal with the best torch that works, and its plan. If none works, the plan has a refusal.

    A torch for which all is published comes before one for which something has to be built. No other torch is
    tried after a refusal that `is_final`.
    """
    chosen, planned = _first_that_works(
        replace(goal, may_build=False), options, state, session, loader, is_final
    )
    if planned.refusal and goal.may_build:
        return _first_that_works(goal, options, state, session, loader, is_final)
    return replace(chosen, may_build=goal.may_build), planned


def _first_that_works(
    goal: Goal,
    options: TorchOptions,
    state: State,
    session: Session,
    loader: WheelLoader | None,
    is_final: Callable[[Refusal], bool],
) -> tuple[Goal, Plan]:
    if has_nothing := options.refusal_of_platform():
        return goal, Plan(state.machine, refusal=has_nothing)
    wheels, unlisted = TorchWheels(state, session), list[TorchBuild]()
    refused: list[tuple[Machine, Refusal]] = []
    conflicting = set()
    for machine, build, pinned in _best_first(options, goal, state, session):
        if build and build.version in conflicting:
            continue
        torch = build and (ExactTorch(build, pinned) if pinned else next(wheels.find([build]), None))
        if build and not torch:
            unlisted.append(build)
            continue
        session.listener(Progress("resolve", f"torch {machine.torch}"))
        attempt = replace(goal, torch=torch, completes_torch=goal.completes_torch or bool(torch))
        attempt = attempt.requiring("torch") if options.is_asked_for else attempt
        planned = plan(attempt, state, session, loader)
        if not planned.refusal:
            failures = dict.fromkeys(line for lookup in wheels.lookups for line in failure_lines(lookup))
            return attempt, replace(planned, warnings=(*planned.warnings, *failures))
        if is_final(planned.refusal) or not _may_depend_on_torch(planned.refusal, machine):
            return attempt, planned
        refused.append((machine, planned.refusal))
        conflicting |= {build.version} if build and isinstance(planned.refusal, Conflict) else set()
    none = NoTorch(goal.source.title, options.bare, options.specifier, is_offline=session.policy.offline)
    tried = [(str(machine.torch), refusal) for machine, refusal in refused if machine.has_torch]
    has_failure = any(result.failure for lookup in wheels.lookups for result in lookup.results)
    if unlisted and (has_failure or not tried):
        refusal: Refusal = replace(none, unlisted=unlisted, lookups=wheels.lookups)
    elif tried:
        refusal = replace(none, tried=[torch for torch, _ in tried], first=tried[0][1])
    else:
        refusal = refused[0][1] if refused else options.refusal(none)
    return goal, Plan(state.machine, refusal=refusal)


def _best_first(options: TorchOptions, goal: Goal, state: State, session: Session) -> Iterator[TorchOption]:
    """Put first the builds that the best releases of the requirements ask for.

    Otherwise the newest torch would come with some old release that forgot to limit it.
    """
    later = []
    for option in options:
        if option.build:
            later.append(option)
        else:
            yield option
    finder = Finder(goal, replace(state, machine=replace(options.bare, torch=None)), session)
    wanted = SpecifierSet()
    for entry in (
        filter(None, Resolver(finder).best_of_requested())
        if later[1:] and "torch" not in (goal.loosened or ())
        else ()
    ):
        for requirement in RuleContext(entry.facts, finder.machine).torch_requirements:
            wanted &= requirement.specifier
    yield from sorted(later, key=lambda option: not wanted.contains(str(option.build), prereleases=True))


def _may_depend_on_torch(refusal: Refusal, machine: Machine) -> bool:
    """A server that fails is no reason for an older torch, and no torch fixes a misspelt name."""
    match refusal:
        case Conflict(needs):
            return any(may_belong_to_torch(need.name) or need.by_name == "torch" for need in needs)
        case Misfit(name, problem):
            return name == "torch" or problem.code == "library-conflict"
        case Unavailable(goal, _, misfits):
            return machine.torch == ABSENT or any(not goal.is_unbuilt(name, machine) for name in misfits)
        case NotFound(_, packages, is_offline):
            if any(missing.cause in ("incomplete", "other-hash") for missing in packages) and not is_offline:
                return False
            return is_offline or all(
                any(result.channel.is_template for result in missing.lookup.results)
                or any(need.by_name == "torch" for need in missing.needed_by)
                or any(entry.verdict.codes & OF_TORCH for entry in missing.entries)
                for missing in packages
            )
    return False
