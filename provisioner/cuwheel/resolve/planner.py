"""Make the plan for a goal. Every command that chooses wheels comes through `plan`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from cuwheel.fit.context import RuleContext
from cuwheel.resolve import building
from cuwheel.resolve.check import Check
from cuwheel.resolve.demands import require_demands
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.outcome import PlanListener
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.resolver import Resolver, UnresolvableError
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.resolve.warnings import warnings_of
from cuwheel.sources.candidate import Candidate


def plan(goal: Goal, state: State, session: Session, loader: WheelLoader | None = None) -> Plan:
    """Resolve, load the chosen wheels and check them, until none misfits or no choice is left.

    Sources are built last, once all else is known to fit. Without a loader it goes by names and metadata,
    downloads no wheel, and runs no package's code.
    """
    find = partial(Finder, state=state, session=session, will_download=loader is not None)
    finder = find(goal)
    while not isinstance(result := _round(finder, loader), Plan):
        finder = find(result) if result else finder
    return result


def _round(finder: Finder, loader: WheelLoader | None) -> Plan | Goal | None:
    """Resolve once. Return the plan, or a goal to go on with, or None if the finder has learnt something."""
    resolver, goal = Resolver(finder), finder.goal
    try:
        check = Check(finder, resolver.resolve())
    except UnresolvableError as failure:
        from cuwheel.resolve.refusal import NotFound, explain

        reason = explain(failure.needs, resolver, loader)
        to_build = reason.to_build if goal.may_build and isinstance(reason, NotFound) else []
        more = {missing.name for missing in to_build}.difference(goal.to_build)
        return (
            replace(goal, to_build={*goal.to_build, *more}) if more else Plan(finder.machine, refusal=reason)
        )
    if direct := [need for name in check.chosen for need in resolver.direct.get(name, ())]:
        return building.with_direct(goal, direct, check, finder.session)
    if refusal := check.refusal_by_names():
        return Plan(finder.machine, refusal=refusal)
    require_demands(goal, (entry.candidate for entry in check.changes.values()), finder.state)
    return _with_files(check, loader)


def _with_files(check: Check, loader: WheelLoader | None) -> Plan | Goal | None:
    """The part of a round that builds, loads and judges what was chosen."""
    finder = check.finder
    if loader and check.unbuilt and (built := building.build_early(check, loader)):
        return built
    if loader and _load(check, loader):
        return None
    if amended := check.amended_goal():
        return amended
    if refusal := check.refusal_by_files():
        return Plan(finder.machine, refusal=refusal)
    if misfits := check.misfits():
        for name, verdict in misfits.items():
            finder.ranking(name).reject(check.chosen[name], verdict)
        return None
    built = building.build_next(check, loader) if loader and check.unbuilt else None
    return built or check.plan(warnings_of(check))


def announce(planned: Plan, place: Path, session: Session, on_plan: PlanListener | None) -> None:
    """Tell a listener what a plan will do and download. A refusal is left to the real attempt."""
    if on_plan and not planned.refusal:
        on_plan(replace(planned.outcome(place), downloads=download_sizes(planned, session)))


def download_sizes(planned: Plan, session: Session) -> dict[str, int | None]:
    from cuwheel.sources import locate

    return locate.download_sizes(
        [wheel.candidate for wheel in planned.changes], session, offline=session.policy.offline
    )


def _load(check: Check, loader: WheelLoader) -> bool:
    """Load wheels that are not loaded yet, and return whether there were any.

    The requested ones that may turn out not to fit come first, as their dependencies may then not be needed.
    """
    finder = check.finder
    unloaded = {
        name: entry
        for name, entry in check.changes.items()
        if not (entry.is_loaded or entry.candidate.is_unbuilt)
    }
    if loader.only_to_judge:
        unloaded = _needed_to_judge(check, unloaded)
    doubtful = {
        name: entry
        for name, entry in unloaded.items()
        if name in finder.requested and name not in check.of_torch
        if entry.candidate.listed and not (entry.facts.knows_binaries or entry.facts.is_pure)
    }
    entries = list((doubtful or unloaded).values())
    wheels = [entry.candidate for entry in entries]
    # A repair hashes every file, in case the "damage" was a wrong line in the wheel's RECORD.
    repairs = [wheel.name for wheel in wheels if finder.state.has_copy(wheel)]
    for entry, wheel in zip(entries, loader.load(wheels, check.unjudged, repairs), strict=True):
        finder.learn(entry, wheel)
    return bool(entries)


def _needed_to_judge(check: Check, unloaded: Mapping[str, Entry]) -> dict[str, Entry]:
    """The wheels that have to be downloaded for their hash or for a verdict. torch's rarely do."""
    others = [entry.facts for name, entry in check.changes.items() if name not in check.of_torch]
    needs_symbols = any(
        library.torch_symbols
        for facts in others
        if not RuleContext(facts, check.finder.machine).built_for
        for library in facts.libraries
    )
    may_have_twin = any(facts.name.startswith("nvidia_") for facts in others)

    def is_needed(name: str, wheel: Candidate) -> bool:
        if not wheel.facts.sha256 or wheel.facts.level == "name":
            return True
        if name in check.of_torch:
            return needs_symbols if name == "torch" else may_have_twin
        return not (wheel.facts.is_pure or (wheel.manifest and wheel.facts.knows_binaries))

    return {name: entry for name, entry in unloaded.items() if is_needed(name, entry.candidate)}
