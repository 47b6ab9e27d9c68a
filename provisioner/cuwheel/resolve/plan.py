"""The wheels that meet a goal. The commands apply a plan, copy its wheels or print it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from cuwheel.core.formatting import duration_text, join_names
from cuwheel.environment.claims import LibraryConflict
from cuwheel.environment.requirements import Dependency
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.resolve.outcome import Action, Outcome, Step
from cuwheel.sources.candidate import Candidate

if TYPE_CHECKING:
    from cuwheel.projects.reference import Reference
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
        source = str(wheel.project) if wheel.project else None
        return Step(wheel.facts, self.action, self.verdict, self.previous, channel, wheel.is_unhashed, source)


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
    twins: tuple[LibraryConflict, ...] = ()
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
    def projects(self) -> list["Reference"]:
        """The sources of the wheels that are or were built here."""
        return [wheel.candidate.project for wheel in self.wheels if wheel.candidate.project]

    @property
    def versions(self) -> dict[str, Version]:
        """The version of each package that the plan writes."""
        return {wheel.name: wheel.candidate.facts.version for wheel in self.changes}

    @property
    def unresolved(self) -> tuple[str, ...]:
        """The sources, and the wheels whose server gives no metadata, whose requirements are unknown."""
        wheels = (wheel.candidate for wheel in self.changes if wheel.action != "repaired")
        return tuple(
            str(wheel.project or wheel.facts.file) for wheel in wheels if wheel.facts.level == "name"
        )

    @property
    def build_notes(self) -> list[str]:
        """Say what the builder will compile, and roughly how long that takes."""
        checkouts = (wheel.candidate.checkout for wheel in self.changes if wheel.candidate.is_unbuilt)
        compiled = {
            found.description.name: found.needs for found in checkouts if found and found.needs.builder
        }
        if not compiled:
            return []
        from cuwheel.machine.resources import usable_cores

        cores = usable_cores()
        seconds = sum(
            (needs.cpu_seconds or 0) / min(cores, needs.units or cores) for needs in compiled.values()
        )
        bound = "about" if all(needs.cpu_seconds for needs in compiled.values()) else "at least"
        time = f" ({bound} {duration_text(seconds)}, unless cached)" if seconds else ""
        return [f"To compile: {join_names(list(compiled))}{time}."]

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
