"""GPU architectures, as compilation targets and as compute capabilities."""

import re
from dataclasses import dataclass

_SPELLING = re.compile(r"(?:sm_?|compute_)?([1-9]\d?)\.?(\d)([af]?)", re.ASCII)


@dataclass(frozen=True, order=True, slots=True)
class Arch:
    major: int
    minor: int
    suffix: str = ""
    """`a`: this capability alone. `f`: its family."""

    @classmethod
    def parse(cls, text: str) -> "Arch":
        """Read `8.6`, `86`, `sm_86` or `compute_90a`."""
        match = _SPELLING.fullmatch(text.strip().lower())
        # A bare 10 or 12 is a major version with its minor forgotten, not capability 1.0 or 1.2.
        if not match or match[1] == "1":
            raise ValueError(f"{text!r} is not a GPU architecture; write one like 8.6, sm_86 or 9.0a")
        return cls(int(match[1]), int(match[2]), match[3])

    @property
    def digits(self) -> str:
        return f"{self.major}{self.minor}{self.suffix}"

    @property
    def dotted(self) -> str:
        return f"{self.major}.{self.minor}{self.suffix}"

    def __str__(self) -> str:
        return f"sm_{self.digits}"
