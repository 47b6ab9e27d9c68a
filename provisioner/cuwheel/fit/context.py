"""One wheel before one machine, with what several rules need to know of the pair."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement

from cuwheel.environment.requirements import Dependency, is_of_an_extra
from cuwheel.fit.alternatives import loaded_libraries
from cuwheel.fit.parts import Part, split
from cuwheel.machine.loader import Load, Wanted
from cuwheel.machine.model import Machine
from cuwheel.machine.wheel_loads import WheelLoads
from cuwheel.variants.markers import marker_environment
from cuwheel.variants.names import normalize_name
from cuwheel.wheel import linked
from cuwheel.wheel.facts import Fatbins, Library, WheelFacts

_NAMED_FOR_CUDA = re.compile(r"nvidia|cuda|cu1\d")


@dataclass(frozen=True)
class RuleContext:
    wheel: WheelFacts
    machine: Machine
    only: Sequence[Part] | None = None
    whole: "RuleContext | None" = None
    """The context of all its parts, if this one is of some."""

    def of_parts(self, parts: Sequence[Part]) -> "RuleContext":
        return replace(self, only=parts, whole=self.whole or self)

    @cached_property
    def loader(self) -> WheelLoads | None:
        if self.whole:
            return self.whole.loader
        return WheelLoads(self.machine.loader, self.wheel) if self.machine.loader else None

    @cached_property
    def libraries(self) -> tuple[Library, ...]:
        """The wheel's libraries that this machine would load."""
        if self.only is None:
            return loaded_libraries(self.wheel, self.machine)
        return tuple({library.path: library for part in self.only for library in part.libraries}.values())

    @cached_property
    def parts(self) -> Sequence[Part]:
        return split(self.libraries) if self.only is None else self.only

    @cached_property
    def loads(self) -> dict[str, Load]:
        """What the loader does with each part, by the path of its root. Empty for a described machine."""
        loader = self.loader if self.libraries else None
        return {part.root.path: loader.load(part.root) for part in self.parts} if loader else {}

    @cached_property
    def missing(self) -> list[Wanted]:
        """The libraries that the loader does not find."""
        return list({wanted.name: wanted for load in self.loads.values() for wanted in load.missing}.values())

    @cached_property
    def unmet(self) -> list[Dependency]:
        """The wheel's requirements, at any depth, that are not met and could be."""
        if self.whole:
            return self.whole.unmet
        return self.machine.loader.packages.obtainable(self.wheel) if self.machine.loader else []

    def may_arrive(self, name: str) -> bool:
        """Whether a package whose files are not at hand may bring this library or symbol.

        One of NVIDIA's libraries is expected only of a package that is named for CUDA.
        """
        if name in self.wheel.label.expects:
            return True
        if not (loader := self.machine.loader):
            return False
        awaited, runtime = loader.packages.awaited - {self.wheel.name}, linked.cuda_runtime(name)
        if runtime and awaited and not runtime.may_be_of(self.machine.torch_cuda_major or 0):
            awaited -= loader.packages.of_torch
        return any(map(_NAMED_FOR_CUDA.search, awaited)) if runtime else bool(awaited)

    def may_change(self, name: str, version: str) -> bool:
        """Whether another version of this package than the machine's will be beside the wheel."""
        if loader := self.machine.loader:
            return name in loader.packages.awaited - loader.packages.planned.keys()
        return any(
            requirement.name.lower() == name and version not in requirement.specifier
            for requirement in self.requirements
        )

    @property
    def requires_cuda(self) -> bool:
        """Whether a dependency is named for CUDA, and so may load NVIDIA's libraries as it is imported."""
        return any(_NAMED_FOR_CUDA.search(requirement.name.lower()) for requirement in self.requirements)

    @property
    def leaves_cuda_to_the_loader(self) -> bool:
        """Whether nothing in or below the package loads the libraries of NVIDIA's wheels for it."""
        sources = self.wheel.sources
        return bool(
            sources and not (self.uses_torch or self.requires_cuda or sources.finds_nvidias_libraries)
        )

    def shown(self, path: Path) -> str:
        site = self.machine.loader.packages.site_of(self.wheel) if self.machine.loader else None
        return path.relative_to(site).as_posix() if site and path.is_relative_to(site) else str(path)

    def holds(self, name: str) -> bool:
        return name.lower() in self._held

    @cached_property
    def needed_from_outside(self) -> list[str]:
        return sorted({name for library in self.libraries for name in library.needed if not self.holds(name)})

    @cached_property
    def own_code(self) -> list[Fatbins]:
        """The package's own kernels.

        A wheel may hold all its kernels in a library of the same project that its repair tool bundled.
        """
        own = [code for library in self.libraries if not library.bundled for code in library.fatbins]
        return own or [
            code
            for library in self.libraries
            if not linked.cuda_runtime(library.name)
            for code in library.fatbins
        ]

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        """The wheel's requirements that apply to this machine without any extra."""
        parsed = (
            _applying(line, self.machine.python, self._platform) if ";" in line else _applying(line, None, "")
            for line in self.wheel.requirements
            if not is_of_an_extra(line)
        )
        return tuple(filter(None, parsed))

    @cached_property
    def torch_requirements(self) -> list[Requirement]:
        return [requirement for requirement in self.requirements if requirement.name.lower() == "torch"]

    @property
    def built_for(self) -> str | None:
        """The torch release that its name or its requirements pin."""
        specifiers = (
            specifier for requirement in self.torch_requirements for specifier in requirement.specifier
        )
        pins = [
            specifier.version.removesuffix(".*") for specifier in specifiers if specifier.operator == "=="
        ]
        return self.wheel.torch or next(iter(pins), None)

    @cached_property
    def torch_libraries(self) -> list[Library]:
        return [library for library in self.libraries if library.uses_torch]

    @property
    def uses_torch(self) -> bool:
        return bool(self.torch_libraries or self.wheel.torch or self.torch_requirements)

    @cached_property
    def cuda_major(self) -> int | None:
        """The wheel's CUDA major, from its binaries, or from its label if they do not tell."""
        built = [
            library.cuda
            for library in self.libraries
            if library.cuda and (library.fatbins or not library.bundled)
        ]
        is_claimed = self.libraries or not self.wheel.knows_binaries
        claimed = [self.wheel.cuda] if self.wheel.cuda and is_claimed else []
        return max((int(cuda.partition(".")[0]) for cuda in built or claimed), default=None)

    @cached_property
    def runtimes_from_outside(self) -> dict[str, linked.Runtime]:
        """The CUDA libraries that it links and neither holds nor requires a package for."""
        runtimes = ((name, linked.cuda_runtime(name)) for name in self.needed_from_outside)
        return {name: runtime for name, runtime in runtimes if runtime and not self.requires(runtime)}

    def requires(self, runtime: linked.Runtime) -> bool:
        names = {
            linked.without_cuda_ending(normalize_name(requirement.name)) for requirement in self.requirements
        }
        return runtime.package in names or "cuda_toolkit" in names

    @cached_property
    def _held(self) -> set[str]:
        return {library.name.lower() for library in self.wheel.libraries}

    @property
    def _platform(self) -> str:
        return self.machine.platform or min(tag.platform for tag in self.wheel.tags)


@lru_cache(maxsize=4096)
def _applying(line: str, python: str | None, platform: str) -> Requirement | None:
    """Parse a requirement, or give None if it does not apply.

    It is cached, since variants repeat the same lines.
    """
    with suppress(InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName, RecursionError):
        requirement = Requirement(line)
        if not requirement.marker or requirement.marker.evaluate(
            {"extra": "", **marker_environment(python, platform)}
        ):
            return requirement
    return None
