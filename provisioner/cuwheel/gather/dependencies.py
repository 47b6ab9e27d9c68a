"""Decide where each unmet requirement may come from: the manifest, the index, or nowhere."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.version import Version

from cuwheel.errors import MisfitError
from cuwheel.gather.catalog import Catalog
from cuwheel.gather.needs import Need, Package, find_needs, may_be_torchs, torch_and_its_libraries
from cuwheel.gather.resolver import Question
from cuwheel.install.installed import Installed
from cuwheel.wheel.facts import WheelFacts

# Meets any lower bound, so that pip lets the requirement through and `Dependencies` can say whose it is.
_UNKNOWN = Version("9999")


@dataclass(frozen=True)
class Dependencies:
    """The requirements of the wheels gathered so far."""

    catalog: Catalog
    present: Mapping[str, Package]
    markers: Mapping[str, str]
    pinned: Mapping[str, WheelFacts]
    unpinned: Mapping[str, WheelFacts]

    @property
    def from_manifest(self) -> list[str]:
        listed = (need.name for need in self._unmet if need.name in self.catalog.names)
        return list(dict.fromkeys(name for name in listed if name not in self.pinned))

    @property
    def from_index(self) -> list[Need]:
        return [need for need in self._unmet if self._is_pips(need)]

    @property
    def relied_on(self) -> list[str]:
        """The packages that are needed and that the machine has already."""
        names = {need.name for need in self._needs if need.name in self.present}
        return sorted(names - self.pinned.keys() - self.unpinned.keys())

    def check(self) -> list[str]:
        """Refuse a requirement that would change a held package. Return warnings for what stays unmet."""
        held = [need for need in self._unmet if need.name in self.pinned or need.name in self._held]
        conflicts = [self._conflict(need) for need in held if self._is_known(need.name)]
        if conflicts and not self.catalog.force:
            fix = (
                "Choose wheels that agree with it, or change it yourself first. --force installs regardless."
            )
            raise MisfitError("\n".join(conflicts), fix)
        return conflicts + [
            f"{need.by} asks for {need.name} by its address, which is never followed. Pin it or install it."
            for need in self._unmet
            if need.requirement.url and need not in held and need.name not in self.catalog.names
        ]

    def question(self) -> Question:
        names = {*self.catalog.names, *self._held}
        of_held = find_needs(self._held & self.present.keys(), self.present, self.markers, lambda _: False)
        return Question(
            missing=sorted({need.name for need in self.from_index}),
            requirements=sorted({str(need) for need in self._needs if self._is_pips(need)}),
            constraints=sorted({need.versions for need in of_held if need.met and self._is_pips(need)}),
            fixed={name: self._version_for_pip(name) for name in sorted(names)},
        )

    def broken(self) -> list[str]:
        """A warning for each other package whose requirement the gathered wheels stop meeting."""
        arriving = {**self.unpinned, **self.pinned}
        changed = {name for name in arriving.keys() & self.present if self._changes(name, arriving[name])}
        others = self.present.keys() - arriving.keys() if changed else ()
        return [
            f"{need.by} needs {need}, and gets {self._packages[need.name].version}."
            for need in find_needs(sorted(others), self._packages, self.markers, lambda _: False)
            if not need.met and need.name in changed
        ]

    def refuse_replacing_torch(self, wheels: Sequence[WheelFacts]) -> None:
        for wheel in wheels if not self.catalog.force else ():
            if may_be_torchs(wheel.name) and self._changes(wheel.name, wheel) and wheel.name in self._torchs:
                raise MisfitError(
                    f"The manifest pins {wheel.name} {wheel.version}, which would replace the "
                    f"{self.present[wheel.name].version} that is part of this environment's torch.",
                    "Name the other packages after the manifest, or add --force.",
                )

    @cached_property
    def _packages(self) -> Mapping[str, Package]:
        return {**self.present, **self.unpinned, **self.pinned}

    @cached_property
    def _needs(self) -> list[Need]:
        def is_ours(name: str) -> bool:
            """What another tool installed is its own affair, complete or not."""
            package = self._packages.get(name)
            return not isinstance(package, Installed) or package.receipt is not None

        return find_needs(self.pinned, self._packages, self.markers, is_ours)

    @cached_property
    def _unmet(self) -> list[Need]:
        return [need for need in self._needs if not need.met]

    @cached_property
    def _torchs(self) -> Collection[str]:
        return torch_and_its_libraries(self.present, self.markers)

    @cached_property
    def _held(self) -> set[str]:
        """Never changed for a dependency's sake: torch, and what any manifest has pinned here."""
        installed = (each for each in self.present.values() if isinstance(each, Installed))
        return {*self._torchs, *(each.name for each in installed if each.receipt and each.receipt.pinned)}

    def _changes(self, name: str, wheel: WheelFacts) -> bool:
        return name in self.present and self.present[name].version != wheel.version

    def _is_pips(self, need: Need) -> bool:
        return not (need.requirement.url or need.name in self.catalog.names or need.name in self._held)

    def _is_known(self, name: str) -> bool:
        """A machine file may leave torch out."""
        return name in self._packages or self.catalog.machine.torch is not None

    def _conflict(self, need: Need) -> str:
        if need.name not in self._packages:
            return f"{need.by} needs {need}, which is not installed. cuwheel never chooses a torch for you."
        state = "pinned" if need.name in self.pinned else "held"
        return f"{need.by} needs {need}, and {need.name} is {state} at {self._packages[need.name].version}."

    def _version_for_pip(self, name: str) -> Version:
        if name in self.pinned or name in self._held:
            return self._packages[name].version if name in self._packages else _UNKNOWN
        offered = (entry.wheel.version for entry in self.catalog.entries.get(name, ()))
        return max(offered, default=self.present[name].version if name in self.present else _UNKNOWN)
