"""A planned repair of an environment: its steps, and what stays broken."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from cuwheel.resolve.plan import Plan

_VERBS = {"installed": "install", "replaced": "replace", "repaired": "restore"}


class RepairStep(NamedTuple):
    action: str
    name: str
    version: str
    previous: str | None = None
    channel: str | None = None


@dataclass(frozen=True)
class Repair:
    plan: Plan
    unrepaired: Mapping[str, str]
    """For each package that stays broken, why."""
    is_applied: bool = False

    @property
    def steps(self) -> list[RepairStep]:
        """torch comes first, as the cause of the rest."""
        changes = sorted(
            (wheel.step for wheel in self.plan.changes), key=lambda step: step.wheel.name != "torch"
        )
        steps = [
            RepairStep("rebuild", step.wheel.name, step.wheel.version.public, None, step.source)
            if step.source and step.action != "installed"
            else RepairStep(
                _VERBS[step.action], step.wheel.name, str(step.wheel.version), step.previous, step.channel
            )
            for step in changes
        ]
        return [*steps, *(RepairStep("remove", name, version) for name, version in self.plan.removed.items())]

    @property
    def is_pending(self) -> bool:
        return bool(self.steps) and not self.is_applied

    def departs_from(self, shown: "Repair") -> bool:
        """Whether this repair does more than the one `shown`, apart from installing new dependencies."""
        more = [step for step in self.steps if step not in shown.steps and step.action != "install"]
        return bool(more or self.unrepaired.keys() - shown.unrepaired.keys())

    def as_json(self) -> dict[str, Any]:
        return {
            "steps": [step._asdict() for step in self.steps],
            "unresolved": list(self.plan.unresolved),
            "unrepaired": dict(self.unrepaired),
            "warnings": list(self.plan.warnings),
            "applied": self.is_applied and bool(self.steps),
        }
