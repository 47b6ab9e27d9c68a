"""Install, step by step."""

from collections.abc import Callable

from cuwheel.core.formatting import shell_command
from cuwheel.core.progress import Listener
from cuwheel.environment.conda import refuse_replacing_condas
from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.model import Environment, refuse_if_managed
from cuwheel.environment.scheme import Scheme
from cuwheel.environment.work import WorkDirectories
from cuwheel.install.journal import Journal
from cuwheel.install.recovery import environment_errors, interruption_warnings, locked_environment
from cuwheel.machine.described import described_driver
from cuwheel.machine.driver import Driver
from cuwheel.machine.read import read_environment, with_driver
from cuwheel.operations.options import InstallOptions, Selection
from cuwheel.operations.request import open_request
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.outcome import Outcome, PlanListener
from cuwheel.resolve.plan import InstallPlan
from cuwheel.resolve.request import Request
from cuwheel.resolve.resolver import resolve
from cuwheel.resolve.state import InstalledState


def install(
    selection: Selection,
    interpreter: Interpreter,
    driver: Callable[[], Driver],
    options: InstallOptions,
    listener: Listener,
    on_plan: PlanListener | None = None,
) -> Outcome:
    """Plan and download without the environment's lock. Then apply the plan under it, if it still holds."""
    python, offline = interpreter.executable, selection.offline
    driver = described_driver(options.machine) if options.machine else driver
    opening = open_request(
        selection, interpreter.markers, interpreter.prefix, listener, inspect=options.dry_run
    )
    with opening as (request, connection):
        if not (options.break_system_packages or options.dry_run):
            refuse_if_managed(interpreter)
        if on_plan:
            from cuwheel.operations.preview import preview

            target = _Target(interpreter, driver)
            state = InstalledState.of_environment(target.environment, reinstall=options.reinstall)
            if planned := preview(selection, request, target.machine, state, connection, python):
                on_plan(planned)
        if options.dry_run:
            plan = _Target(interpreter, driver).plan(request, selection, options)
            return plan.outcome(python, tuple(interruption_warnings(interpreter)))

        work = WorkDirectories(Scheme.of(interpreter), listener)
        loader = WheelLoader(
            connection, offline=offline, new_directory=work.new_path, link_mode=options.link_mode
        )
        with environment_errors(interpreter), work, Downloader(loader) as downloader:
            while True:
                target = _Target(interpreter, driver)
                plan = target.plan(request, selection, options, downloader)
                with locked_environment(interpreter, listener) as journal:
                    if target.environment.is_current():
                        return plan.outcome(python, target.apply(plan, journal, work, options))


class _Target:
    """An environment and its machine, as they are at one moment."""

    def __init__(self, interpreter: Interpreter, driver: Callable[[], Driver]) -> None:
        self.environment = Environment(interpreter)
        self.machine = with_driver(read_environment(self.environment), driver())

    def plan(
        self,
        request: Request,
        selection: Selection,
        options: InstallOptions,
        downloader: Downloader | None = None,
    ) -> InstallPlan:
        plan = resolve(
            request,
            self.machine,
            InstalledState.of_environment(self.environment, reinstall=options.reinstall),
            downloader=downloader,
            dependencies=selection.dependencies,
            force=selection.force,
        )
        plan.require_complete()
        if not options.break_system_packages:
            refuse_replacing_condas(self.environment, plan.versions)
        return plan

    def apply(
        self, plan: InstallPlan, journal: Journal, work: WorkDirectories, options: InstallOptions
    ) -> tuple[str, ...]:
        """Make the plan's changes, and return the warnings about them."""
        if not plan.changes:
            return ()
        # Imported late, so that an install with nothing to do does not load `installer`.
        from cuwheel.install.apply import Installer, compile_bytecode

        applied = Installer(self.environment, journal, work, self.machine.installed_torch).apply(plan)
        if options.bytecode:
            compile_bytecode(applied.files, self.environment)
        return (*applied.warnings, *_uv_project_warnings(plan, self.environment.interpreter))


def _uv_project_warnings(plan: InstallPlan, interpreter: Interpreter) -> list[str]:
    project = interpreter.prefix.with_name("pyproject.toml") if interpreter.is_venv else None
    if not (project and project.is_file() and project.with_name("uv.lock").is_file()):
        return []
    command = shell_command(
        "cuwheel", "export", "--format", "uv", "--python", interpreter.prefix, "--out", project
    )
    undone = f"This is a uv project, so `uv sync` or `uv run` may undo the install. To keep it: {command}"
    return [undone] if any(each.is_from_source for each in plan.changes) else []
