"""Walk requirements through the packages that a machine has or is about to have."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from cuwheel.variants.names import normalize_name

_CUDA_LIBRARY = re.compile(r"nvidia_.*|cuda_.*|(.*_)?triton(_.*)?")
_OF_AN_EXTRA = re.compile(r""";(?:(?!\bor\b).)*\bextra\s*==\s*["'][\w.-]+["']\s*$""")
_parsed = lru_cache(maxsize=4096)(Requirement)


class Package(Protocol):
    @property
    def version(self) -> Version: ...

    @property
    def requirements(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Assumed:
    """A package that is neither installed nor a wheel."""

    version: Version
    requirements: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dependency:
    """A requirement of the package `by` on the package `name`."""

    by: str
    name: str
    requirement: Requirement
    met: bool

    @property
    def specifier(self) -> SpecifierSet:
        return self.requirement.specifier

    @property
    def constraint(self) -> str:
        """The requirement with no extras, marker or URL."""
        return f"{self.name}{self.requirement.specifier}"

    def __str__(self) -> str:
        extras = f"[{','.join(sorted(self.requirement.extras))}]" if self.requirement.extras else ""
        return f"{self.requirement.name}{extras}{self.requirement.specifier}"


def find_dependencies(
    roots: Iterable[str],
    packages: Mapping[str, Package],
    markers: Mapping[str, str],
    follow: Callable[[str], bool] = lambda _: False,
) -> list[Dependency]:
    """The requirements of `roots`, of the packages that `follow` accepts, and of every extra asked for."""
    waiting = [(name, "") for name in roots]
    seen, dependencies = set(waiting), []
    for by, extra in waiting:
        for requirement in _requirements(packages[by], markers, extra):
            name = normalize_name(requirement.name)
            met = name in packages and requirement.specifier.contains(
                packages[name].version, prereleases=True
            )
            dependencies.append(Dependency(by, name, requirement, met))
            for step in (
                (name, added) for added in ["", *sorted(requirement.extras)] if added or follow(name)
            ):
                if met and step not in seen:
                    seen.add(step)
                    waiting.append(step)
    return dependencies


def requirements_of(
    package: Package, markers: Mapping[str, str], extras: Iterable[str] = ("",)
) -> list[Requirement]:
    """What these extras of a package require. The empty extra is the package itself."""
    return [requirement for extra in extras for requirement in _requirements(package, markers, extra)]


def is_of_an_extra(line: str) -> bool:
    """Whether a requirement plainly belongs to an extra. Most do, and parsing them all would be slow."""
    return _OF_AN_EXTRA.search(line) is not None


def may_belong_to_torch(name: str) -> bool:
    return name == "torch" or _CUDA_LIBRARY.fullmatch(name) is not None


def torch_and_its_libraries(packages: Mapping[str, Package], markers: Mapping[str, str]) -> set[str]:
    dependencies = find_dependencies(packages.keys() & {"torch"}, packages, markers, may_belong_to_torch)
    return {"torch"} | {
        dependency.name
        for dependency in dependencies
        if dependency.name in packages and may_belong_to_torch(dependency.name)
    }


def _requirements(package: Package, markers: Mapping[str, str], extra: str) -> Iterator[Requirement]:
    """Those that `extra` adds, or with none the plain ones. A malformed line asks for nothing."""

    def applies(requirement: Requirement, extra: str) -> bool:
        return requirement.marker is None or requirement.marker.evaluate({**markers, "extra": extra})

    for line in package.requirements:
        try:
            if ("extra" not in line) if extra else is_of_an_extra(line):
                continue
            requirement = _parsed(line)
            if applies(requirement, extra) and not (extra and applies(requirement, "")):
                yield requirement
        except (InvalidRequirement, InvalidVersion, UndefinedComparison, UndefinedEnvironmentName):
            continue
