"""One plan that repairs an environment: torch first, then its libraries, then the packages beside it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from cuwheel.environment.claims import Conflict
from cuwheel.environment.editable import is_editable
from cuwheel.environment.extensions import Extension
from cuwheel.environment.model import Environment
from cuwheel.environment.requirements import Assumed, Package, find_dependencies, torch_and_its_libraries
from cuwheel.errors import CuwheelError, InputError, MisfitError, TransferError
from cuwheel.fit import torch_builds
from cuwheel.fit.context import RuleContext
from cuwheel.fit.device_rules import torch_problems
from cuwheel.fit.judge import fit
from cuwheel.fit.loader_rules import torch_load_problems
from cuwheel.fit.torch_builds import TorchBuild
from cuwheel.machine.loader import Loader
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.exact import ExactFinder
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.plan import InstallPlan, PlannedWheel
from cuwheel.resolve.recheck import machine_after
from cuwheel.resolve.repair_plan import Repair
from cuwheel.resolve.request import Request
from cuwheel.resolve.resolver import resolve
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate, Source
from cuwheel.sources.channel import PACKAGE_INDEX
from cuwheel.sources.files import FileSource
from cuwheel.sources.requirements_file import UserRequirement
from cuwheel.variants import releases
from cuwheel.wheel import linked


@dataclass(frozen=True)
class Faults:
    extensions: Mapping[str, Extension]
    misfits: Sequence[str]
    conflicts: Sequence[Conflict]
    damaged: Collection[str]


class Sources(NamedTuple):
    make_finder: Callable[[Machine, InstalledState], Finder]
    manifest_of: Callable[[Extension], Source | None]
    """The manifest from which a package was installed."""
    no_index: bool


def plan_repair(
    environment: Environment,
    machine: Machine,
    faults: Faults,
    sources: Sources,
    *,
    torch: TorchBuild | None = None,
    downloader: Downloader | None = None,
) -> Repair:
    """Without a downloader it goes by names and metadata. `torch` is a build that the user asks for."""
    planner = _Planner(environment, machine, faults, sources, downloader)
    planner.choose_torch(torch)
    planner.complete_torch()
    planner.settle_files()
    planner.replace_misfits()
    return planner.repair()


def wanted_torch(machine: Machine, extensions: Iterable[Extension]) -> list[TorchBuild] | None:
    """The builds to change to, best first. None where torch stays, as it does if it serves the GPU."""
    if machine.torch == ABSENT:
        contexts = (RuleContext(each.wheel, machine) for each in extensions)
        lacking = [each for each in contexts if "torch-missing" in fit(each.wheel, machine).codes]
        options = [list(torch_builds.for_wheel(each, each.cuda_major)) for each in lacking]
        ranked = dict.fromkeys(build for each in options for build in each)
        return sorted(ranked, key=lambda build: -sum(build in each for each in options)) if lacking else None
    if torch_builds.leaves_gpu_idle(machine) or any(each.refuses for each in torch_problems(machine)):
        own = (Version(str(machine.torch)).base_version, machine.torch_cuda)
        return [each for each in torch_builds.suitable(machine) if each != own or machine.torch_code]
    return None


class _Planner:
    def __init__(
        self,
        environment: Environment,
        machine: Machine,
        faults: Faults,
        sources: Sources,
        downloader: Downloader | None,
    ) -> None:
        self._environment = environment
        self._original = machine
        self._machine = machine
        """As the plan so far leaves it."""
        self._faults = faults
        self._sources = sources
        self._downloader = downloader
        self._exact = ExactFinder(sources.make_finder, machine)
        self._is_torch_broken = any(torch_load_problems(machine))
        self._wheels: dict[str, PlannedWheel] = {}
        self._removals: list[str] = []
        self._unresolved: list[str] = []
        self._warnings: list[str] = []
        self._unrepaired: dict[str, str] = {}

    def choose_torch(self, asked: TorchBuild | None) -> None:
        builds = wanted_torch(self._machine, self._faults.extensions.values())
        if asked:
            builds = torch_builds.matching(self._machine, asked)
        if builds is None or not self._may_change("torch"):
            return
        for build, candidate in self._exact.torch(builds):
            self._add(self._unjudged(candidate))
            if not self._downloader:
                self._assume_torch(build)
            if asked or not (
                torch_builds.leaves_gpu_idle(self._machine) or any(torch_problems(self._machine))
            ):
                return
            self._wheels, self._machine = {}, self._original
        if builds:
            cause = f"No channel has a wheel of torch {' or '.join(map(str, builds[:2]))} for this machine."
            self._unrepaired["torch"] = " ".join([cause, *dict.fromkeys(self._exact.failures)])
        else:
            self._unrepaired["torch"] = "No build of it is known to suit this Python, driver and GPU."

    def complete_torch(self) -> None:
        """Meet the requirements of a torch that is new or does not load."""
        if "torch" in self._packages and ("torch" in self._wheels or self._is_torch_broken):
            request = self._request(FileSource([]), [], dependencies=self._packages["torch"].requirements)
            if not self._may_change("torch") or not self._resolve("torch", [request], holds_libraries=False):
                self._wheels, self._machine = {}, self._original

    def settle_files(self) -> None:
        """Of the packages that share a library, keep one. Then restore what is overwritten or gone."""
        to_restore = set(self._faults.damaged)
        for conflict in [*self._faults.conflicts, *self._new_conflicts()]:
            keeper, *others = sorted(
                conflict.names, key=lambda name: self._claim(name, conflict), reverse=True
            )
            if keeper not in self._removals and all(map(self._may_remove, others)):
                self._removals += [name for name in others if name not in self._removals]
                to_restore |= conflict.overwritten & {keeper}
        for name in sorted(to_restore - self._wheels.keys() - set(self._removals)):
            self._restore(name)
        self._machine = machine_after(self._machine, [], "stays", self._removals)
        if self._is_torch_broken and not self._downloader and (self._wheels or self._unresolved):
            self._assume_torch(None)
        for problem in torch_load_problems(self._machine):
            self._unrepaired.setdefault("torch", f"{problem.message} Its packages are whole.")

    def replace_misfits(self) -> None:
        if "torch" in self._unrepaired and self._is_torch_broken:
            return
        for name, extension in self._faults.extensions.items():
            if name in self._removals or name in self._unrepaired:
                continue
            planned = self._wheels.get(name)
            verdict = fit(planned.candidate.facts if planned else extension.wheel, self._machine)
            # A build for the CPU loads beside a torch for CUDA, but has no kernels.
            may_be_stale = (
                "torch" in self._wheels
                and not planned
                and RuleContext(extension.wheel, self._machine).uses_torch
            )
            if (
                verdict.fits
                and may_be_stale
                and not any(each.uses_cuda for each in extension.wheel.libraries)
            ):
                self._resolve(name, [self._request(FileSource([]), [name])])
                self._unrepaired.pop(name, None)
            elif not verdict.fits and self._may_change(name):
                missing = [library for problem in verdict.problems for library in problem.missing]
                self._resolve(name, self._ways_to_replace(extension, missing))
                self._warn_of_other_origin(extension)

    def _warn_of_other_origin(self, extension: Extension) -> None:
        new, record = self._wheels.get(extension.wheel.name), extension.package.install_record
        is_direct = (extension.package.directory / "direct_url.json").exists()
        was_from_elsewhere = is_direct or (record and record.pinned and record.channel != PACKAGE_INDEX)
        if was_from_elsewhere and new and new.step.channel == PACKAGE_INDEX:
            name = extension.wheel.name
            self._warnings.append(
                f"{name} did not come from the package index. Check that it is that project."
            )

    def repair(self) -> Repair:
        markers, packages = self._environment.interpreter.markers, self._packages
        needs = (
            find_dependencies(sorted(packages), packages, markers, lambda _: False) if self._removals else []
        )
        warnings = [
            f"{each.by} requires {each}, which is removed." for each in needs if each.name in self._removals
        ]
        plan = InstallPlan(
            wheels=tuple(self._wheels.values()),
            choices={},
            skipped=(),
            unbuilt=(),
            unresolved=tuple(dict.fromkeys(self._unresolved)),
            warnings=tuple(dict.fromkeys([*self._warnings, *warnings])),
            refusal=None,
            removals=tuple(self._removals),
        )
        removed = {name: str(self._environment.visible[name].version) for name in self._removals}
        return Repair(plan, removed, self._unrepaired, self._machine.installed_torch)

    def _ways_to_replace(self, extension: Extension, missing: Sequence[str]) -> Iterator[Request]:
        """By its manifest; within what other packages require of it; freely; with more of NVIDIA's wheels."""
        name, packages = extension.wheel.name, self._packages
        if (manifest := self._sources.manifest_of(extension)) and name in manifest.names:
            yield Request(manifest, [name], make_finder=self._sources.make_finder)
        others = sorted(packages.keys() - set(self._faults.misfits))
        needs = find_dependencies(others, packages, self._environment.interpreter.markers, lambda _: False)
        if limits := [each.constraint for each in needs if each.name == name and each.requirement.specifier]:
            yield self._request(FileSource([]), limits)
        yield self._request(FileSource([]), [name])
        major = RuleContext(extension.wheel, self._machine).cuda_major or self._machine.torch_cuda_major
        wheels = {linked.requirement_for(library, major) for library in missing}
        if wheels and None not in wheels and major == (self._machine.torch_cuda_major or major):
            yield self._request(
                FileSource([]), [f"{name}=={extension.wheel.version}", *sorted(map(str, wheels))]
            )

    def _request(self, source: Source, lines: Sequence[str], dependencies: Sequence[str] = ()) -> Request:
        requirements = [UserRequirement(Requirement(line)) for line in lines]
        return Request(
            source, (), requirements, (), self._sources.make_finder, self._sources.no_index, dependencies
        )

    def _resolve(self, name: str, requests: Iterable[Request], *, holds_libraries: bool = True) -> bool:
        """Add the plan of the first request that has one, or else note why the package stays as it is."""
        markers, causes = self._environment.interpreter.markers, []
        state = InstalledState(
            self._packages, markers, self._environment, holds_torchs_libraries=holds_libraries
        )
        for request in requests:
            try:
                plan = resolve(request, self._machine, state, downloader=self._downloader, dependencies=True)
                plan.require_complete()
            except (MisfitError, TransferError, InputError) as error:
                causes.append(error)
                continue
            if plan.changes or plan.unresolved or not holds_libraries:
                self._add(*plan.changes)
                self._unresolved += plan.unresolved
                self._warnings += plan.warnings
                return True
        self._unrepaired[name] = _cause(causes)
        return False

    def _restore(self, name: str) -> None:
        if not self._may_change(name):
            return
        package = self._environment.visible[name]
        if candidate := self._exact.copy_of(package):
            self._add(replace(self._unjudged(candidate), action="repaired", previous=None))
        else:
            cause = f"No channel has {name} {package.version} to restore it from."
            self._unrepaired[name] = " ".join([cause, *dict.fromkeys(self._exact.failures)])

    def _unjudged(self, candidate: Candidate) -> PlannedWheel:
        """A GPU package is loaded with its binaries, so that the rest of the plan can judge it."""
        installed, is_extension = (
            self._environment.visible.get(candidate.name),
            candidate.name in self._faults.extensions,
        )
        if self._downloader:
            (candidate,) = self._downloader.load([candidate], InstalledState(), binaries=is_extension)
        verdict = fit(candidate.facts, self._machine) if is_extension else None
        previous = self._machine.torch if candidate.name == "torch" else installed and installed.version
        return PlannedWheel(
            candidate, verdict, *(("replaced", str(previous)) if installed else ("installed", None))
        )

    def _add(self, *wheels: PlannedWheel) -> None:
        self._wheels |= {each.candidate.name: each for each in wheels}
        self._machine = machine_after(self._machine, (each.candidate for each in wheels), "stays")

    def _assume_torch(self, build: TorchBuild | None) -> None:
        """Before any download, take it that torch will load, and be this build if one is given."""
        machine = self._machine
        if build:
            abi = releases.has_cxx11abi(build.version, build.cuda) if build.cuda and machine.glibc else None
            unknown = replace(machine, torch_code=None, torch_exports=None, cxx11abi=abi)
            machine = replace(unknown, torch=str(build), torch_cuda=build.cuda)
        loader = machine.loader and Loader(machine.loader.packages, None, machine.torch_cuda_major or 0)
        self._machine = replace(machine, loader=loader)

    @property
    def _packages(self) -> dict[str, Package]:
        staying = {
            name: each for name, each in self._environment.visible.items() if name not in self._removals
        }
        planned = {name: each.candidate.facts for name, each in self._wheels.items()}
        # A wheel that is restored and not yet read requires what its installed copy does.
        return staying | {
            name: Assumed(facts.version, facts.requirements)
            for name, facts in planned.items()
            if self._wheels[name].action != "repaired"
        }

    def _new_conflicts(self) -> Iterator[Conflict]:
        """Between the wheels that the plan has so far and the packages that stay."""
        if not (self._machine.loader and self._wheels):
            return
        packages = self._machine.loader.packages
        arriving = {path: name for name in packages.planned for path in packages.libraries_of(name)}
        for name in sorted(packages.all.keys() - packages.planned.keys()):
            shared = {arriving[path]: path for path in packages.libraries_of(name) if path in arriving}
            yield from (Conflict((new, name), path, frozenset()) for new, path in shared.items())

    def _claim(self, name: str, conflict: Conflict) -> tuple[bool, ...]:
        """The sort key among packages that share a library. The highest stays."""
        major = self._machine.torch_cuda_major
        return (
            name in self._wheels,
            name in torch_and_its_libraries(self._packages, self._environment.interpreter.markers),
            name in self._faults.extensions,
            f"cu{major}" in name or f"cuda{major}" in name,
            name not in conflict.overwritten,
        )

    def _may_remove(self, name: str) -> bool:
        if name in torch_and_its_libraries(self._packages, self._environment.interpreter.markers):
            self._unrepaired[name] = "torch requires it, and another package that has one of its libraries."
        elif not self._environment.copies_of(name):
            self._unrepaired[name] = "It is installed outside this environment."
        return name not in self._unrepaired and self._may_change(name)

    def _may_change(self, name: str) -> bool:
        package = self._environment.visible.get(name)
        if name == "torch" and not package and self._machine.has_torch and name not in self._wheels:
            self._unrepaired[name] = "It was not installed from a wheel, so cuwheel leaves it."
        elif package and is_editable(package):
            self._unrepaired[name] = (
                "It is an editable install, so it has to be built again from its sources."
            )
        elif package and package.installer == "conda":
            self._unrepaired[name] = "conda installed it, so change it with conda."
        else:
            return True
        return False


def _cause(errors: Sequence[CuwheelError]) -> str:
    """A search that could not be finished says more than one that found nothing."""
    incomplete = [each for each in errors if isinstance(each, TransferError)]
    return next((each.message for each in incomplete or errors[::-1]), "No change of packages helps.")
