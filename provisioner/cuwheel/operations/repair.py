"""Plan the repair of an environment, and apply it in one transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cuwheel.core.errors import CuwheelError, UnchangeableError
from cuwheel.core.progress import Listener
from cuwheel.environment.conda import refuse_replacing_condas
from cuwheel.environment.extensions import Extension
from cuwheel.environment.model import refuse_if_managed
from cuwheel.environment.work import WorkDirectories
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.locations import parse_location
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fit.torch_builds import TorchBuild
from cuwheel.install.recovery import environment_errors, locked_environment
from cuwheel.operations.diagnosis import Diagnosis
from cuwheel.operations.options import SearchOptions
from cuwheel.operations.request import configured_constraints, finder_factory, without_wheels
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.repair.draft import Draft, Faults, Sources
from cuwheel.resolve.repair.plan import Repair
from cuwheel.resolve.repair.steps import plan_repair
from cuwheel.sources.manifest import ManifestSource


@dataclass(frozen=True)
class Repairer:
    diagnosis: Diagnosis
    search: SearchOptions
    offline: bool
    torch: TorchBuild | None = None

    def preview(self, listener: Listener) -> Repair:
        """The plan by names and metadata. No wheel is downloaded."""
        with self._connect(listener) as connection:
            return self._plan(connection, None)

    @contextmanager
    def downloaded(
        self, listener: Listener, *, break_system_packages: bool
    ) -> Iterator[tuple[Repair, Callable[[], tuple[str, ...]]]]:
        """The plan by the wheels' binaries, and a function that applies it and returns warnings."""
        environment = self.diagnosis.environment
        interpreter = environment.interpreter
        if not break_system_packages:
            refuse_if_managed(interpreter)
        work = WorkDirectories(environment.scheme, listener)

        def apply() -> tuple[str, ...]:
            from cuwheel.install.apply import Installer

            work.new_path()  # The first takes the lock itself.
            with locked_environment(interpreter, listener) as journal:
                if not environment.is_current():
                    message = "Another program changed the environment meanwhile. cuwheel changed nothing."
                    raise UnchangeableError(message, "Run the command again.")
                return Installer(environment, journal, work, repair.torch).apply(repair.plan).warnings

        connection = self._connect(listener)
        loader = WheelLoader(connection, offline=self.offline, new_directory=work.new_path)
        with environment_errors(interpreter), connection, work, Downloader(loader) as downloader:
            repair = self._plan(connection, downloader)
            if not break_system_packages:
                refuse_replacing_condas(environment, repair.plan.versions)
            yield repair, apply

    def _connect(self, listener: Listener) -> Connection:
        return Connection(listener, pip_settings(self.diagnosis.environment.interpreter.prefix))

    def _plan(self, connection: Connection, downloader: Downloader | None) -> Repair:
        diagnosis, markers = self.diagnosis, self.diagnosis.environment.interpreter.markers
        make_finder = finder_factory(self.search, connection, offline=self.offline)
        constraints = configured_constraints(connection.settings, markers, offline=self.offline)
        sources = Sources(make_finder, self._manifest_of, without_wheels(constraints))
        faults = Faults(diagnosis.extensions, diagnosis.misfits, diagnosis.conflicts, diagnosis.damaged)
        draft = Draft(diagnosis.environment, diagnosis.machine, faults, sources, downloader)
        return plan_repair(draft, self.torch)

    def _manifest_of(self, extension: Extension) -> ManifestSource | None:
        """The directories above the installed wheel stand for a `--source` that the install may have had."""
        record = extension.package.install_record
        if record and record.manifest:
            with suppress(CuwheelError):
                wheel = parse_location(record.url or record.manifest)
                above = list(wheel.parents)[:2] if isinstance(wheel, Path) else []
                return ManifestSource.load(record.manifest, above, offline=self.offline)
        return None
