"""Install what the user asks for, and with --build first build what has no wheel that fits."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from cuwheel.core.formatting import shell_command
from cuwheel.core.progress import Listener, Progress
from cuwheel.environment.conda import refuse_replacing_condas
from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.model import Environment
from cuwheel.installing.recovery import interruption_warnings
from cuwheel.installing.transaction import transaction
from cuwheel.machine.described import described_driver
from cuwheel.machine.driver import Driver
from cuwheel.machine.read import read_environment, with_driver
from cuwheel.operations.goals import open_goal
from cuwheel.operations.options import InstallOptions, Request
from cuwheel.resolve.outcome import Outcome, PlanListener
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.planner import announce, plan
from cuwheel.resolve.state import State


def install(
    request: Request,
    interpreter: Interpreter,
    driver: Callable[[], Driver],
    options: InstallOptions,
    listener: Listener,
    on_plan: PlanListener | None,
) -> Outcome:
    driver = described_driver(options.machine) if options.machine else driver
    python, built = interpreter.executable, set[str]()
    with ExitStack() as building:
        # A wheel that was built may require another that has to be built.
        while (planned := _attempt(request, interpreter, driver, options, listener, on_plan)).refusal:
            from cuwheel.operations.building import build_for, built_wheels
            from cuwheel.resolve.refusal import NotFound
            from cuwheel.resolve.wording.refusals import error_for

            buildable = planned.refusal.buildable if isinstance(planned.refusal, NotFound) else []
            wanted = [requirement for requirement in buildable if options.build and requirement not in built]
            if options.dry_run or not wanted:
                error = error_for(planned.refusal, offers_build=not options.build)
                if options.dry_run:
                    error.offers = tuple(
                        offer._replace(question=None, without=("--dry-run",))
                        if "--build" in offer.flags
                        else offer
                        for offer in error.offers
                    )
                error.fix = f"Without --dry-run, {', '.join(wanted)} would be built." if wanted else error.fix
                raise error
            directory = request.search.built or building.enter_context(built_wheels(python))
            request = replace(request, search=replace(request.search, built=directory))
            listener(
                Progress("note", f"No published wheel of {', '.join(wanted)} fits. Building from source.")
            )
            listener(Progress("build", ", ".join(wanted)))
            build_for(
                wanted, python, options.machine and options.machine.absolute(), directory, options.build_flags
            )
            built.update(wanted)
    more = (
        interruption_warnings(interpreter) if options.dry_run else _uv_project_warnings(planned, interpreter)
    )
    return replace(planned, warnings=(*planned.warnings, *more)).outcome(python)


def _attempt(
    request: Request,
    interpreter: Interpreter,
    driver: Callable[[], Driver],
    options: InstallOptions,
    listener: Listener,
    on_plan: PlanListener | None,
) -> Plan:
    def state_of(environment: Environment) -> State:
        return State(with_driver(read_environment(environment), driver()), environment)

    with open_goal(request, interpreter.markers, interpreter.prefix, listener) as (goal, session):
        goal = replace(goal, reinstall=options.reinstall)
        if options.dry_run:
            planned = plan(goal, state_of(environment := Environment(interpreter)), session)
            if not options.break_system_packages:
                refuse_replacing_condas(environment, planned.versions)
            announce(planned, interpreter.executable, session, on_plan)
            return planned
        with transaction(
            interpreter,
            session,
            link_mode=options.link_mode,
            break_system_packages=options.break_system_packages,
            bytecode=options.bytecode,
        ) as change:
            if on_plan:
                preview = plan(goal, state_of(Environment(interpreter)), session)
                announce(preview, interpreter.executable, session, on_plan)
            return change.run(lambda environment: plan(goal, state_of(environment), session, change.loader))


def _uv_project_warnings(planned: Plan, interpreter: Interpreter) -> list[str]:
    project = interpreter.prefix.with_name("pyproject.toml") if interpreter.is_venv else None
    if not (project and project.is_file() and project.with_name("uv.lock").is_file()):
        return []
    command = shell_command(
        "cuwheel", "export", "--format", "uv", "--python", interpreter.prefix, "--out", project
    )
    undone = f"This is a uv project, so `uv sync` or `uv run` may undo the install. To keep it: {command}"
    return [undone] if any(wheel.verdict for wheel in planned.changes) else []
