"""The wheels that a pipeline's environment should have."""

from dataclasses import dataclass

from cuwheel.machine.model import Machine
from cuwheel.resolve.plan import PlannedWheel


@dataclass(frozen=True)
class Resolution:
    machine: Machine
    """With the torch that it will have."""
    wheels: tuple[PlannedWheel, ...]
    """One with no verdict is not judged. What is installed and merely required may be left out."""
    skipped: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
