"""Work out what has to change for an environment to be as a resolution says, and judge the result."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.version import Version

from cuwheel.core.errors import MisfitError
from cuwheel.environment.claims import overwritten_by
from cuwheel.environment.conda import refuse_replacing_condas
from cuwheel.environment.model import Environment
from cuwheel.environment.requirements import (
    Assumed,
    Dependency,
    Package,
    find_dependencies,
    may_belong_to_torch,
    torch_and_its_libraries,
)
from cuwheel.fit.context import RuleContext
from cuwheel.fit.device_rules import torch_problems
from cuwheel.fit.judge import fit
from cuwheel.fit.loader_rules import torch_load_problems
from cuwheel.fit.verdict import Problem
from cuwheel.machine.driver import Driver
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_environment, with_driver
from cuwheel.manifest.model import ManifestEntry
from cuwheel.operations.installed import InstalledWheel
from cuwheel.operations.sync.record import SyncRecord
from cuwheel.resolve.outcome import Outcome
from cuwheel.resolve.pipeline.resolution import Resolution
from cuwheel.resolve.plan import InstallPlan, PlannedWheel
from cuwheel.resolve.recheck import machine_after, overwriting_torch
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.manifest import ManifestSource
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.resolve.downloader import Downloader

_MANIFEST = "The manifest"
"""Stands among the packages for the one that has the requirements."""
_OTHER_TORCH = (
    "Install that library on this machine, or allow only another release under `torch` in the manifest."
)


@dataclass(frozen=True)
class Target:
    """An environment as it is at one moment, or the place for one."""

    environment: Environment | None
    markers: Mapping[str, str]
    source: ManifestSource
    record: SyncRecord

    @cached_property
    def state(self) -> InstalledState:
        if self.environment:
            return InstalledState.of_environment(self.environment, reinstall=False)
        return InstalledState(markers=self.markers)


@dataclass(frozen=True)
class Changes:
    target: Target
    resolution: Resolution

    @cached_property
    def plan(self) -> InstallPlan:
        """With each wheel of cuwheel's that is needed. torch's are last, so that their files win."""
        named = {each.candidate.name: each for each in self.resolution.wheels}
        wheels = []
        for name in [*named, *sorted(self._needed - named.keys())]:
            wheel = named.get(name)
            if not wheel or wheel.candidate.is_installed:
                wheel = self._as_recorded(name, wheel)
            if wheel:
                wheels.append(self._with_action(wheel))
        wheels.sort(key=lambda each: each.candidate.name in self._of_torch)
        resolution = self.resolution
        warnings = (*resolution.warnings, *self._broken())
        plan = InstallPlan(
            tuple(wheels), {}, resolution.skipped, (), (), warnings, None, tuple(self._removed)
        )
        if self.target.environment:
            refuse_replacing_condas(self.target.environment, plan.versions)
        return plan

    @property
    def machine(self) -> Machine:
        """The resolution's, without a torch that nothing needs."""
        machine = self.resolution.machine
        return machine if "torch" in self._needed else machine.without_torch()

    @property
    def unmet(self) -> list[Dependency]:
        """Not counting what is left out on purpose: a direct URL, or NVIDIA's wheel for another CUDA."""

        def is_left_out(each: Dependency) -> bool:
            is_nvidias = may_belong_to_torch(each.name) and each.name not in ("torch", *self._packages)
            return bool(each.requirement.url) or (is_nvidias and each.by not in (_MANIFEST, *self._of_torch))

        return [each for each in self._dependencies if not (each.met or is_left_out(each))]

    def outcome(self, place: Path) -> Outcome:
        return replace(
            self.plan.outcome(place),
            removed=self._removed,
            python=self.machine.python,
            torch=self.machine.installed_torch,
        )

    def loaded(self, downloader: "Downloader") -> "Changes":
        """With the wheels that change downloaded and unpacked. Those that may be judged come first."""
        lacking = [each for each in self.plan.changes if not each.candidate.unpacked]
        judged = {each.candidate.name for each in lacking if each.verdict} | self._requested - {"torch"}
        new: dict[str, Candidate] = {}
        for binaries in (True, False):
            batch = [each.candidate for each in lacking if (each.candidate.name in judged) == binaries]
            new |= {each.name: each for each in downloader.load(batch, self.target.state, binaries=binaries)}
        wheels = (replace(e, candidate=new.get(e.candidate.name, e.candidate)) for e in self.plan.wheels)
        return replace(self, resolution=replace(self.resolution, wheels=tuple(wheels)))

    def with_torch_alone(self, driver: Driver) -> Machine:
        """The machine after the removals, and with the loaded wheels of torch and its libraries."""
        assert self.target.environment
        new = {e.candidate.name: e.candidate for e in self.plan.changes if e.candidate.name in self._of_torch}
        does_torch_stay = "torch" not in new and "torch" not in self._removed
        machine = with_driver(read_environment(self.target.environment, with_torch=does_torch_stay), driver)
        return machine_after(machine, new.values(), "stays", self._removed)

    def judged(self, driver: Driver) -> "Changes":
        """Judge the loaded wheels and those that stay, by their binaries and beside each other."""
        machine = self.with_torch_alone(driver)
        others = [each.candidate for each in self.plan.changes if each.candidate.name not in self._of_torch]
        needed = {*self._requested, *self.target.source.names}
        left_out = {
            name: f"{name} was left out: it would overwrite {path.name}, which torch has from {owner}."
            for name, owner, path in overwriting_torch(machine, others)
            if name not in needed
        }
        machine = machine_after(machine, (each for each in others if each.name not in left_out), "stays")
        wheels = (
            self._judge(each, machine) for each in self.plan.wheels if each.candidate.name not in left_out
        )
        warnings = (*self.resolution.warnings, *left_out.values())
        return replace(
            self,
            resolution=replace(self.resolution, machine=machine, wheels=tuple(wheels), warnings=warnings),
        )

    def refusal(self) -> MisfitError | None:
        """Why judged wheels must not be installed."""
        return next((_refusal(name, problem) for name, problem in self._problems() if problem.refuses), None)

    def _problems(self) -> Iterator[tuple[str, Problem]]:
        if self.machine.has_torch:
            for problem in (*torch_load_problems(self.machine, _OTHER_TORCH), *torch_problems(self.machine)):
                yield "torch", problem
        for wheel in self.plan.wheels:
            yield from (
                (wheel.candidate.name, each) for each in (wheel.verdict.problems if wheel.verdict else ())
            )

    def _judge(self, wheel: PlannedWheel, machine: Machine) -> PlannedWheel:
        from cuwheel.environment.extensions import installed_facts

        assert self.target.environment
        candidate, facts = wheel.candidate, wheel.candidate.facts
        if wheel.verdict and wheel.action == "kept" and not candidate.is_installed:
            own = installed_facts(self.target.environment.copies_of(facts.name)[0]).with_claims_of(
                facts.label
            )
            facts = replace(own, file=facts.file, sha256=facts.sha256, size=facts.size)
        uses_gpu = facts.name in self._requested and any(each.uses_cuda_or_torch for each in facts.libraries)
        verdict = fit(facts, machine) if wheel.verdict or uses_gpu else None
        return replace(wheel, candidate=replace(candidate, facts=facts), verdict=verdict)

    def _with_action(self, wheel: PlannedWheel) -> PlannedWheel:
        state, candidate = self.target.state, wheel.candidate
        if not state.is_whole(candidate):
            action, previous = state.action_for(candidate)
            return replace(wheel, action=action, previous=previous)
        # Its record must not keep a label that the manifest has corrected.
        record = state.record_of(candidate.name)
        is_relabelled = (
            candidate.manifest and record and record.label and record.label.contradicts(candidate.facts.label)
        )
        needs_repair = is_relabelled or candidate.name in self._overwritten
        return replace(wheel, action="repaired" if needs_repair else "kept", previous=None)

    def _as_recorded(self, name: str, planned: PlannedWheel | None) -> PlannedWheel | None:
        """The wheel that an installed package came from, if cuwheel installed it."""
        environment, record = self.target.environment, self.target.state.record_of(name)
        if not (environment and record):
            return planned
        is_from_index = InstalledWheel(environment.copies_of(name)[0], record).is_from_index
        known = (
            each
            for lock in self.target.record.history
            for each in lock.wheels
            if each.sha256 == record.sha256
        )
        entry = next(known, None) or ManifestEntry(
            file=record.file,
            sha256=record.sha256,
            url=None if is_from_index else record.url,
            index=is_from_index,
        )
        candidate = self.target.source.locked(entry)
        if planned:
            return replace(planned, candidate=candidate)
        is_judged = record.pinned and name != "torch"
        return PlannedWheel(
            candidate, fit(candidate.facts, self.resolution.machine) if is_judged else None, "kept"
        )

    @cached_property
    def _requested(self) -> set[str]:
        return {normalize_name(Requirement(each).name) for each in self.target.source.manifest.requirements}

    @cached_property
    def _packages(self) -> dict[str, Package]:
        state, wheels = self.target.state, (each.candidate for each in self.resolution.wheels)
        new = {each.name: each.facts for each in wheels if not (each.is_installed or state.has_copy(each))}
        return {
            **state.packages,
            **new,
            _MANIFEST: Assumed(Version("0"), self.target.source.manifest.requirements),
        }

    @cached_property
    def _of_torch(self) -> Collection[str]:
        return torch_and_its_libraries(self._packages, self.target.markers)

    @cached_property
    def _roots(self) -> list[str]:
        """Many extensions link torch and do not require it."""
        wheels, machine = self.resolution.wheels, self.resolution.machine
        uses_torch = any(
            each.verdict and RuleContext(each.candidate.facts, machine).uses_torch for each in wheels
        )
        has_torch = "torch" in self._packages and (uses_torch or bool(self.target.source.manifest.torch))
        return [*(each.candidate.name for each in wheels), *["torch"] * has_torch, _MANIFEST]

    @cached_property
    def _dependencies(self) -> list[Dependency]:
        def is_ours(name: str) -> bool:
            """In an environment of the user's, the requirements of what another tool installed are theirs."""
            is_there = name in self.target.state.packages and not self.target.state.record_of(name)
            return self.target.record.created or not is_there

        named = {each.candidate.name for each in self.resolution.wheels if not each.candidate.is_installed}
        roots = [each for each in self._roots if each in named or is_ours(each)]
        return find_dependencies(roots, self._packages, self.target.markers, is_ours)

    @cached_property
    def _needed(self) -> set[str]:
        return {*self._roots, *(each.name for each in self._dependencies if each.met)} - {_MANIFEST}

    @cached_property
    def _removed(self) -> dict[str, str]:
        """What an earlier sync installed, and neither the pipeline nor a package of the user's needs."""
        environment, record = self.target.environment, self.target.record
        if not (environment and record.created):
            return {}
        others = [each for each in environment.own if each.name not in self._needed]
        ours = {package.name: package for package in others if record.has_installed(package)}
        users = [each.name for each in others if each.name not in ours]
        used = {
            each.name
            for each in find_dependencies(users, self._packages, self.target.markers, lambda _: True)
        }
        return {name: str(each.version) for name, each in ours.items() if name not in used}

    @cached_property
    def _overwritten(self) -> set[str]:
        """The packages that would be left with a file of one that is removed."""
        installed = self.target.environment.own if self.target.environment and self._removed else []
        leaving = [package for package in installed if package.name in self._removed]
        staying = [package for package in installed if package.name not in self._removed]
        return {package.name for package in overwritten_by(leaving, staying)}

    def _broken(self) -> Iterator[str]:
        state = self.target.state
        changed = {name for name, each in state.packages.items() if self._packages[name] is not each}
        others = sorted(state.packages.keys() - self._needed - self._removed.keys()) if changed else []
        for each in find_dependencies(others, self._packages, self.target.markers, lambda _: False):
            if each.name in changed and not each.met:
                yield f"{each.by} needs {each}, and gets {self._packages[each.name].version}."


def _refusal(name: str, problem: Problem) -> MisfitError:
    return MisfitError(f"{name} will not run: {problem.code}: {problem.message}", problem.fix).about(
        name, problem.code
    )
