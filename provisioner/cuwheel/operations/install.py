"""Install a manifest, step by step."""

from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.model import Environment, refuse_if_managed
from cuwheel.environment.scheme import Scheme
from cuwheel.environment.work import WorkDirectories
from cuwheel.install.journal import Journal
from cuwheel.install.recovery import environment_errors, interruption_warnings, locked_environment
from cuwheel.leases import lease
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_machine
from cuwheel.operations.options import InstallOptions, Selection
from cuwheel.outcome import Outcome
from cuwheel.progress import Listener
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.pip import PipResolver
from cuwheel.resolve.plan import InstallPlan
from cuwheel.resolve.resolver import Downloader, resolve
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.manifest import ManifestSource


def install(
    selection: Selection, interpreter: Interpreter, options: InstallOptions, listener: Listener
) -> Outcome:
    """Plan and download without the environment's lock. Then apply the plan under it, if it still holds."""
    source = ManifestSource.load(
        selection.manifest, selection.sources, offline=selection.offline, listener=listener
    )
    python = interpreter.executable
    if options.dry_run:
        plan = _plan(source, selection, options, Environment(interpreter), read_machine(interpreter), None)
        return plan.outcome(python, tuple(interruption_warnings(interpreter)))
    if not options.break_system_packages:
        refuse_if_managed(interpreter)

    with (
        lease("downloads"),
        environment_errors(interpreter),
        WorkDirectories(Scheme.of(interpreter), listener) as work,
    ):
        loader = WheelLoader(listener, offline=selection.offline, work=work)
        pip = PipResolver(listener, python, directories=source.directories, offline=selection.offline)
        while True:
            environment, machine = Environment(interpreter), read_machine(interpreter)
            plan = _plan(source, selection, options, environment, machine, Downloader(loader, pip))
            with locked_environment(interpreter, listener) as journal:
                if environment.is_current():
                    return _apply(plan, environment, machine, journal, work, options)


def _plan(
    source: ManifestSource,
    selection: Selection,
    options: InstallOptions,
    environment: Environment,
    machine: Machine,
    downloader: Downloader | None,
) -> InstallPlan:
    plan = resolve(
        source,
        machine,
        InstalledState.of_environment(environment, reinstall=options.reinstall),
        selection.names,
        downloader=downloader,
        dependencies=selection.dependencies,
        force=selection.force,
    )
    plan.require_complete()
    return plan


def _apply(
    plan: InstallPlan,
    environment: Environment,
    machine: Machine,
    journal: Journal,
    work: WorkDirectories,
    options: InstallOptions,
) -> Outcome:
    python = environment.interpreter.executable
    if not plan.changes:
        return plan.outcome(python)
    # Imported late, so that an install with nothing to do does not load `installer`.
    from cuwheel.install.apply import Installer, compile_bytecode

    applied = Installer(environment, journal, work, machine.installed_torch).apply(plan)
    if options.bytecode and applied.modules:
        compile_bytecode(applied.modules, python)
    return plan.outcome(python, applied.warnings)
