"""What the user asks of every source that is built."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cuwheel.projects.reference import Reference

EXECUTORS = ("local", "slurm")


@dataclass(frozen=True)
class BuildFlags:
    env: Mapping[str, str] = field(default_factory=dict)
    debug_info: bool = False
    no_kernels: bool = False
    executor: str = field(default="local", compare=False, repr=False)
    """Where the compilers run, which makes no difference to the wheel."""
    network: bool = field(default=False, compare=False, repr=False)
    """Let a build use the network. That holds for this run alone, and is not recorded."""

    @property
    def words(self) -> list[str]:
        """The same as arguments of `cuwheel build`."""
        variables = [f"--build-env={name}={value}" for name, value in sorted(self.env.items())]
        return [
            *variables,
            *["--debug-info"] * self.debug_info,
            *["--allow-network"] * self.network,
            *[f"--executor={self.executor}"] * (self.executor != "local"),
        ]

    def over(self, earlier: "Reference | None") -> "BuildFlags":
        """These flags, with those of an earlier build that they do not contradict."""
        if not earlier:
            return self
        both = self.applied_to(earlier)
        return replace(self, env=both.variables, debug_info=both.debug_info, no_kernels=both.no_kernels)

    def applied_to(self, reference: "Reference") -> "Reference":
        variables = sorted({**reference.variables, **self.env}.items())
        return replace(
            reference,
            env=tuple(f"{name}={value}" for name, value in variables),
            debug_info=reference.debug_info or self.debug_info,
            no_kernels=reference.no_kernels or self.no_kernels,
        )
