"""Judge the environment that a choice of wheels would leave. Every rule on a whole environment is here."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from cuwheel.environment.claims import LibraryConflict, overwritten_by
from cuwheel.environment.requirements import (
    Dependency,
    Package,
    find_dependencies,
    may_belong_to_torch,
    torch_and_its_libraries,
)
from cuwheel.fit import torch_builds
from cuwheel.fit.context import RuleContext
from cuwheel.fit.device_rules import torch_problems
from cuwheel.fit.judge import fit
from cuwheel.fit.loader_rules import torch_load_problems
from cuwheel.fit.remedies import ChangeTorch, text
from cuwheel.fit.verdict import Problem, Verdict
from cuwheel.machine.model import Machine
from cuwheel.machine.packages import PlannedPackage
from cuwheel.machine.read import awaiting, machine_after
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.kernels import extras_with_libraries
from cuwheel.resolve.plan import Plan, PlannedWheel
from cuwheel.resolve.shared_libraries import SharedLibraries
from cuwheel.resolve.vintage import later_torch_problem
from cuwheel.variants import releases
from cuwheel.variants.versions import version_tuple

if TYPE_CHECKING:
    from cuwheel.projects.checkout import Checkout
    from cuwheel.resolve.refusal import Refusal


class Check:
    """The environment that one round's chosen wheels would leave, and the rules that it must keep."""

    def __init__(self, finder: Finder, chosen: Mapping[str, Entry]) -> None:
        self.finder, self.chosen = finder, chosen
        self.goal, self.state = finder.goal, finder.state
        self.changes = {name: entry for name, entry in chosen.items() if not entry.candidate.is_installed}
        # A wheel that is written again requires what its installed copy does, and may not have been read.
        new = {
            name: entry.facts
            for name, entry in self.changes.items()
            if entry.facts.level != "name" or not self.state.has_copy(entry.candidate)
        }
        packages: dict[str, Package] = {**self.state.packages, **new}
        self.removed = self._to_remove(packages)
        self.packages = {name: package for name, package in packages.items() if name not in self.removed}
        self.of_torch = torch_and_its_libraries(self.packages, self.state.markers)
        self._shared = SharedLibraries(self.state, chosen, self.changes, self.packages, self.of_torch)

    @property
    def unjudged(self) -> set[str]:
        """torch and its libraries, which are judged as one, unless a manifest pins them for an install."""
        return self.of_torch if self.goal.completes_torch else self.of_torch & self.state.packages.keys()

    @property
    def unbuilt(self) -> dict[str, "Checkout"]:
        """The sources that have yet to be built."""
        wheels = (entry.candidate for entry in self.changes.values() if entry.candidate.is_unbuilt)
        return {wheel.name: wheel.checkout for wheel in wheels if wheel.checkout}

    def refusal_by_names(self) -> "Refusal | None":
        """Refuse the choice for a fault that no download would change."""
        goal, finder = self.goal, self.finder
        is_unpublished = (
            not entry.candidate.file and entry.candidate.is_unpublished for entry in self.changes.values()
        )
        if any(is_unpublished) or (goal.is_manifest_alone and not finder.source_names):
            from cuwheel.resolve.refusal import unavailable

            return unavailable(finder, [])
        for name, entry in self.changes.items():
            old = self.state.packages.get(name)
            may_change = goal.force or goal.completes_torch
            if old and name in self.state.of_torch and old.version != entry.facts.version and not may_change:
                cause = text("replaces-torchs", name=name, new=entry.facts.version, old=old.version)
                return _misfit(name, Problem("library-conflict", cause, (text("name-the-others"),)))
        for name, checkout in self.unbuilt.items():
            if refusal := _without_toolchain(
                name, checkout, finder.machine, is_torch_chosen=bool(goal.torch)
            ):
                return refusal
        for need in (need for need in self.unmet if need.requirement.url and goal.dependencies):
            # Extensions often name their sibling by a git URL, and it comes from elsewhere.
            by = self.changes.get(need.by)
            if by and by.facts.is_pure and not (by.candidate.is_pinned or goal.force):
                cause = text("direct-url", by=need.by, name=need.name)
                return _misfit(
                    need.by, Problem("library-missing", cause, (text("install-first", name=need.name),))
                )
        return None

    def amended_goal(self) -> Goal | None:
        """The goal with what the wheels' files have shown to be needed, if there is any such thing."""
        goal = self.goal
        # Many extensions link torch and do not require it.
        if (
            goal.checks_torch
            and goal.dependencies
            and "torch" not in self.chosen
            and self.finder.machine.has_torch
        ):
            contexts = (RuleContext(entry.facts, self.finder.machine) for entry in self.chosen.values())
            if any(context.uses_torch for context in contexts):
                return goal.requiring("torch")
        dependencies = (
            twin for twin in self._overwriting_torch if twin.names[0] not in self.finder.requested
        )
        if left_out := {twin.names[0]: twin for twin in dependencies}:
            return replace(goal, left_out={**goal.left_out, **left_out})
        if dependants := self._dependants_to_keep():
            return goal.requiring(*dependants)
        own = self.state.environment.own if self.state.environment and self.removed else []
        leaving = [package for package in own if package.name in self.removed]
        staying = (package for package in own if package.name in self.chosen.keys() - self.changes.keys())
        restore = {package.name for package in overwritten_by(leaving, staying) if package.install_record}
        tops = {
            top
            for top, _ in self._shared.overlays
            if top not in self.changes and not self.state.obstacle_to_changing(top)
        }
        if tops := tops - set(goal.restore):
            goal = goal.requiring(*(f"{top}==={self.packages[top].version}" for top in sorted(tops)))
            restore |= tops
        return replace(goal, restore={*goal.restore, *restore}) if restore - set(goal.restore) else None

    def refusal_by_files(self) -> "Refusal | None":
        """Refuse the choice for a fault that the wheels' files show, and that no other wheel would end."""
        for (name, owner), path, _ in self._overwriting_torch:
            cause = text("overwrites-torchs", path=path, owner=owner)
            return _misfit(name, Problem("library-conflict", cause, (text("leave-out", owner=owner),)))
        if refusal := self._front_without_libraries():
            return refusal
        if self.goal.checks_torch and "torch" in self.chosen:
            remedies = (text("other-torch-in-manifest"),)
            loading = (replace(problem, remedies=remedies) for problem in torch_load_problems(self.machine))
            for problem in (*loading, *torch_problems(self.machine)):
                if problem.refuses:
                    return _misfit("torch", problem)
        return None

    def _front_without_libraries(self) -> "Refusal | None":
        """Refuse a requested wheel whose libraries come only with extras, if the plan has none of those."""
        if self.goal.force or not self.goal.dependencies:
            return None
        for name in (name for name in self.changes if name in self.finder.requested):
            parts = extras_with_libraries(self.changes[name].facts)
            if parts and self.packages.keys().isdisjoint(parts):
                extras = ", ".join(f"{name}[{extra}]" for extra in dict.fromkeys(parts.values()))
                remedy = text("name-an-extra", extras=extras)
                return _misfit(name, Problem("no-kernels", text("only-a-front"), (remedy,)))
        return None

    def misfits(self) -> dict[str, Verdict]:
        """The wheels that do not fit beside the others. One may fail for another's fault, so those wait."""
        misfits = {name: verdict for name, verdict in self._verdicts.items() if not verdict.fits}
        needs = find_dependencies(misfits, self.packages, self.state.markers) if misfits else []
        waiting = {need.by for need in needs if need.name in misfits}
        first = {name: verdict for name, verdict in misfits.items() if name not in waiting}
        return {} if self.goal.force else first or misfits

    def plan(self, warnings: Iterable[str]) -> Plan:
        """Make the plan. Of two wheels that have one file the later wins, so torch's wheels come last."""
        tops = {top for top, _ in self._shared.overlays}
        names = sorted(self.chosen, key=lambda name: (name in self.of_torch, name in tops))
        wheels, skipped = tuple(map(self._planned, names)), tuple(self.finder.skipped)
        return Plan(
            self.machine,
            wheels,
            self.removed,
            skipped,
            self._shared.conflicts,
            tuple(dict.fromkeys(warnings)),
            self.broken,
            self._shared.overlays,
        )

    @cached_property
    def broken(self) -> tuple[Dependency, ...]:
        """The requirements of the packages that stay, which hold now and would no longer."""
        before, after = self.state.packages, self.packages
        changed = {
            name for name in self.changes if name in before and before[name].version != after[name].version
        }
        if not (changed := changed | self.removed.keys()):
            return ()
        needs = find_dependencies(sorted(after.keys() - self.changes.keys()), after, self.state.markers)
        return tuple(
            need
            for need in needs
            if need.name in changed and not need.met
            if need.specifier.contains(before[need.name].version, prereleases=True)
        )

    def _dependants_to_keep(self) -> list[str]:
        """A requirement for each package that may not be broken, so that it is resolved with the rest."""
        if self.goal.may_break is None:
            return []
        names = {need.by for need in self.broken}.difference(self.goal.may_break, self.finder.requested)
        return [
            f"{name}==={self.packages[name].version}" if self.state.obstacle_to_changing(name) else name
            for name in sorted(names)
        ]

    @cached_property
    def machine(self) -> Machine:
        planned = {}
        for name, entry in self.changes.items():
            package, files = self.packages[name], entry.candidate.unpacked
            place = (files.directory, files.files) if files else ()
            planned[name] = PlannedPackage(package.version, package.requirements, *place)
        machine = self.finder.machine
        if "torch" in self.removed or (self.goal.torch and "torch" not in self.chosen):
            machine = machine.without_torch()
        machine = machine_after(machine, planned, self.removed)
        # Who leaves dependencies out installs them in another way.
        return machine if self.goal.dependencies else awaiting(machine, (need.name for need in self.unmet))

    @cached_property
    def _verdicts(self) -> dict[str, Verdict]:
        verdicts = {}
        for name, entry in self.chosen.items():
            if name not in self.unjudged and entry.is_judged:
                facts = (self.finder.policy.older_torch and entry.on_later_torch) or entry.facts
                is_as_ranked = not (facts.libraries or facts is not entry.facts)
                verdict = entry.verdict if is_as_ranked else fit(facts, self.machine)
                problem = verdict.fits and later_torch_problem(entry.candidate, self.machine)
                verdicts[name] = verdict.adding([problem]) if problem else verdict
        return verdicts

    def _planned(self, name: str) -> PlannedWheel:
        entry, verdict = self.chosen[name], self._verdicts.get(name)
        action, previous = self.state.action_for(entry.candidate)
        if name in self.goal.restore and entry.facts.version == self.state.former_version(name):
            action, previous = "repaired", None
        is_reported = verdict and (self.is_pinned(entry) or not verdict.fits)
        candidate = replace(entry.candidate, facts=verdict.wheel) if verdict else entry.candidate
        is_requested = name in self.finder.requested and (
            name in self.goal.source.names or name not in self.of_torch
        )
        return PlannedWheel(candidate, verdict if is_reported else None, action, previous, is_requested)

    def is_pinned(self, entry: Entry) -> bool:
        """Whether the very wheel matters. For an ordinary package, any wheel of the index would do."""
        wheel, facts = entry.candidate, entry.facts
        ranking, is_requested = self.finder.ranking(wheel.name), wheel.name in self.finder.requested
        if wheel.is_pinned or ranking.hashes is not None:
            return True
        if facts.uses_gpu and (is_requested or not may_belong_to_torch(wheel.name)):
            return True
        if wheel.is_installed or wheel.project or not (wheel.channel and ranking.lookup):
            return False
        if wheel.channel in ranking.lookup.preferred or wheel.channel.trust != "user":
            return True
        is_unread = not (facts.knows_binaries or facts.is_pure)
        is_likely_gpu = is_unread and (facts.cuda or RuleContext(facts, ranking.machine).uses_torch)
        return bool(is_likely_gpu) or self.finder.is_on_gpu_channel(wheel.name)

    def _to_remove(self, packages: Mapping[str, Package]) -> dict[str, str]:
        """The goal's removals, and what is removable and needed by neither the goal nor another package."""
        unneeded = set(self.goal.removable) - self.chosen.keys()
        others = packages.keys() - unneeded - self.chosen.keys() - set(self.goal.removals) if unneeded else ()
        unneeded -= {
            need.name for need in find_dependencies(others, packages, self.state.markers, lambda _: True)
        }
        names = sorted({*self.goal.removals, *unneeded})
        return {name: str(copies[0].version) for name in names if (copies := self.state.copies_of(name))}

    @cached_property
    def unmet(self) -> list[Dependency]:
        """The requirements of the requested and the new wheels that the resolver was told to leave."""
        names = [name for name in self.packages if name in self.changes or name in self.finder.requested]
        if not self.goal.dependencies and self.finder.machine.loader is None:
            return []
        needs = find_dependencies(names, self.packages, self.state.markers)
        return [need for need in needs if not (need.met or need.name in self.goal.left_out)]

    @property
    def _overwriting_torch(self) -> list[LibraryConflict]:
        return [] if self.goal.force else self._shared.overwriting_torch


def _without_toolchain(
    name: str, checkout: "Checkout", machine: Machine, *, is_torch_chosen: bool
) -> "Refusal | None":
    """Refuse a source with CUDA code that the builder cannot compile for this torch or Python."""
    from cuwheel.sources.projects import has_toolchain

    if not checkout.needs.cuda:
        return None
    if version_tuple(str(machine.python).rstrip("t")) < version_tuple(releases.OLDEST_PYTHON_TO_BUILD):
        cause = text("no-toolchain-python", python=machine.python, oldest=releases.OLDEST_PYTHON_TO_BUILD)
        return _misfit(name, Problem("no-toolchain", cause))
    if not (checkout.needs.torch and machine.has_torch) or has_toolchain(machine):
        return None
    build = None if is_torch_chosen else torch_builds.nearest_to_build_with(machine)
    cause = text("no-toolchain-torch", name=name, torch=machine.torch)
    return _misfit(
        "torch", Problem("no-toolchain", cause, (ChangeTorch(build, "instead", machine),) if build else ())
    )


def _misfit(name: str, problem: Problem) -> "Refusal":
    from cuwheel.resolve.refusal import Misfit

    return Misfit(name, problem)
