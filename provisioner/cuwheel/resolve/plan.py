"""The resolver's answer, which the commands apply, copy or print."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from cuwheel.core.errors import CuwheelError
from cuwheel.fit.choose import Choice
from cuwheel.fit.verdict import Verdict
from cuwheel.resolve.outcome import Action, Outcome, Step
from cuwheel.sources.candidate import Candidate


class Selected(NamedTuple):
    candidate: Candidate
    verdict: Verdict


@dataclass(frozen=True)
class PlannedWheel:
    candidate: Candidate
    verdict: Verdict | None
    """None for an ordinary package, which is not judged."""
    action: Action
    previous: str | None = None
    """The installed version that it replaces."""

    @property
    def is_from_source(self) -> bool:
        return self.verdict is not None

    @property
    def step(self) -> Step:
        wheel = self.candidate
        channel = wheel.channel.name if wheel.channel else None
        return Step(wheel.facts, self.action, self.verdict, self.previous, channel, wheel.is_unhashed)


@dataclass(frozen=True)
class InstallPlan:
    wheels: tuple[PlannedWheel, ...]
    choices: Mapping[str, Choice]
    """For each package that was selected from the source, the verdict on every variant."""
    skipped: tuple[str, ...]
    """Packages that the source lists only for other platforms."""
    unbuilt: tuple[str, ...]
    """Packages with no fitting wheel, and a target for this platform that nobody has built."""
    unresolved: tuple[str, ...]
    """The ordinary requirements that a dry run leaves unresolved."""
    warnings: tuple[str, ...]
    refusal: CuwheelError | None
    """Why the plan cannot be carried out. It then lacks packages."""
    removals: tuple[str, ...] = ()
    """The installed packages that go. Only a repair and a sync have any."""

    @property
    def changes(self) -> list[PlannedWheel]:
        return [wheel for wheel in self.wheels if wheel.action != "kept"]

    @property
    def versions(self) -> dict[str, Version]:
        """The version of each package that the plan writes."""
        return {wheel.candidate.name: wheel.candidate.facts.version for wheel in self.changes}

    def require_complete(self) -> None:
        if self.refusal:
            raise self.refusal

    def outcome(self, place: Path, more_warnings: tuple[str, ...] = ()) -> Outcome:
        """The plan as the public API reports it."""
        steps = tuple(each.step for each in self.wheels)
        return Outcome(place, steps, self.skipped, self.warnings + more_warnings, self.unresolved)
