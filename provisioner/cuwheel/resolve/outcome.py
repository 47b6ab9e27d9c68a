"""What an install, a sync or a download did, or is about to do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:  # Recovery imports this module, and may not import a library.
    from cuwheel.fit.verdict import Verdict
    from cuwheel.wheel.facts import WheelFacts

Action = Literal["installed", "replaced", "repaired", "kept", "downloaded"]


@dataclass(frozen=True)
class Step:
    wheel: "WheelFacts"
    action: Action
    verdict: "Verdict | None"
    """None for an ordinary package that fits."""
    previous: str | None = None
    """The version that it replaced."""
    channel: str | None = None
    is_unhashed: bool = False
    """Its source lists no hash, so the download itself fixed one."""
    source: str | None = None
    """The directory, commit or sdist that it is built from on this machine."""

    @property
    def pinned(self) -> bool:
        return self.verdict is not None

    @property
    def non_commercial(self) -> bool:
        return self.wheel.non_commercial

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.wheel.name,
            "version": str(self.wheel.version),
            "action": self.action,
            "previous": self.previous,
            "file": self.wheel.file,
            "sha256": self.wheel.sha256,
            "channel": self.channel,
            "source": self.source,
            "non_commercial": self.non_commercial,
            "verdict": self.verdict.as_json() if self.verdict else None,
        }


@dataclass(frozen=True)
class Outcome:
    place: Path
    """The interpreter of an install, or the directory of a download."""
    steps: tuple[Step, ...]
    skipped: tuple[str, ...] = ()
    """Listed only for other platforms."""
    warnings: tuple[str, ...] = ()
    unresolved: tuple[str, ...] = ()
    """The wheels whose requirements only a download shows."""
    removed: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The version of each package that goes."""
    python: str | None = None
    torch: str | None = None
    """Only a sync gives this and `python`."""
    downloads: Mapping[str, int | None] = field(default_factory=dict, hash=False)
    """In a plan, the size of each file that has to be downloaded, if its server tells."""

    @property
    def changed(self) -> bool:
        return bool(self.removed) or any(step.action != "kept" for step in self.steps)

    @property
    def total_bytes(self) -> int:
        return sum(size or 0 for size in self.downloads.values())

    def as_json(self) -> dict[str, Any]:
        return {
            "place": str(self.place),
            "changed": self.changed,
            "python": self.python,
            "torch": self.torch,
            "packages": [step.as_json() for step in self.steps],
            "removed": [{"name": name, "version": version} for name, version in self.removed.items()],
            "skipped": list(self.skipped),
            "unresolved": list(self.unresolved),
            "warnings": list(self.warnings),
            "downloads": [{"file": file, "size": size} for file, size in self.downloads.items()],
            "total_bytes": self.total_bytes,
        }


PlanListener = Callable[[Outcome], None]
"""Hears of the plan before any wheel is downloaded."""
