"""Decide where each unmet requirement may come from: the source, the ordinary packages, or nowhere."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.version import Version

from cuwheel.core.errors import MisfitError
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.requirements import (
    Assumed,
    Dependency,
    Package,
    find_dependencies,
    may_belong_to_torch,
)
from cuwheel.resolve.selection import Selector
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.wheel.facts import WheelFacts

if TYPE_CHECKING:
    from cuwheel.resolve.ordinary import OrdinaryRequest

_CONSTRAINT = "A constraint"
_USER = "The command"
"""Stands among the packages for the one who gives the requirements."""


@dataclass(frozen=True)
class DependencyGraph:
    """The requirements of the wheels planned so far."""

    selector: Selector
    state: InstalledState
    from_source: Mapping[str, WheelFacts]
    ordinary: Mapping[str, WheelFacts]
    force: bool

    @property
    def unmet_by_selected(self) -> list[Dependency]:
        return [each for each in self._unmet if each.name in self.from_source]

    @property
    def unmet_in_source(self) -> list[Dependency]:
        offered = self._source_names - self.from_source.keys()
        return [each for each in self._unmet if each.name in offered]

    @property
    def unmet_ordinary(self) -> list[Dependency]:
        return [each for each in self._unmet if self._is_ordinary(each)]

    @property
    def relied_on(self) -> list[str]:
        """The packages that are required, and are installed already."""
        names = {each.name for each in self._dependencies if each.name in self._installed}
        return sorted(names - self.from_source.keys() - self.ordinary.keys())

    def check_requested_torch(self) -> list[str]:
        """Hold the user's own requirements on torch and its libraries against what is installed."""
        conflicts = [
            self._conflict(Dependency(_USER, line.name, line.requirement, False))
            for line in self.selector.request.requirements or ()
            if line.name in self._torch and self._is_known(line.name)
            if not self._has_version(line.name, line.requirement, self._installed)
        ]
        if conflicts and not self.force:
            raise MisfitError(
                "\n".join(conflicts), "Install that torch yourself first, or change the requirement."
            )
        return conflicts

    def check_named_wheels(self) -> None:
        """Without dependencies, the user's own lines still bind the wheels that they name."""
        unmet = (
            need for need in self._unmet if need.by in (_USER, _CONSTRAINT) and need.name in self.from_source
        )
        if (first := next(unmet, None)) and not self.force:
            raise MisfitError(self._conflict(first), "Change that line.").about(first.name, "conflict")

    def check(self) -> list[str]:
        """Refuse a requirement that would change a held package. Return warnings for what stays unmet."""
        blocked = [each for each in self._unmet if each.name in self.from_source or each.name in self._held]
        conflicts = [self._conflict(each) for each in blocked if self._is_known(each.name)]
        if conflicts and not self.force:
            fix = (
                "Choose wheels that agree with it, or change it yourself first. --force installs regardless."
            )
            first = next(each for each in blocked if self._is_known(each.name))
            raise MisfitError("\n".join(conflicts), fix).about(first.name, "conflict")
        return conflicts + [
            f"{each.by} has a direct URL requirement on {each.name}, which was not installed. "
            "Pin it or install it."
            for each in self._unmet
            if each.requirement.url and each not in blocked and each.name not in self._source_names
        ]

    def ordinary_request(self, named: Sequence[Candidate]) -> "OrdinaryRequest":
        """What the ordinary packages have to meet. They are all chosen again, the `named` ones too."""
        from cuwheel.resolve.ordinary import OrdinaryRequest

        fixed = {*self.selector.source.names, *self.from_source, *self._held}
        of_held = self._direct_dependencies(self._held & self._installed.keys(), self._installed)
        constraints = [each for each in of_held if each.met and each.name not in fixed]
        constraints += (
            Dependency(_CONSTRAINT, line.name, line.requirement, False)
            for line in self.selector.request.constraints
            if line.name not in fixed
        )
        if self.selector.finder.policy.upgrade:
            floors = {e.name: e.facts.version.public for e in named if e.name in self._installed}
            constraints += (
                Dependency("--upgrade", e, Requirement(f"{e}>={v}"), False) for e, v in floors.items()
            )
        requirements = [
            need
            for need in self._dependencies
            if self._is_ordinary(need)
            if need.by in fixed
            or need.by == _USER
            or (need.by == _CONSTRAINT and need.name not in self.ordinary)
        ]
        return OrdinaryRequest(requirements, constraints, {name: self._fixed_version(name) for name in fixed})

    def broken(self) -> list[str]:
        """A warning for each other package whose requirement the planned wheels stop meeting."""
        planned = {**self.ordinary, **self.from_source}
        changed = {name for name, wheel in planned.items() if self._changes_version(wheel)}
        others = self._installed.keys() - planned.keys() if changed else ()
        return [
            f"{each.by} needs {each}, and gets {self._packages[each.name].version}."
            for each in self._direct_dependencies(sorted(others), self._packages)
            if not each.met and each.name in changed
        ]

    def refuse_replacing_torch(self, wheels: Sequence[WheelFacts]) -> None:
        for wheel in wheels if not self.force else ():
            if may_belong_to_torch(wheel.name) and self._changes_version(wheel) and wheel.name in self._torch:
                raise MisfitError(
                    f"{wheel.name} {wheel.version} would replace the "
                    f"{self._installed[wheel.name].version} that is part of this environment's torch.",
                    "Leave it out by naming the other packages, or add --force.",
                )

    @property
    def _installed(self) -> Mapping[str, Package]:
        return self.state.packages

    @cached_property
    def _source_names(self) -> set[str]:
        """The packages that come from the source or a channel."""
        unmet = {each.name for each in self._unmet} - self.from_source.keys() - self._held
        return {*self.selector.source.names, *self.from_source, *self.selector.offered(unmet)}

    @cached_property
    def _packages(self) -> Mapping[str, Package]:
        """The packages as they will be once the plan is applied."""
        requested = (
            each for each in self.selector.request.requirements or () if each.name not in self._torch
        )
        user = Assumed(
            Version("0"),
            (*(str(each.requirement) for each in requested), *self.selector.request.dependencies),
        )
        return {**self._installed, **self.ordinary, **self.from_source, _USER: user}

    @cached_property
    def _dependencies(self) -> list[Dependency]:
        def is_ours(name: str) -> bool:
            """The requirements of what another tool installed are not followed, met or not."""
            package = self._packages.get(name)
            return not isinstance(package, Distribution) or package.install_record is not None

        roots = [*self.from_source, _USER]
        return [
            *find_dependencies(roots, self._packages, self.state.markers, is_ours),
            *self._constraints(roots),
        ]

    def _constraints(self, roots: Sequence[str]) -> Iterator[Dependency]:
        """The constraints that a package does not meet which is needed, be it installed or planned."""
        if not (lines := self.selector.request.constraints):
            return
        needs = find_dependencies(roots, self._packages, self.state.markers, lambda _: True)
        needed = {*roots, *(need.name for need in needs)} & self._packages.keys()
        for line in (line for line in lines if line.name in needed):
            is_pinned = any(each.manifest for each in self.selector.source.candidates(line.name))
            if line.is_setting and (is_pinned or line.name in self._torch):
                continue
            lacks_wheel = line.wheel and line.name not in self.from_source
            if lacks_wheel or not self._has_version(line.name, line.requirement, self._packages):
                yield Dependency(_CONSTRAINT, line.name, line.requirement, False)

    def _has_version(self, name: str, requirement: Requirement, packages: Mapping[str, Package]) -> bool:
        """torch's metadata may lack the +cu128 that its own version has."""
        machine = self.selector.machine
        versions = [packages[name].version] if name in packages else []
        versions += [Version(str(machine.torch))] if name == "torch" and machine.has_torch else []
        return any(requirement.specifier.contains(version, prereleases=True) for version in versions)

    @cached_property
    def _unmet(self) -> list[Dependency]:
        return [each for each in self._dependencies if not each.met]

    @property
    def _torch(self) -> Collection[str]:
        return self.selector.torch

    @cached_property
    def _held(self) -> set[str]:
        """The packages that no dependency may change: torch, and any pin that no constraint overrules."""
        records = {
            name: each.install_record
            for name, each in self._installed.items()
            if isinstance(each, Distribution) and self.state.holds_pins
        }
        pinned = {name for name, record in records.items() if record and record.pinned}
        overruled = {
            line.name
            for line in self.selector.request.constraints
            if line.wheel or not self._has_version(line.name, line.requirement, self._installed)
        }
        return {*self._torch, *(pinned - overruled)}

    def _direct_dependencies(
        self, names: Collection[str], packages: Mapping[str, Package]
    ) -> list[Dependency]:
        return find_dependencies(names, packages, self.state.markers, lambda _: False)

    def _changes_version(self, wheel: WheelFacts) -> bool:
        return wheel.name in self._installed and self._installed[wheel.name].version != wheel.version

    def _is_ordinary(self, dependency: Dependency) -> bool:
        name = dependency.name
        return not (dependency.requirement.url or name in self._source_names or name in self._held)

    def _is_known(self, name: str) -> bool:
        """Whether it is known to be installed or absent. A machine file may leave torch out."""
        return name in self._packages or self.selector.machine.torch is not None

    def _conflict(self, dependency: Dependency) -> str:
        name, needs = dependency.name, f"{dependency.by} needs {dependency}"
        if name not in self._packages:
            return f"{needs}, which is not installed. cuwheel never chooses a torch for you."
        state = "pinned" if name in self.from_source else "held"
        return f"{needs}, and {name} is {state} at {self._packages[name].version}."

    def _fixed_version(self, name: str) -> Version | None:
        if name in self.from_source or name in self._held:
            return self._packages[name].version if name in self._packages else None
        return max((each.facts.version for each in self.selector.source.candidates(name)), default=None)
