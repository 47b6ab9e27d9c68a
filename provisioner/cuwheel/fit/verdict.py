"""The judge's answer on one wheel, as data. `wording` has the English of its findings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from cuwheel.fit import wording
from cuwheel.fit.remedies import Remedy, Text, text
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
    "placeholder",
    "shadowed",
    "torch-requirement",
    "library-missing",
    "library-conflict",
    "numpy-abi",
    "exec-stack",
    "no-kernels",
    "no-compiler",
    "no-toolchain",
    "import-error",
]
OF_TORCH = {"torch-missing", "torch-cpu", "torch-version", "torch-symbol", "cxx11abi", "cuda-major"}
"""The codes of the problems that another torch may end."""


@dataclass(frozen=True)
class Problem:
    code: Code
    cause: Text
    remedies: tuple[Remedy, ...] = ()
    refuses: bool = True
    """False for a warning."""
    missing: tuple[str, ...] = ()
    """The libraries that were not found."""
    remarks: tuple[Text, ...] = ()
    is_torchs_fault: bool = False
    """No other wheel would end it."""
    other_torch: tuple[Remedy, ...] = ()
    """A change of torch that would end it. The judge makes that a remedy if the wheel would then fit."""

    @property
    def ends_with_torch(self) -> bool:
        """Whether a torch that suits the wheel and the machine would end it."""
        return self.is_torchs_fault or self.code in OF_TORCH

    @property
    def message(self) -> str:
        blame = [text("torchs-fault")] if self.is_torchs_fault else []
        return " ".join(map(wording.say, (self.cause, *self.remarks, *blame)))

    @property
    def fix(self) -> str:
        return wording.remedies_text(self.remedies)

    def remarking(self, *remarks: Text) -> "Problem":
        return replace(self, remarks=(*self.remarks, *remarks))

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "fix": self.fix, "refuses": self.refuses}


Finding = Problem | Text
"""What a rule yields. A Text names something that it could not check."""


@dataclass(frozen=True)
class Verdict:
    wheel: WheelFacts
    level: Level
    problems: tuple[Problem, ...] = ()
    """Why it is `no`, the root cause first."""
    warnings: tuple[Problem, ...] = ()
    gaps: tuple[Text, ...] = ()
    """What could not be checked."""
    gpus: tuple[tuple[Arch, Level], ...] = ()
    """How its device code serves each kind of GPU in the machine."""

    @property
    def fits(self) -> bool:
        return self.level != "no"

    @property
    def unchecked(self) -> tuple[str, ...]:
        return tuple(map(wording.say, self.gaps))

    @property
    def codes(self) -> set[Code]:
        return {problem.code for problem in self.problems}

    @property
    def remedies(self) -> list[Remedy]:
        return [remedy for problem in self.problems for remedy in problem.remedies]

    def adding(self, findings: Sequence[Problem]) -> "Verdict":
        """Return the verdict with problems found outside the wheel. They go first, as the likelier cause."""
        problems = (*(problem for problem in findings if problem.refuses), *self.problems)
        warnings = (*(problem for problem in findings if not problem.refuses), *self.warnings)
        return replace(self, level="no" if problems else self.level, problems=problems, warnings=warnings)

    def as_json(self) -> dict[str, Any]:
        return {
            "file": self.wheel.file,
            "verdict": self.level,
            "problems": [problem.as_json() for problem in self.problems + self.warnings],
            "not_checked": list(self.unchecked),
            "gpus": {gpu.dotted: level for gpu, level in self.gpus},
        }
