"""The wheels that meet a goal. The commands apply a plan, copy its wheels or print it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from cuwheel.environment.claims import Conflict
from cuwheel.environment.requirements import Dependency
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.resolve.outcome import Action, Outcome, Step
from cuwheel.sources.candidate import Candidate

if TYPE_CHECKING:
    from cuwheel.resolve.refusal import Refusal


@dataclass(frozen=True)
class PlannedWheel:
    candidate: Candidate
    verdict: Verdict | None
    """None for an ordinary package that fits, whose verdict is not worth reporting."""
    action: Action
    previous: str | None = None
    """The installed version that it replaces."""
    is_requested: bool = False

    @property
    def name(self) -> str:
        return self.candidate.name

    @property
    def step(self) -> Step:
        wheel = self.candidate
        channel = wheel.channel.name if wheel.channel else None
        return Step(wheel.facts, self.action, self.verdict, self.previous, channel, wheel.is_unhashed)


@dataclass(frozen=True)
class Plan:
    machine: Machine
    """As the plan leaves it."""
    wheels: tuple[PlannedWheel, ...] = ()
    """One for each package that the goal needs, installed or not."""
    removed: Mapping[str, str] = field(default_factory=dict)
    """The version of each installed package that goes."""
    skipped: tuple[str, ...] = ()
    """Packages that the manifest lists only for other platforms."""
    twins: tuple[Conflict, ...] = ()
    """The pairs of a new wheel and another package that have the same library file."""
    warnings: tuple[str, ...] = ()
    broken: tuple[Dependency, ...] = ()
    """The requirements of other installed packages that hold now, and would no longer."""
    overlays: Collection[tuple[str, str]] = ()
    """Each package that overwrites files of one which it requires, with that one."""
    refusal: "Refusal | None" = None
    """Why the goal cannot be met. The plan then has no wheels."""

    @property
    def changes(self) -> list[PlannedWheel]:
        return [wheel for wheel in self.wheels if wheel.action != "kept"]

    @property
    def versions(self) -> dict[str, Version]:
        """The version of each package that the plan writes."""
        return {wheel.name: wheel.candidate.facts.version for wheel in self.changes}

    @property
    def unresolved(self) -> tuple[str, ...]:
        """The files whose requirements are unknown, because their server gives no metadata."""
        facts = (wheel.candidate.facts for wheel in self.changes if wheel.action != "repaired")
        return tuple(wheel.file for wheel in facts if wheel.level == "name")

    def complete(self, *, offers_build: bool = False) -> "Plan":
        """Return the plan itself, or raise its refusal as an error."""
        if self.refusal:
            from cuwheel.resolve.wording.refusals import error_for

            raise error_for(self.refusal, offers_build=offers_build)
        return self

    def outcome(self, place: Path) -> Outcome:
        """The plan as the public API reports it, without the dependencies that merely stay."""
        steps = tuple(wheel.step for wheel in self.wheels if wheel.is_requested or wheel.action != "kept")
        return Outcome(place, steps, self.skipped, self.warnings, self.unresolved, self.removed)
