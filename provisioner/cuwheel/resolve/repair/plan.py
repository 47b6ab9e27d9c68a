"""The plan that repairs an environment, as it is shown and applied."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from cuwheel.resolve.plan import InstallPlan, PlannedWheel

_VERBS = {"installed": "install", "replaced": "replace", "repaired": "restore"}


class RepairStep(NamedTuple):
    action: str
    name: str
    version: str
    previous: str | None = None
    channel: str | None = None


@dataclass(frozen=True)
class Repair:
    plan: InstallPlan
    removed: Mapping[str, str]
    """The version of each package that the plan removes."""
    unrepaired: Mapping[str, str]
    """For each package that stays broken, why."""
    torch: str | None
    """The version that the environment has afterwards."""
    is_applied: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.steps or self.plan.unresolved)

    @property
    def steps(self) -> list[RepairStep]:
        removals = [RepairStep("remove", name, version) for name, version in self.removed.items()]
        return [*map(_step, self.plan.changes), *removals]

    def departs_from(self, shown: "Repair") -> bool:
        """Whether it does more than what was `shown` and the new dependencies of that."""
        more = [each for each in self.steps if each not in shown.steps and each.action != "install"]
        return bool(more or self.unrepaired.keys() - shown.unrepaired.keys())

    def as_json(self) -> dict[str, Any]:
        return {
            "steps": [each._asdict() for each in self.steps],
            "unresolved": list(self.plan.unresolved),
            "unrepaired": dict(self.unrepaired),
            "warnings": list(self.plan.warnings),
            "applied": self.is_applied and not self.is_empty,
        }


def _step(wheel: PlannedWheel) -> RepairStep:
    step = wheel.step
    return RepairStep(
        _VERBS[step.action], step.wheel.name, str(step.wheel.version), step.previous, step.channel
    )
