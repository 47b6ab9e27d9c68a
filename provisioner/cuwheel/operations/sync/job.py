"""What one sync was asked for, and what it found at its start."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cuwheel.core.errors import InputError, MisfitError
from cuwheel.core.progress import Listener
from cuwheel.environment.interpreter import Interpreter
from cuwheel.machine.driver import Driver
from cuwheel.machine.model import Machine
from cuwheel.machine.read import bare_machine, with_driver
from cuwheel.machine.torch import read_torch
from cuwheel.manifest.model import Lock, specifier_of
from cuwheel.operations.options import SyncOptions
from cuwheel.operations.sync.record import SyncRecord
from cuwheel.resolve.locks import is_for, misfit
from cuwheel.resolve.outcome import PlanListener
from cuwheel.sources.manifest import ManifestSource


@dataclass(frozen=True)
class Job:
    directory: Path
    source: ManifestSource
    record: SyncRecord
    present: Interpreter | None
    """The environment's, if there is one that works."""
    asked: Interpreter | None
    """The one that the user named."""
    driver: Driver
    options: SyncOptions
    listener: Listener
    on_plan: PlanListener | None

    @cached_property
    def inputs(self) -> str:
        return self.source.inputs

    @property
    def earlier(self) -> list[Lock]:
        """The states that this very manifest has led to here, newest first."""
        return [
            lock
            for lock in self.record.history
            if lock.inputs == self.inputs and not self.options.search.policy.upgrade
        ]

    def machine_of(self, interpreter: Interpreter) -> Machine:
        return with_driver(bare_machine(interpreter), self.driver)

    def remembered(self, machine: Machine, environment: Interpreter | None) -> Lock | None:
        """The newest earlier state that will still run. The GPU or the driver may have changed since."""
        locks = (
            lock for lock in self.earlier if is_for(lock, machine) and _can_have_torch(lock, environment)
        )
        return next((lock for lock in locks if not misfit(lock, self.source, machine)), None)


def _can_have_torch(lock: Lock, environment: Interpreter | None) -> bool:
    """Whether a lock's torch can be had: as one of its wheels, or because it is still installed."""
    if not lock.torch or any(entry.wheel.name == "torch" for entry in lock.wheels):
        return True
    try:
        torch = environment and read_torch(environment)
    except InputError:
        return False
    return bool(torch and torch.version == lock.torch)


def is_allowed(interpreter: Interpreter, source: ManifestSource) -> bool:
    version = interpreter.markers["python_full_version"].rstrip("+")
    return specifier_of(source.manifest.python).contains(version, prereleases=True)


def require_allowed(interpreter: Interpreter, source: ManifestSource) -> None:
    if not is_allowed(interpreter, source):
        raise MisfitError(
            f"{source.title} needs Python {source.manifest.python}, and {interpreter.executable} is "
            f"{interpreter.markers['python_full_version']}.",
            "Give --env a new directory and leave --python out. sync then finds or fetches a Python.",
        ).about("python", "python-tag")
