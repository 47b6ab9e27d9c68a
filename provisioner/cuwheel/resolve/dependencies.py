"""Decide where each unmet requirement may come from: the source, the package index, or nowhere."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.version import Version

from cuwheel.environment.distributions import Distribution
from cuwheel.environment.requirements import (
    Assumed,
    Dependency,
    Package,
    find_dependencies,
    may_belong_to_torch,
)
from cuwheel.errors import MisfitError
from cuwheel.resolve.pip import PipRequest
from cuwheel.resolve.selection import Selector
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.wheel.facts import WheelFacts

# Meets any lower bound, so that pip lets the requirement through and `check` can say whose it is.
_UNKNOWN = Version("9999")
_USER = "The command"
"""Stands among the packages for the one who gives the requirements."""


@dataclass(frozen=True)
class DependencyGraph:
    """The requirements of the wheels planned so far."""

    selector: Selector
    state: InstalledState
    from_source: Mapping[str, WheelFacts]
    from_pip: Mapping[str, WheelFacts]
    force: bool

    @property
    def unmet_by_selected(self) -> list[Dependency]:
        return [each for each in self._unmet if each.name in self.from_source]

    @property
    def unmet_in_source(self) -> list[Dependency]:
        offered = self._source_names - self.from_source.keys()
        return [each for each in self._unmet if each.name in offered]

    @property
    def unmet_for_pip(self) -> list[Dependency]:
        return [each for each in self._unmet if self._is_for_pip(each)]

    @property
    def relied_on(self) -> list[str]:
        """The packages that are required, and are installed already."""
        names = {each.name for each in self._dependencies if each.name in self._installed}
        return sorted(names - self.from_source.keys() - self.from_pip.keys())

    def check_requested_torch(self) -> list[str]:
        """Hold the user's own requirements on torch and its libraries against what is installed."""
        machine, conflicts = self.selector.machine, []
        for each in self.selector.request.requirements or ():
            if each.name in self._torch and self._is_known(each.name):
                # torch's metadata may lack the +cu128 that its own version has.
                versions = [self._installed[each.name].version] if each.name in self._installed else []
                versions += (
                    [Version(str(machine.torch))] if each.name == "torch" and machine.has_torch else []
                )
                if not any(each.requirement.specifier.contains(one, prereleases=True) for one in versions):
                    conflicts.append(self._conflict(Dependency(_USER, each.name, each.requirement, False)))
        if conflicts and not self.force:
            raise MisfitError(
                "\n".join(conflicts), "Install that torch yourself first, or change the requirement."
            )
        return conflicts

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

    def pip_request(self, ordinary: Sequence[Candidate]) -> PipRequest:
        """pip may choose the `ordinary` wheels again, but is not held to them or to what they require."""
        names = {each.name for each in ordinary}
        free = replace(
            self, from_pip={name: each for name, each in self.from_pip.items() if name not in names}
        )
        of_held = self._direct_dependencies(self._held & self._installed.keys(), self._installed)
        constraints = {each.constraint for each in of_held if each.met and self._is_for_pip(each)}
        constraints |= {f"{each.name}{each.specifier}" for each in self.selector.request.constraints}
        if ordinary and self.selector.finder.policy.upgrade:
            constraints |= {
                f"{e.name}>={e.facts.version.public}" for e in ordinary if e.name in self._installed
            }
        fixed = sorted({*self._source_names, *self._held, *self.selector.strangers})
        return PipRequest(
            missing=sorted({each.name for each in self.unmet_for_pip}),
            requirements=sorted({str(each) for each in free._dependencies if self._is_for_pip(each)}),
            constraints=sorted(constraints),
            fixed={name: self._version_for_pip(name) for name in fixed},
            local={each.sha256: each.file for each in ordinary if each.file},
        )

    def broken(self) -> list[str]:
        """A warning for each other package whose requirement the planned wheels stop meeting."""
        planned = {**self.from_pip, **self.from_source}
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
            _UNKNOWN, (*(str(each.requirement) for each in requested), *self.selector.request.dependencies)
        )
        return {**self._installed, **self.from_pip, **self.from_source, _USER: user}

    @cached_property
    def _dependencies(self) -> list[Dependency]:
        def is_ours(name: str) -> bool:
            """The requirements of what another tool installed are not followed, met or not."""
            package = self._packages.get(name)
            return not isinstance(package, Distribution) or package.install_record is not None

        return find_dependencies([*self.from_source, _USER], self._packages, self.state.markers, is_ours)

    @cached_property
    def _unmet(self) -> list[Dependency]:
        return [each for each in self._dependencies if not each.met]

    @property
    def _torch(self) -> Collection[str]:
        return self.selector.torch

    @cached_property
    def _held(self) -> set[str]:
        """The packages that no dependency may change: torch, and what any manifest has installed here."""
        records = {
            name: each.install_record
            for name, each in self._installed.items()
            if isinstance(each, Distribution) and self.state.holds_pins
        }
        return {*self._torch, *(name for name, record in records.items() if record and record.pinned)}

    def _direct_dependencies(
        self, names: Collection[str], packages: Mapping[str, Package]
    ) -> list[Dependency]:
        return find_dependencies(names, packages, self.state.markers, lambda _: False)

    def _changes_version(self, wheel: WheelFacts) -> bool:
        return wheel.name in self._installed and self._installed[wheel.name].version != wheel.version

    def _is_for_pip(self, dependency: Dependency) -> bool:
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

    def _version_for_pip(self, name: str) -> Version:
        if name in self.from_source or name in self._held:
            return self._packages[name].version if name in self._packages else _UNKNOWN
        offered = (each.facts.version for each in self.selector.source.candidates(name))
        return max(offered, default=self._installed[name].version if name in self._installed else _UNKNOWN)
