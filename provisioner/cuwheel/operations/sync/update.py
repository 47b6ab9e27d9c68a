"""Change an environment: choose without downloading, say the plan, then download, judge and swap."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from cuwheel.core.cache import cache_dir
from cuwheel.core.cancellation import checkpoint
from cuwheel.core.errors import InputError, TransferError, UnchangeableError
from cuwheel.core.formatting import counted, size_text
from cuwheel.core.progress import Progress
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.environment.kept import KEPT
from cuwheel.environment.model import Environment, refuse_if_managed
from cuwheel.environment.scheme import Scheme
from cuwheel.environment.work import WorkDirectories
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fetch.store import Store
from cuwheel.install.apply import Installer
from cuwheel.install.journal import Journal
from cuwheel.install.recovery import environment_errors, locked_environment
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_environment, with_driver
from cuwheel.manifest.model import specifier_of
from cuwheel.operations.request import pipeline_request
from cuwheel.operations.sync import uv
from cuwheel.operations.sync.changes import Changes, Target
from cuwheel.operations.sync.directory import new_environment, python_in
from cuwheel.operations.sync.job import Job
from cuwheel.operations.sync.leftovers import packages_in, users_packages
from cuwheel.operations.sync.python import PythonChooser
from cuwheel.operations.sync.record import write_sync_record
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.origins import Origins
from cuwheel.resolve.outcome import Outcome
from cuwheel.resolve.pipeline.builds import TorchOptions
from cuwheel.resolve.pipeline.entries import inspect_entries
from cuwheel.resolve.pipeline.locks import choose_lock, entry_of, lock_of, resolution_of
from cuwheel.resolve.pipeline.resolution import Resolution
from cuwheel.resolve.pipeline.search import PipelineResolver
from cuwheel.sources.locate import download_sizes
from cuwheel.variants.markers import marker_environment


def update(job: Job) -> Outcome:
    with Connection(job.listener, pip_settings(job.directory)) as connection:
        python, machine = _choose_python(job, connection)
        return _Update(job, python, machine, connection).run()


def _choose_python(job: Job, connection: Connection) -> tuple[Interpreter | None, Machine]:
    """There is no interpreter where one has to be fetched."""
    present, chosen = job.present, job.asked
    if present and (not job.record.created or (chosen and chosen.python == present.python)):
        chosen = present
    if chosen:
        return chosen, job.machine_of(chosen)
    chooser = PythonChooser(
        job.source, job.machine_of(present or read_interpreter()), connection, offline=job.options.offline
    )
    found = chooser.choose(present, next((each.python for each in job.earlier), None))
    return (None, chooser.machine_with(found)) if isinstance(found, str) else (found, job.machine_of(found))


class _Update:
    def __init__(
        self, job: Job, python: Interpreter | None, machine: Machine, connection: Connection
    ) -> None:
        self._job = job
        self._python = python
        self._machine = machine
        """With no packages."""
        self._connection = connection
        self._markers = (
            python.markers if python else marker_environment(machine.python, str(machine.platform))
        )
        self._environment = Environment(python) if python and python is job.present else None
        self._place = python.executable if python and self._environment else python_in(job.directory)

    def run(self) -> Outcome:
        job = self._job
        if job.present and not (job.record.created or job.options.dry_run):
            refuse_if_managed(job.present)
        resolution = self._choose()
        planned = self._announce(Changes(self._target(self._environment), resolution))
        if job.options.dry_run:
            return planned
        if self._environment:
            return self._apply(self._environment.interpreter, resolution)
        with new_environment(job.directory, self._python or self._fetch_python()) as new:
            self._job = replace(job, record=replace(job.record, venv_files=new.venv_files))
            outcome = self._apply(new.interpreter, resolution)
        return replace(outcome, warnings=(*outcome.warnings, *new.warnings))

    def _choose(self) -> Resolution:
        job = self._job
        lock = job.remembered(self._machine, job.present if self._environment else None)
        if not lock and job.source.manifest.locks:
            lock = choose_lock(job.source, self._machine)
        return resolution_of(lock, job.source, self._machine) if lock else self._resolver.resolve()

    @cached_property
    def _resolver(self) -> PipelineResolver:
        job, options = self._job, self._job.options
        inspect_entries(job.source, self._machine, self._connection, offline=options.offline)
        request = pipeline_request(
            job.source, self._markers, options.search, self._connection, offline=options.offline
        )
        former = self._environment.own if self._environment else packages_in(job.directory)
        torch = TorchOptions(job.source, self._present_machine(), upgrade=options.upgrade)
        return PipelineResolver(
            request,
            torch,
            self._markers,
            self._connection,
            self._environment,
            job.record.created,
            options.upgrade,
            options.offline,
            Origins(
                {package.name: package for package in former}, self._environment, job.record.has_installed
            ),
        )

    def _present_machine(self) -> Machine:
        """A torch that is damaged counts as none."""
        if self._environment and not (self._job.record.created and self._job.options.upgrade):
            with suppress(InputError):
                return with_driver(read_environment(self._environment), self._job.driver)
        return self._machine

    def _announce(self, changes: Changes) -> Outcome:
        job, wheels = self._job, [each.candidate for each in changes.plan.changes]
        sizes = download_sizes(wheels, self._connection, offline=job.options.offline)
        planned = replace(changes.outcome(self._place), downloads=sizes)
        if job.on_plan:
            job.on_plan(planned)
        notes = []
        if job.record.history and not self._environment:
            notes.append(self._remaking_note(str(planned.python)))
        for step in (each for each in planned.steps if each.wheel.name == "torch" and each.action != "kept"):
            instead = f", in place of {step.previous}" if step.previous else ""
            notes.append(f"The environment gets torch {planned.torch}{instead}.")
        if sizes:
            least = "at least " if None in sizes.values() else ""
            notes.append(
                f"To download: {counted(len(sizes), 'wheel')}, {least}{size_text(planned.total_bytes)}."
            )
        for note in notes:
            job.listener(Progress("note", note))
        return planned

    def _remaking_note(self, python: str) -> str:
        job = self._job
        cause = "" if job.present else "Its Python is gone. "
        names = ", ".join(package.name for package in users_packages(job.directory, job.record))
        yours = f"Your own files and packages ({names})" if names else "Your own files"
        return (
            f"{cause}The environment is made anew for Python {python}, with only the pipeline in it. "
            f"{yours} are set aside in {job.directory / KEPT}."
        )

    def _fetch_python(self) -> Interpreter:
        job, minor = self._job, str(self._machine.python)
        if job.options.offline:
            message = f"{job.source.title} needs Python {minor}, which is not installed."
            raise TransferError(message, "Run it once without --offline, or name one with --python.").about(
                "python"
            )
        return uv.fetch_python(minor, str(specifier_of(job.source.manifest.python)), self._connection)

    def _apply(self, interpreter: Interpreter, resolution: Resolution) -> Outcome:
        """As in an install, the environment's lock is held only for the swap."""
        listener, offline = self._job.listener, self._job.options.offline
        work = WorkDirectories(Scheme.of(interpreter), listener)
        loader = WheelLoader(
            self._connection,
            offline=offline,
            new_directory=work.new_path,
            link_mode=self._job.options.link_mode,
        )
        with environment_errors(interpreter), work, Downloader(loader) as downloader:
            work.new_path()  # The first takes the lock itself.
            while True:
                environment = Environment(interpreter)
                changes = self._checked(Changes(self._target(environment), resolution), downloader)
                listener(Progress("install", ""))
                _keep_for_a_rollback(changes)
                checkpoint()
                with locked_environment(interpreter, listener) as journal:
                    if environment.is_current():
                        return self._swap(changes, journal, work)

    def _checked(self, changes: Changes, downloader: Downloader) -> Changes:
        """Where the wheels are not as their sources said, resolve again by them, with that torch."""
        driver, is_locked = self._job.driver, bool(self._job.source.manifest.locks)
        changes = changes.loaded(downloader).judged(driver)
        refusal = changes.refusal()
        if (changes.unmet or (refusal and refusal.package != "torch")) and not is_locked:
            torch = next((e.candidate for e in changes.plan.changes if e.candidate.name == "torch"), None)
            resolution = self._resolver.beside(changes.with_torch_alone(driver), torch, downloader)
            changes = Changes(changes.target, resolution).loaded(downloader).judged(driver)
            refusal = changes.refusal()
        if refusal:
            raise refusal
        return changes

    def _swap(self, changes: Changes, journal: Journal, work: WorkDirectories) -> Outcome:
        """The record is written first, so that it has every wheel that a kill may leave installed."""
        job, plan, environment = self._job, changes.plan, changes.target.environment
        assert environment
        entries = (entry_of(each) for each in plan.wheels if not each.candidate.is_installed)
        place = job.directory if self._environment else environment.interpreter.prefix
        outcome = changes.outcome(self._place)
        warnings = [f"{each.by} needs {each}, which is not installed." for each in changes.unmet]
        write_sync_record(place, job.record.with_lock(lock_of(changes.machine, entries, job.inputs)))
        try:
            if outcome.changed:
                warnings += Installer(environment, journal, work, outcome.torch).apply(plan).warnings
        except BaseException:
            with suppress(OSError):
                write_sync_record(place, job.record)
            raise
        return replace(outcome, warnings=(*outcome.warnings, *warnings))

    def _target(self, environment: Environment | None) -> Target:
        markers = environment.interpreter.markers if environment else self._markers
        return Target(environment, markers, self._job.source, self._job.record)


def _keep_for_a_rollback(changes: Changes) -> None:
    """A wheel in a directory is used where it lies, and an application's next release may delete it."""
    for wheel in (each.candidate for each in changes.plan.changes):
        if wheel.file and not wheel.file.is_relative_to(cache_dir()):
            with suppress(UnchangeableError):
                Store.pinned().copy_in(wheel.file, wheel.sha256, wheel.download.name)
