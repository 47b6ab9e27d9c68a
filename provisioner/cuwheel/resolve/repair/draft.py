"""A repair while it is being planned, and the environment that it would leave."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from packaging.requirements import Requirement

from cuwheel.core.errors import CuwheelError, InputError, MisfitError, TransferError, UnreadableSourceError
from cuwheel.environment.claims import Conflict
from cuwheel.environment.conda import conda_name
from cuwheel.environment.editable import is_editable
from cuwheel.environment.extensions import Extension
from cuwheel.environment.model import Environment
from cuwheel.environment.requirements import Dependency, Package, find_dependencies, torch_and_its_libraries
from cuwheel.fit.judge import fit
from cuwheel.fit.loader_rules import torch_load_problems
from cuwheel.fit.torch_builds import TorchBuild, assuming
from cuwheel.machine.loader import Loader
from cuwheel.machine.model import Machine
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.exact import ExactFinder
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.origins import Origins
from cuwheel.resolve.plan import InstallPlan, PlannedWheel
from cuwheel.resolve.recheck import machine_after
from cuwheel.resolve.repair.plan import Repair
from cuwheel.resolve.request import Request
from cuwheel.resolve.resolver import resolve
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate, Source
from cuwheel.sources.files import FileSource
from cuwheel.sources.requirement import UserRequirement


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
    constraints: Sequence[UserRequirement]


class Draft:
    def __init__(
        self,
        environment: Environment,
        machine: Machine,
        faults: Faults,
        sources: Sources,
        downloader: Downloader | None = None,
    ) -> None:
        """Without a downloader it goes by names and metadata."""
        self.environment = environment
        self.machine = machine
        """As the plan so far leaves it."""
        self.faults = faults
        self.sources = sources
        self.downloader = downloader
        self.exact = ExactFinder(sources.make_finder, machine, Origins.of(environment))
        self.was_torch_broken = any(torch_load_problems(machine))
        self.wheels: dict[str, PlannedWheel] = {}
        self.removals: list[str] = []
        self.unresolved: list[str] = []
        self.warnings: list[str] = []
        self.unrepaired: dict[str, str] = {}
        self._original = machine

    @property
    def packages(self) -> dict[str, Package]:
        """A wheel that is restored requires what its installed copy does, and may not have been read."""
        staying = {name: each for name, each in self.environment.visible.items() if name not in self.removals}
        new = (each.candidate for each in self.wheels.values() if each.action != "repaired")
        return {**staying, **{each.name: each.facts for each in new}}

    @property
    def of_torch(self) -> set[str]:
        return torch_and_its_libraries(self.packages, self.environment.interpreter.markers)

    def requirements_on(self, names: Collection[str]) -> list[Dependency]:
        packages, markers = self.packages, self.environment.interpreter.markers
        needs = find_dependencies(sorted(packages), packages, markers, lambda _: False) if names else []
        return [each for each in needs if each.name in names]

    def start_again(self) -> None:
        self.wheels, self.machine = {}, self._original

    def add_exact(self, candidate: Candidate, *, restores: bool = False) -> None:
        """A GPU package is loaded with its binaries, so that the rest of the plan can judge it."""
        name = candidate.name
        installed, is_extension = self.environment.visible.get(name), name in self.faults.extensions
        if self.downloader:
            (candidate,) = self.downloader.load([candidate], InstalledState(), binaries=is_extension)
        wheel = PlannedWheel(
            candidate, fit(candidate.facts, self.machine) if is_extension else None, "installed"
        )
        if restores:
            wheel = replace(wheel, action="repaired")
        elif installed:
            previous = self.machine.torch if name == "torch" else installed.version
            wheel = replace(wheel, action="replaced", previous=str(previous))
        self._add([wheel])

    def add_resolved(self, name: str, requests: Iterable[Request]) -> bool:
        """Add the plan of the first request that has one, or else note why the package stays as it is.

        Only the requests for torch may change its libraries, and may find nothing to do.
        """
        is_torch, markers = name == "torch", self.environment.interpreter.markers
        state = InstalledState(self.packages, markers, self.environment, holds_torchs_libraries=not is_torch)
        errors = []
        for request in requests:
            try:
                plan = resolve(request, self.machine, state, downloader=self.downloader, dependencies=True)
                plan.require_complete()
            except UnreadableSourceError:
                raise
            except (MisfitError, TransferError, InputError) as error:
                errors.append(error)
                continue
            if plan.changes or plan.unresolved or is_torch:
                self._add(plan.changes)
                self.unresolved += plan.unresolved
                self.warnings += plan.warnings
                return True
        self.unrepaired[name] = _cause(errors)
        return False

    def request(self, *lines: str, dependencies: Sequence[str] = ()) -> Request:
        requirements = [UserRequirement(Requirement(line)) for line in lines]
        make_finder, _, constraints = self.sources
        return Request(FileSource([]), (), requirements, constraints, make_finder, dependencies)

    def remove(self, names: Iterable[str]) -> None:
        self.removals += [name for name in names if name not in self.removals]
        self.machine = machine_after(self.machine, [], "stays", self.removals)

    def assume_torch_loads(self, build: TorchBuild | None = None) -> None:
        """Before any download, take it that torch will load, and be this build if one is given."""
        machine = assuming(self.machine, build) if build else self.machine
        loader = machine.loader and Loader(machine.loader.packages, None, machine.torch_cuda_major or 0)
        self.machine = replace(machine, loader=loader)

    def not_listed(self, name: str, wanted: str) -> None:
        cause = f"No channel has a wheel of {wanted} for this machine."
        self.unrepaired[name] = " ".join(
            [cause, *dict.fromkeys([*self.exact.failures, *self.exact.withheld])]
        )

    def may_change(self, name: str) -> bool:
        """If not, it notes why."""
        package = self.environment.visible.get(name)
        if name == "torch" and not package and self._original.has_torch:
            self.unrepaired[name] = "It was not installed from a wheel, so cuwheel leaves it."
        elif package and is_editable(package):
            self.unrepaired[name] = "It is an editable install, so it has to be built again."
        elif package and conda_name(package, self.environment):
            self.unrepaired[name] = "conda installed it, so change it with conda."
        else:
            return True
        return False

    def finish(self) -> Repair:
        unmet = (
            f"{each.by} requires {each}, which is removed." for each in self.requirements_on(self.removals)
        )
        plan = InstallPlan(
            wheels=tuple(self.wheels.values()),
            choices={},
            skipped=(),
            unbuilt=(),
            unresolved=tuple(dict.fromkeys(self.unresolved)),
            warnings=tuple(dict.fromkeys([*self.warnings, *unmet])),
            refusal=None,
            removals=tuple(self.removals),
        )
        removed = {name: str(self.environment.visible[name].version) for name in self.removals}
        return Repair(plan, removed, self.unrepaired, self.machine.installed_torch)

    def _add(self, wheels: Sequence[PlannedWheel]) -> None:
        self.wheels |= {each.candidate.name: each for each in wheels}
        self.machine = machine_after(self.machine, (each.candidate for each in wheels), "stays")


def _cause(errors: Sequence[CuwheelError]) -> str:
    """A search that could not be finished says more than one that found nothing."""
    incomplete = [each for each in errors if isinstance(each, TransferError)]
    return next((each.message for each in incomplete or errors[::-1]), "No change of packages helps.")
