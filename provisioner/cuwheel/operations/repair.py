"""Plan the repair of an environment, and apply it in one transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cuwheel.core.errors import CuwheelError, UnchangeableError
from cuwheel.core.progress import Listener
from cuwheel.environment.extensions import Extension, find_extensions
from cuwheel.environment.requirements import torch_and_its_libraries
from cuwheel.fetch.locations import parse_location
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fit.remedies import TorchBuild
from cuwheel.fit.verdict import Problem
from cuwheel.installing.transaction import transaction
from cuwheel.operations.diagnosis import Diagnosis
from cuwheel.operations.doctor import Report
from cuwheel.operations.goals import constraints_of
from cuwheel.operations.imports import try_imports
from cuwheel.projects.flags import BuildFlags
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.repair import Repair
from cuwheel.resolve.repair_planner import Faults, RepairPlanner
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.sources.manifest import ManifestSource
from cuwheel.sources.options import SearchOptions


@dataclass(frozen=True)
class Repairer:
    diagnosis: Diagnosis
    search: SearchOptions
    torch: TorchBuild | None = None
    allow_network: bool = False
    """Let the builds of sources use the network."""

    def preview(self, listener: Listener) -> Repair:
        """The plan by names and metadata. No wheel is downloaded."""
        with self._session(listener) as session:
            return self._plan(session, None)

    @contextmanager
    def downloaded(
        self, listener: Listener, *, break_system_packages: bool
    ) -> Iterator[tuple[Repair, Callable[[], tuple[str, ...]]]]:
        """The plan by the wheels' binaries, and a function that applies it and returns further warnings."""
        environment = self.diagnosis.environment

        def apply() -> tuple[str, ...]:
            if not (applied := change.commit(environment, repair.plan)):
                message = "Another program changed the environment meanwhile. cuwheel changed nothing."
                raise UnchangeableError(message, "Run the command again.")
            return applied.warnings[len(repair.plan.warnings) :]

        with (
            self._session(listener) as session,
            transaction(
                environment.interpreter, session, break_system_packages=break_system_packages
            ) as change,
        ):
            repair = self._plan(session, change.loader)
            yield repair, apply

    def _session(self, listener: Listener) -> Session:
        return Session(listener, pip_settings(self.diagnosis.environment.interpreter.prefix), self.search)

    def _plan(self, session: Session, loader: WheelLoader | None) -> Repair:
        found = self.diagnosis
        state = State(found.machine, found.environment)
        goal = Goal(
            requirements=(),
            constraints=constraints_of(session, state.markers),
            flags=BuildFlags(network=self.allow_network),
        )
        faults = Faults(
            found.extensions,
            found.misfits,
            found.conflicts,
            found.damaged,
            bool(found.unmet_by_torch),
            found.hidden_torch,
            self._manifest_of,
        )
        return RepairPlanner(goal, faults, state, session, loader).plan(self.torch)

    def _manifest_of(self, extension: Extension) -> ManifestSource | None:
        """The directories above the installed wheel stand for a `--source` that the install may have had."""
        record = extension.package.install_record
        if record and record.manifest:
            with suppress(CuwheelError):
                wheel = parse_location(record.url or record.manifest)
                above = list(wheel.parents)[:2] if isinstance(wheel, Path) else []
                return ManifestSource.load(record.manifest, above, offline=self.search.policy.offline)
        return None


def import_changes(
    repair: Repair, before: Diagnosis, after: Report, timeout: float
) -> dict[str, Problem | None]:
    """Import torch, and what a repair has replaced or was meant to mend."""
    assert after.diagnosis
    if not repair.steps:
        return {}
    environment, markers = after.diagnosis.environment, before.environment.interpreter.markers
    changed = {step.name for step in repair.steps if step.action != "install" or step.name in after.choices}
    of_torch = torch_and_its_libraries(environment.visible, markers)
    names = (changed | set(before.misfits)) - repair.unrepaired.keys() - of_torch
    found = find_extensions(environment.interpreter, names).found if names else ()
    return try_imports(
        {extension.wheel.name: extension for extension in found},
        environment.interpreter.sys_path,
        after.machine,
        timeout,
    )
