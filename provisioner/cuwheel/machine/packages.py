"""An environment's packages as the loader sees them: as they are, or as a plan will leave them."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from cuwheel.core.paths import is_file
from cuwheel.environment.model import Environment
from cuwheel.environment.requirements import (
    Assumed,
    Dependency,
    Package,
    find_dependencies,
    torch_and_its_libraries,
)
from cuwheel.wheel.facts import WheelFacts
from cuwheel.wheel.linked import is_library_name
from cuwheel.wheel.sources import installed_path

_EXTRA = re.compile(r"""extra\s*==\s*["']([^"']+)["']""")
_NVIDIA_DIRECTORIES = ("nvidia/*/lib", "nvidia/*/bin", "nvidia/*/bin/*")


@dataclass(frozen=True)
class PlannedPackage:
    """A wheel that a plan would install."""

    version: Version
    requirements: tuple[str, ...]
    directory: Path | None = None
    """Where it is unpacked, if it is."""
    files: Collection[str] = ()


@dataclass(frozen=True)
class Packages:
    environment: Environment
    planned: Mapping[str, PlannedPackage] = field(default_factory=dict)
    removed: frozenset[str] = frozenset()
    awaited: frozenset[str] = frozenset()
    """The packages that will be there and whose files are not at hand, so that they may bring any library."""

    @cached_property
    def all(self) -> Mapping[str, Package]:
        staying = {
            name: package for name, package in self.environment.visible.items() if name not in self.removed
        }
        return {**staying, **self.planned}

    @cached_property
    def of_torch(self) -> set[str]:
        return torch_and_its_libraries(self.all, self.environment.interpreter.markers)

    @cached_property
    def sites(self) -> list[Path]:
        return [path.resolve() for path in self.environment.interpreter.sys_path]

    def site_of(self, wheel: WheelFacts) -> Path:
        """The directory that a wheel's paths start from, once it is installed."""
        return wheel.site or self.environment.scheme.platlib

    def locate(self, path: Path) -> Path | None:
        """The file that holds what will be at `path`, if anything will."""
        if path in self._arriving:
            return self._arriving[path]
        return path if path not in self._leaving and is_file(path) else None

    def libraries_of(self, name: str) -> list[Path]:
        if name not in self._libraries:
            if planned := self.planned.get(name):
                self._libraries[name] = list(self._unpacked_libraries(planned))
            else:
                self._libraries[name] = self._installed_libraries(name)
        return self._libraries[name]

    @cached_property
    def nvidia_directories(self) -> list[Path]:
        """Those in which NVIDIA's wheels keep their libraries."""
        sites = [site for site in self.sites if os.path.isdir(site / "nvidia")]  # noqa: PTH112
        found = {path for site in sites for pattern in _NVIDIA_DIRECTORIES for path in site.glob(pattern)}
        nvidia = self.environment.scheme.platlib / "nvidia"
        return sorted(found | {path.parent for path in self._arriving if path.is_relative_to(nvidia)})

    def dependencies(self, wheel: WheelFacts, *, extras: bool = False) -> list[Dependency]:
        """Its requirements at any depth. With `extras`, also those of each extra that it has."""
        wanted = ",".join(sorted(set(_EXTRA.findall(" ".join(wheel.requirements))))) if extras else ""
        packages = {**self.all, wheel.name: wheel, "": Assumed(wheel.version, (f"{wheel.name}[{wanted}]",))}
        markers = self.environment.interpreter.markers
        return find_dependencies([""], packages, markers, lambda name: name != "torch")[1:]

    def obtainable(self, wheel: WheelFacts) -> list[Dependency]:
        """Its unmet requirements that an install could meet, which leaves torch's libraries as they are."""
        return [need for need in self.dependencies(wheel) if not need.met and need.name not in self.of_torch]

    @cached_property
    def _libraries(self) -> dict[str, list[Path]]:
        return {}

    def _installed_libraries(self, name: str) -> list[Path]:
        package = self.environment.visible.get(name)
        return [entry.path for entry in package.libraries] if package else []

    def _unpacked_libraries(self, package: PlannedPackage) -> dict[Path, Path]:
        site = self.environment.scheme.platlib
        return {
            site / installed_path(file): package.directory / file
            for file in filter(is_library_name, package.files)
            if package.directory
        }

    @cached_property
    def _arriving(self) -> dict[Path, Path]:
        return {
            path: file
            for package in self.planned.values()
            for path, file in self._unpacked_libraries(package).items()
        }

    @cached_property
    def _leaving(self) -> set[Path]:
        """A file stays if another package lists it too."""
        changed = (self.planned.keys() | self.removed) & self.environment.visible.keys()
        leaving = {path for name in changed for path in self._installed_libraries(name)}
        others = self.environment.visible.keys() - changed if leaving else ()
        return leaving.difference(*map(self._installed_libraries, others))
