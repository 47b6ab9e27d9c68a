"""One wheel before one machine, with what several rules need to know of the pair."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement

from cuwheel.fit.alternatives import loaded_libraries
from cuwheel.machine.model import Machine
from cuwheel.variants.markers import marker_environment
from cuwheel.variants.names import normalize_name
from cuwheel.wheel import linked
from cuwheel.wheel.facts import Fatbins, Library, WheelFacts


@dataclass(frozen=True)
class RuleContext:
    wheel: WheelFacts
    machine: Machine

    @cached_property
    def libraries(self) -> tuple[Library, ...]:
        """Those that this machine would load."""
        return loaded_libraries(self.wheel, self.machine)

    @cached_property
    def own_code(self) -> list[Fatbins]:
        """The package's own kernels.

        A wheel may hold all its kernels in a library of the same project that its repair tool bundled.
        """
        own = [code for library in self.libraries if not library.bundled for code in library.fatbins]
        return own or [
            code for each in self.libraries if not linked.cuda_runtime(each.name) for code in each.fatbins
        ]

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        """Those that apply to this machine without any extra."""
        parsed = (_applying(line, self.machine.python, self._platform) for line in self.wheel.requirements)
        return tuple(filter(None, parsed))

    @cached_property
    def torch_requirements(self) -> list[Requirement]:
        return [requirement for requirement in self.requirements if requirement.name.lower() == "torch"]

    @cached_property
    def torch_libraries(self) -> list[Library]:
        return [each for each in self.libraries if each.torch_abi or any(map(linked.is_torch, each.needed))]

    @property
    def uses_torch(self) -> bool:
        return bool(self.torch_libraries or self.wheel.torch or self.torch_requirements)

    @cached_property
    def cuda_major(self) -> int | None:
        """The wheel's CUDA major, from its binaries, or from its label if they do not tell."""
        built = [each.cuda for each in self.libraries if each.cuda and (each.fatbins or not each.bundled)]
        claimed = (
            [self.wheel.cuda] if self.wheel.cuda and (self.libraries or not self.wheel.knows_binaries) else []
        )
        return max((int(cuda.partition(".")[0]) for cuda in built or claimed), default=None)

    @cached_property
    def runtimes_from_outside(self) -> dict[str, linked.Runtime]:
        """The CUDA libraries that it links and neither holds nor requires a package for."""
        held = {library.name.lower() for library in self.wheel.libraries}
        needed = {name for library in self.libraries for name in library.needed if name.lower() not in held}
        runtimes = ((name, linked.cuda_runtime(name)) for name in sorted(needed))
        return {name: runtime for name, runtime in runtimes if runtime and not self._requires(runtime)}

    def _requires(self, runtime: linked.Runtime) -> bool:
        names = {linked.without_cuda_ending(normalize_name(each.name)) for each in self.requirements}
        return runtime.package in names or "cuda_toolkit" in names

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
