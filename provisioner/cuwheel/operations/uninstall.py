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
from cuwheel.environment.model import Environment
from cuwheel.environment.record import is_installed_by_cuwheel
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.installing.transaction import transaction
from cuwheel.machine.model import Machine
from cuwheel.operations.options import search_options
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.outcome import Outcome, PlanListener
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.planner import plan
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.sources.at_hand import recorded_candidate
from cuwheel.sources.files import FileSource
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
    names = list(dict.fromkeys(map(normalize_name, names)))
    with Session(listener, pip_settings(interpreter.prefix), search_options(offline=True)) as session:
        planned = _plan(names, Environment(interpreter), session, None)
        if on_plan:
            on_plan(planned.outcome(interpreter.executable))
        if not dry_run:
            with transaction(interpreter, session, break_system_packages=break_system_packages) as change:
                planned = change.run(lambda environment: _plan(names, environment, session, change.loader))
    return planned.outcome(interpreter.executable)


def _plan(
    names: Sequence[str], environment: Environment, session: Session, loader: WheelLoader | None
) -> Plan:
    """Packages whose files these overwrote are written again, if this machine has their wheels."""
    leaving = [package for name in names for package in _ours(name, environment)]
    staying = (package for package in environment.own if package not in leaving)
    records = filter(None, (package.install_record for package in overwritten_by(leaving, staying)))
    wheels = [wheel for wheel in map(recorded_candidate, records) if wheel and wheel.download.local_copy()]
    goal = Goal(requirements=(), dependencies=False, force=True, removals=names)
    state, source = State(Machine(), environment), FileSource(wheels)
    with suppress(TransferError, IntegrityError):  # The installer then gives the command that restores them.
        return plan(replace(goal, source=source, restore=source.names), state, session, loader)
    return plan(goal, state, session)


def _ours(name: str, environment: Environment) -> list[Distribution]:
    python, copies = environment.interpreter.executable, environment.copies_of(name)
    if ours := [
        package for package in copies if package.install_record or is_installed_by_cuwheel(package.directory)
    ]:
        return ours
    if copies:
        command = shell_command("pip", "--python", python, "uninstall", name)
        raise InputError(
            f"{name} was installed by another tool, so cuwheel leaves it.", f"Remove it with: {command}"
        )
    command = shell_command("cuwheel", "list", "--python", python)
    raise InputError(f"{name} is not installed for {python}.", f"To see what cuwheel installed: {command}")
