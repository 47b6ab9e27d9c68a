"""Decide which of a plan's sources to build next, and bring what the build shows back into the goal."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from packaging.requirements import Requirement

from cuwheel.core.errors import InputError
from cuwheel.resolve.check import Check
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.resolver import Need
from cuwheel.resolve.session import Session
from cuwheel.sources.files import named_wheel
from cuwheel.sources.requirement import UserRequirement, parse_requirement

if TYPE_CHECKING:
    from cuwheel.projects.checkout import Checkout
    from cuwheel.projects.reference import Reference


def with_project(goal: Goal, line: UserRequirement, session: Session) -> Goal:
    """The goal with one more requirement, which names a source. That is fetched and looked through."""
    from cuwheel.sources.projects import unbuilt_candidate

    assert line.project
    asked = goal.flags.applied_to(line.project)
    checkout = session.checkouts.get(
        replace(asked, loosened=tuple(sorted({*asked.loosened, *(goal.loosened or ())})))
    )
    name, reference = checkout.description.name, checkout.reference
    if checkout.project and checkout.project.field("name"):
        _require_name(line.project, name)
    other = next(iter(goal.source.candidates(name)), None)
    if other and not (other.project and other.project.has_place_of(reference)):
        places = f"{other.project or other.facts.file} and {reference}"
        raise InputError(f"Two sources are given for {name}: {places}.", "Leave one of them out.").about(name)
    requirement = Requirement(f"{name}[{','.join(line.requirement.extras)}]{line.requirement.specifier}")
    goal = replace(goal, requirements=[*(goal.requirements or ()), replace(line, requirement=requirement)])
    return (
        goal
        if other and other.project and other.project.editable
        else goal.taking(unbuilt_candidate(checkout))
    )


def with_direct(goal: Goal, needs: Iterable[Need], check: Check, session: Session) -> Goal:
    """The goal with what its sources require by URL. As with pip, no package of that name stands in."""
    for need in {need.name: need for need in needs}.values():
        extras, by = ",".join(need.requirement.extras), check.chosen[str(need.by_name)].candidate.project
        try:
            line = parse_requirement(f"{need.name}[{extras}] @ {need.requirement.url}")
            if str(need.requirement.url).startswith(("file:", "git+file:")) and by and by.is_by_name:
                raise ValueError("A package from an index has no say over this machine's files.")
        except ValueError as failure:
            raise InputError(
                f"{need.by_name} requires {need.name} by URL: {failure.args[0]}", "Name it yourself."
            ) from None
        if line.wheel:
            goal = replace(goal, requirements=[*(goal.requirements or ()), line]).taking(
                named_wheel(line.wheel)
            )
        else:
            goal = with_project(goal, line, session)
    return goal


def build_early(check: Check, loader: WheelLoader) -> Goal | None:
    """Build a source that needs no other package, before any download: it may change what is needed."""
    ready = (
        name
        for name, checkout in _wanted(check, loader).items()
        if not (checkout.description.is_complete or checkout.needs.builder or checkout.undeclared_imports)
        if not any(map(check.goal.is_project, checkout.build_needs))
    )
    if loader.builder and not loader.only_to_judge:
        loader.builder.require_tools(check.unbuilt.values(), check.finder.machine)
    return _build(name, check, loader) if (name := next(ready, None)) else None


def build_next(check: Check, loader: WheelLoader) -> Goal | None:
    """Build a source that waits for no other. Of those, the quickest comes first, and so may fail first."""
    from cuwheel.projects.checkout import name_in

    wanted = _wanted(check, loader)

    def order(name: str) -> tuple[bool, bool, float]:
        checkout, others = wanted[name], wanted.keys() - {name}
        at_run_time = set(map(name_in, checkout.description.requirements))
        waits = bool(others & checkout.build_needs), bool(others & at_run_time)
        return *waits, checkout.needs.cpu_seconds or 0

    return _build(min(wanted, key=order), check, loader) if wanted else None


def _wanted(check: Check, loader: WheelLoader) -> dict[str, "Checkout"]:
    """To write a lock, a source is built only if nothing else shows what it requires."""
    unbuilt = check.unbuilt.items() if loader.builder else ()
    return {
        name: source
        for name, source in unbuilt
        if not (loader.only_to_judge and source.description.is_complete)
    }


def _build(name: str, check: Check, loader: WheelLoader) -> Goal:
    from cuwheel.sources.projects import unbuilt_candidate

    assert loader.builder
    goal, old = check.goal, check.unbuilt[name]
    others = [entry.candidate for entry in check.chosen.values() if not entry.candidate.is_unbuilt]
    new = loader.builder.build(
        old, check.finder.machine, others, only_to_describe=loader.only_to_judge, flags=goal.flags
    )
    check.finder.session.checkouts.learn(old, new)
    for project in (
        (old.reference,) if old.reference.is_by_name else (line.project for line in goal.lines_on(name))
    ):
        _require_name(project, new.description.name)
    return goal.taking(unbuilt_candidate(new), name) if name in goal.source.names else goal


def _require_name(asked: "Reference | None", name: str) -> None:
    if asked and asked.name not in (None, name):
        raise InputError(
            f"The source given for {asked.name} is that of {name}: {asked}", "Correct the name or the URL."
        )
