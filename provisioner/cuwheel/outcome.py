"""What an install or a download did."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # Recovery imports this module, and may not import a library.
    from cuwheel.fit.verdict import Verdict
    from cuwheel.wheel.facts import WheelFacts

Action = Literal["installed", "replaced", "repaired", "kept", "downloaded"]


@dataclass(frozen=True)
class Step:
    wheel: "WheelFacts"
    action: Action
    verdict: "Verdict | None"
    """None for a dependency that pip chose, which no manifest pins."""
    previous: str | None = None
    """The version that it replaced."""
    channel: str | None = None
    is_unhashed: bool = False
    """Its source lists no hash, so the download itself fixed one."""

    @property
    def pinned(self) -> bool:
        return self.verdict is not None

    @property
    def non_commercial(self) -> bool:
        return self.wheel.non_commercial


@dataclass(frozen=True)
class Outcome:
    place: Path
    """The interpreter of an install, or the directory of a download."""
    steps: tuple[Step, ...]
    skipped: tuple[str, ...] = ()
    """Listed only for other platforms."""
    warnings: tuple[str, ...] = ()
    unresolved: tuple[str, ...] = ()
    """In a dry run, the requirements that pip would be asked for."""

    @property
    def changed(self) -> bool:
        return any(step.action != "kept" for step in self.steps)
