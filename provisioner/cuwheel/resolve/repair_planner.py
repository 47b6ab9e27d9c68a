"""Plan the repair of an environment: torch first, then its libraries, then the packages beside it.

Each step adds to one goal, and is dropped if no plan meets the goal then. What it was for stays unrepaired.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from cuwheel.core.errors import BuildError, CuwheelError, InputError, TransferError, UnreadableSourceError
from cuwheel.environment.claims import LibraryConflict
from cuwheel.environment.extensions import Extension
from cuwheel.environment.requirements import Package, find_dependencies, torch_and_its_libraries
from cuwheel.fit import torch_builds
from cuwheel.fit.context import RuleContext
from cuwheel.fit.judge import fit
from cuwheel.fit.loader_rules import torch_load_problems
from cuwheel.fit.remedies import TorchBuild
from cuwheel.fit.verdict import Problem
from cuwheel.fit.wording import say
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.planner import plan
from cuwheel.resolve.repair import Repair
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.resolve.torch_choice import TorchWheels
from cuwheel.resolve.torch_options import serves_gpu
from cuwheel.resolve.wording.lines import failure_lines, withheld_lines
from cuwheel.resolve.wording.refusals import repair_error_for
from cuwheel.sources.at_hand import recorded_candidate
from cuwheel.sources.candidate import Candidate, Source
from cuwheel.sources.catalog import Lookup
from cuwheel.sources.files import FileSource
from cuwheel.wheel import linked
from cuwheel.wheel.facts import WheelFacts


class Faults(NamedTuple):
    extensions: Mapping[str, Extension]
    misfits: Sequence[str]
    conflicts: Sequence[LibraryConflict]
    damaged: Collection[str]
    is_torch_unmet: bool
    """Some requirement of torch does not hold."""
    hidden_torch: Problem | None
    """Python imports another torch than the environment's own."""
    manifest_of: Callable[[Extension], Source | None]
    """The manifest from which a package was installed."""


class RepairPlanner:
    def __init__(
        self, goal: Goal, faults: Faults, state: State, session: Session, loader: WheelLoader | None
    ) -> None:
        """`goal` asks for nothing yet, and has the user's constraints."""
        self._start = self._goal = replace(goal, tolerated=faults.extensions)
        self._faults, self._state, self._session, self._loader = faults, state, session, loader
        self._plan = Plan(state.machine)
        self._unrepaired: dict[str, str] = {}

    def plan(self, torch: TorchBuild | None) -> Repair:
        """`torch` is a build that the user asks for. The plan breaks no requirement that holds.

        A step may break those of a GPU package, which a later step replaces. If none does, it begins again.
        """
        if hidden := self._faults.hidden_torch:
            return Repair(Plan(self._state.machine), {"torch": hidden.message})
        may_break = set(self._faults.extensions)
        while True:
            self._goal = replace(self._start, may_break=frozenset(may_break))
            self._plan, self._unrepaired = Plan(self._state.machine), {}
            self._take_steps(torch)
            if not (broken := may_break.intersection(need.by for need in self._plan.broken)):
                return Repair(self._plan, self._unrepaired)
            may_break -= broken

    def _take_steps(self, torch: TorchBuild | None) -> None:
        was_torch_broken = any(torch_load_problems(self._state.machine))
        self._choose_torch(torch)
        if (
            (was_torch_broken or self._faults.is_torch_unmet)
            and not self._goal.torch
            and self._may_change("torch")
        ):
            self._adopt(
                "torch", [replace(self._goal, completes_torch=True).requiring("torch")], may_be_idle=True
            )
        self._restore({*self._faults.damaged, *self._remove_twins()})
        for problem in torch_load_problems(self._plan.machine):
            self._unrepaired.setdefault("torch", problem.message)
        # Beside a torch that does not load, no package can be judged.
        if not (was_torch_broken and "torch" in self._unrepaired):
            for name, extension in self._faults.extensions.items():
                if name not in self._goal.removals:
                    self._replace_if_misfit(extension)
        if self._goal.torch:
            self._remove_old_libraries()

    def _adopt(self, name: str, goals: Iterable[Goal], *, may_be_idle: bool = False) -> bool:
        """Go on with the first of the goals whose plan changes something, or note why the package stays."""
        errors: list[CuwheelError] = []
        for goal in goals:
            try:
                planned = plan(goal, self._state, self._session, self._loader)
            except UnreadableSourceError:
                raise
            except (TransferError, InputError, BuildError) as error:
                errors.append(error)
                continue
            if planned.refusal:
                errors.append(repair_error_for(planned.refusal))
            elif may_be_idle or Repair(planned, {}).steps != Repair(self._plan, {}).steps:
                self._goal, self._plan = goal, planned
                return True
        # A search that could not be finished says more than one that found nothing.
        incomplete = [error for error in errors if isinstance(error, TransferError)]
        self._unrepaired[name] = next(map(_cause, incomplete or errors[::-1]), "No change of packages helps.")
        return False

    def _choose_torch(self, asked: TorchBuild | None) -> None:
        builds = torch_builds.matching(self._state.machine, asked) if asked else self._wanted_torch()
        if builds is None or not self._may_change("torch"):
            return
        wheels, before = TorchWheels(self._state, self._session), (self._goal, self._plan)
        for torch in wheels.find(builds):
            if not self._adopt(
                "torch", [replace(self._goal, torch=torch, completes_torch=True).requiring("torch")]
            ):
                return
            if asked or serves_gpu(self._plan.machine):
                return
            self._goal, self._plan = before
        if builds:
            self._not_listed("torch", f"torch {' or '.join(map(str, builds[:2]))}", wheels.lookups)
        else:
            self._unrepaired["torch"] = "No build of it is known to suit this Python, driver and GPU."

    def _wanted_torch(self) -> list[TorchBuild] | None:
        """The builds to change to, best first. None where torch stays."""
        machine = self._state.machine
        if machine.torch == ABSENT:
            wheels = (extension.wheel for extension in self._faults.extensions.values())
            lacking = [
                RuleContext(wheel, machine)
                for wheel in wheels
                if "torch-missing" in fit(wheel, machine).codes
            ]
            options = [list(torch_builds.for_wheel(context, context.cuda_major)) for context in lacking]
            builds = dict.fromkeys(build for some in options for build in some)
            return (
                sorted(builds, key=lambda build: -sum(build in some for some in options)) if lacking else None
            )
        if serves_gpu(machine):
            return None
        # Where its own code shows the fault, the official build of the same name may still serve.
        own = torch_builds.installed(machine)
        return [build for build in torch_builds.suitable(machine) if build != own or machine.torch_code]

    def _remove_twins(self) -> set[str]:
        """Of the packages that share a library, keep one, and any that is required.

        Return those whose copy should be on disk and is not.
        """
        major, new = self._plan.machine.torch_cuda_major, {wheel.name for wheel in self._plan.changes}
        of_torch = torch_and_its_libraries(self._packages, self._state.markers)
        removals, overwritten = list[str](), set[str]()
        conflicts = [
            *self._faults.conflicts,
            *(twin for twin in self._plan.twins if twin.names[1] not in new),
        ]
        needs = find_dependencies(self._packages if conflicts else (), self._packages, self._state.markers)
        needs = [need for need in needs if need.met and need.by != need.name]
        required = {need.name: need.by for need in needs}

        def may_remove(name: str) -> bool:
            if name in of_torch:
                self._unrepaired[name] = (
                    "torch requires it, and another package that has one of its libraries."
                )
            elif name in required:
                if name in self._faults.misfits:
                    self._unrepaired[name] = (
                        f"{required[name]} requires it, and another package has one of its libraries."
                    )
                return False
            elif not self._state.copies_of(name):
                self._unrepaired[name] = "It is installed outside this environment."
            return name not in self._unrepaired and self._may_change(name)

        for conflict in conflicts:
            claims = {
                name: (
                    name in new,
                    name in of_torch,
                    any(need.by == name and need.name in conflict.names for need in needs),
                    name in self._faults.extensions,
                    f"cu{major}" in name or f"cuda{major}" in name,
                    name not in conflict.overwritten,
                )
                for name in conflict.names
            }
            keeper, *others = sorted(claims, key=claims.__getitem__, reverse=True)
            if keeper not in removals:
                removals += filter(may_remove, others)
                overwritten |= conflict.overwritten & {keeper}
        if removals:
            self._adopt(removals[0], [replace(self._goal, removals=list(dict.fromkeys(removals)))])
        return overwritten

    def _remove_old_libraries(self) -> None:
        """Remove what came with the old torch, unless a package requires it or may load it."""
        old = self._state.machine.torch_cuda_major
        changed = {wheel.name for wheel in self._plan.changes} | self._plan.removed.keys()
        staying = [
            extension.wheel for name, extension in self._faults.extensions.items() if name not in changed
        ]
        majors = {RuleContext(wheel, self._plan.machine).cuda_major for wheel in staying}
        if old != self._plan.machine.torch_cuda_major and old in majors:
            return  # It may open them by name, which no file shows.
        libraries = [
            name for name in self._state.of_torch - changed if not self._state.obstacle_to_changing(name)
        ]
        planned = plan(
            goal := replace(self._goal, removable=libraries), self._state, self._session, self._loader
        )
        if not planned.refusal and all(
            _failures(wheel, planned.machine) <= _failures(wheel, self._plan.machine) for wheel in staying
        ):
            self._goal, self._plan = goal, planned

    def _restore(self, names: set[str]) -> None:
        planned = {wheel.name for wheel in self._plan.changes}
        for name in filter(self._may_change, sorted(names.difference(planned, self._goal.removals))):
            if (record := self._state.record_of(name)) and record.project:
                self._adopt(name, [replace(self._goal.requiring(name), restore={*self._goal.restore, name})])
            elif wheel := self._copy_of(name):
                self._adopt(
                    name, [replace(self._with_wheels(name, [wheel]), restore={*self._goal.restore, name})]
                )

    def _copy_of(self, name: str) -> Candidate | None:
        """The wheel that an installed package came from, or one of the same version."""
        version, record = self._state.packages[name].version, self._state.record_of(name)
        if record and (wheel := recorded_candidate(record)) and wheel.download.local_copy():
            return wheel
        ranking = Finder(Goal(), self._state, self._session).listed(name)
        for entry in ranking.matching(SpecifierSet(f"==={version}")):
            is_same = not record or entry.facts.sha256 in (None, record.sha256)
            if is_same and ranking.is_allowed(entry, self._session.policy):
                return entry.candidate
        self._not_listed(name, f"{name} {version}", filter(None, [ranking.lookup]))
        return None

    def _replace_if_misfit(self, extension: Extension) -> None:
        name, machine = extension.wheel.name, self._plan.machine
        if any(wheel.name == name and wheel.action != "kept" for wheel in self._plan.wheels):
            return
        verdict, context = fit(extension.wheel, machine), RuleContext(extension.wheel, machine)
        is_for_cpu = context.uses_torch and not any(library.uses_cuda for library in context.libraries)
        if not verdict.fits and self._may_change(name):
            missing = [library for problem in verdict.problems for library in problem.missing]
            if self._adopt(name, self._ways_to_replace(extension, missing)):
                self._unrepaired.pop(name, None)
        elif verdict.fits and is_for_cpu and self._goal.torch and name not in self._unrepaired:
            # It loads beside the new torch, but there may be a wheel with kernels now.
            if self._may_change(name):
                self._adopt(name, [self._goal.requiring(name)])
            self._unrepaired.pop(name, None)

    def _ways_to_replace(self, extension: Extension, missing: Sequence[str]) -> Iterator[Goal]:
        """Yield the goals that may replace a misfit, in order of preference.

        Those are: its manifest's variant, a release that its dependants allow, any release, and the same
        release with more of NVIDIA's wheels.
        """
        name, machine, packages = extension.wheel.name, self._plan.machine, self._packages
        if (manifest := self._faults.manifest_of(extension)) and manifest.candidates(name):
            yield self._with_wheels(name, manifest.candidates(name), manifest)
        others = sorted(packages.keys() - set(self._faults.misfits))
        needs = find_dependencies(others, packages, self._state.markers)
        if limits := [need.constraint for need in needs if need.name == name and need.specifier]:
            yield self._goal.requiring(*limits)
        yield self._goal.requiring(name)
        major = RuleContext(extension.wheel, machine).cuda_major or machine.torch_cuda_major
        wheels = {linked.requirement_for(library, major) for library in missing}
        if wheels and None not in wheels and major == (machine.torch_cuda_major or major):
            yield self._goal.requiring(f"{name}=={extension.wheel.version}", *sorted(map(str, wheels)))

    def _with_wheels(self, name: str, wheels: Sequence[Candidate], manifest: Source | None = None) -> Goal:
        """The goal in which a package comes from these wheels."""
        source = self._goal.source
        others = [wheel for other in source.names if other != name for wheel in source.candidates(other)]
        directories = [*source.directories, *(manifest.directories if manifest else ())]
        return replace(self._goal, source=FileSource([*others, *wheels], directories))

    @property
    def _packages(self) -> dict[str, Package]:
        staying = {
            name: package for name, package in self._state.packages.items() if name not in self._plan.removed
        }
        new = (wheel.candidate for wheel in self._plan.changes if wheel.action != "repaired")
        return {**staying, **{wheel.name: wheel.facts for wheel in new}}

    def _not_listed(self, name: str, wanted: str, lookups: Iterable[Lookup]) -> None:
        lines = (
            line for lookup in lookups for line in (*failure_lines(lookup), *withheld_lines(name, lookup))
        )
        self._unrepaired[name] = " ".join(
            [f"No channel has a wheel of {wanted} for this machine.", *dict.fromkeys(lines)]
        )

    def _may_change(self, name: str) -> bool:
        """Whether cuwheel may replace the package. If not, it notes why."""
        if obstacle := self._state.obstacle_to_changing(name):
            self._unrepaired[name] = say(obstacle)
        return not obstacle


def _cause(error: CuwheelError) -> str:
    """Return the text that says why a package stays unrepaired.

    A failed build keeps its advice and its log's path. Other errors' advice names flags that `doctor` lacks.
    """
    return str(error) if isinstance(error, BuildError) else error.message


def _failures(wheel: WheelFacts, machine: Machine) -> int:
    verdict = fit(wheel, machine)
    return len(verdict.problems + verdict.warnings)
