"""Remove packages that cuwheel installed: all of them, or none."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cuwheel.core.errors import InputError, IntegrityError, TransferError
from cuwheel.core.formatting import shell_command
from cuwheel.core.progress import Listener
from cuwheel.environment.claims import overwritten_by
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.model import Environment, refuse_if_managed
from cuwheel.environment.record import is_installed_by_cuwheel
from cuwheel.environment.requirements import find_dependencies
from cuwheel.environment.scheme import Scheme
from cuwheel.environment.work import WorkDirectories
from cuwheel.fetch.connection import Connection
from cuwheel.install.apply import Installer
from cuwheel.install.recovery import environment_errors, locked_environment
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.outcome import Outcome, PlanListener
from cuwheel.resolve.plan import InstallPlan, PlannedWheel
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.installed import repair_candidate
from cuwheel.variants.names import normalize_name


def uninstall(
    names: Sequence[str],
    interpreter: Interpreter,
    listener: Listener,
    on_plan: PlanListener | None,
    *,
    dry_run: bool,
    break_system_packages: bool,
) -> Outcome:
    _, removal = _plan(names, Environment(interpreter))
    if on_plan:
        on_plan(removal)
    if dry_run:
        return removal
    if not break_system_packages:
        refuse_if_managed(interpreter)
    with environment_errors(interpreter), WorkDirectories(Scheme.of(interpreter), listener) as work:
        work.new_path()  # The first takes the lock itself.
        with locked_environment(interpreter, listener) as journal:
            environment = Environment(interpreter)
            packages, removal = _plan(names, environment)
            restored = _restored(packages, environment, work, listener)
            plan = InstallPlan(restored, {}, (), (), (), (), None, tuple(removal.removed))
            warnings = Installer(environment, journal, work, None).apply(plan).warnings
    steps = tuple(wheel.step for wheel in restored)
    return replace(removal, steps=steps, warnings=(*removal.warnings, *warnings))


def _restored(
    leaving: list[Distribution], environment: Environment, work: WorkDirectories, listener: Listener
) -> tuple[PlannedWheel, ...]:
    """The wheels, as far as this machine has them, of the packages whose files `leaving` overwrote."""
    staying = (package for package in environment.own if package not in leaving)
    records = filter(None, (package.install_record for package in overwritten_by(leaving, staying)))
    wheels = list(filter(None, map(repair_candidate, records)))
    loader = WheelLoader(Connection(listener), offline=True, new_directory=work.new_path)
    with suppress(TransferError, IntegrityError):  # The installer then gives the command that restores them.
        loaded = loader.load(wheels, InstalledState(), binaries=False)
        return tuple(PlannedWheel(wheel, None, "repaired") for wheel in loaded)
    return ()


def _plan(given: Sequence[str], environment: Environment) -> tuple[list[Distribution], Outcome]:
    names = list(dict.fromkeys(map(normalize_name, given)))
    packages = [package for name in names for package in _ours(name, environment)]
    others = environment.visible.keys() - set(names)
    needs = find_dependencies(
        sorted(others), environment.visible, environment.interpreter.markers, lambda _: False
    )
    warnings = [f"{each.by} needs {each}." for each in needs if each.name in names]
    removed = {each.name: str(each.version) for each in packages}
    python = environment.interpreter.executable
    return packages, Outcome(python, (), warnings=tuple(dict.fromkeys(warnings)), removed=removed)


def _ours(name: str, environment: Environment) -> list[Distribution]:
    python, copies = environment.interpreter.executable, environment.copies_of(name)
    if ours := [each for each in copies if each.install_record or is_installed_by_cuwheel(each.directory)]:
        return ours
    if copies:
        command = shell_command("pip", "--python", python, "uninstall", name)
        raise InputError(
            f"{name} was installed by another tool, so cuwheel leaves it.", f"Remove it with: {command}"
        )
    command = shell_command("cuwheel", "list", "--python", python)
    raise InputError(f"{name} is not installed for {python}.", f"To see what cuwheel installed: {command}")
