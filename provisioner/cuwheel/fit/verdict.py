"""The judge's answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import WheelFacts

Level = Literal["native", "jit", "partial", "ok", "no"]
Code = Literal[
    "python-tag",
    "platform",
    "glibc",
    "glibcxx",
    "torch-missing",
    "torch-cpu",
    "torch-version",
    "torch-symbol",
    "cxx11abi",
    "cuda-major",
    "gpu-arch",
    "driver",
    "mislabelled",
    "invalid-module",
    "library-missing",
    "library-conflict",
    "numpy-abi",
    "exec-stack",
    "no-kernels",
    "import-error",
]

TORCHS_FAULT = "That is torch's fault, not this wheel's."


@dataclass(frozen=True)
class Problem:
    code: Code
    message: str
    """What is wrong, and why."""
    fix: str
    refuses: bool = True
    """False for a warning."""
    missing: tuple[str, ...] = ()
    """The libraries that were not found."""

    @property
    def is_torchs_fault(self) -> bool:
        return self.message.endswith(TORCHS_FAULT)

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "fix": self.fix, "refuses": self.refuses}


Finding = Problem | str
"""What a rule yields. Text names something that it could not check, and why."""


@dataclass(frozen=True)
class Verdict:
    wheel: WheelFacts
    level: Level
    problems: tuple[Problem, ...] = ()
    """Why it is `no`, the root cause first."""
    warnings: tuple[Problem, ...] = ()
    unchecked: tuple[str, ...] = ()
    gpus: tuple[tuple[Arch, Level], ...] = ()
    """How its device code serves each kind of GPU in the machine."""

    @property
    def fits(self) -> bool:
        return self.level != "no"

    @property
    def codes(self) -> set[Code]:
        return {problem.code for problem in self.problems}

    def adding(self, findings: Sequence[Problem]) -> "Verdict":
        """With what was found outside the wheel. That comes first, as the likelier cause."""
        problems = (*(each for each in findings if each.refuses), *self.problems)
        warnings = (*(each for each in findings if not each.refuses), *self.warnings)
        return replace(self, level="no" if problems else self.level, problems=problems, warnings=warnings)

    def as_json(self) -> dict[str, Any]:
        return {
            "file": self.wheel.file,
            "verdict": self.level,
            "problems": [problem.as_json() for problem in self.problems + self.warnings],
            "not_checked": list(self.unchecked),
            "gpus": {gpu.dotted: level for gpu, level in self.gpus},
        }
