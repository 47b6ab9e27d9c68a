"""Install what the user asks for."""

from collections.abc import Callable
from dataclasses import replace

from cuwheel.core.formatting import shell_command
from cuwheel.core.progress import Listener, Progress
from cuwheel.environment.conda import refuse_replacing_condas
from cuwheel.environment.editable import link_built_files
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
    planned = _attempt(request, interpreter, driver, options, listener, on_plan)
    if planned.refusal:
        from cuwheel.resolve.wording.refusals import error_for

        error = error_for(planned.refusal, offers_build=not request.builds.by_name)
        if options.dry_run:
            error.offers = tuple(
                offer._replace(question=None, without=("--dry-run",)) if "--build" in offer.flags else offer
                for offer in error.offers
            )
        raise error
    if not options.dry_run and any(wheel.candidate.project for wheel in planned.changes):
        link_built_files(Environment(interpreter).own)
    more = (
        interruption_warnings(interpreter) if options.dry_run else _uv_project_warnings(planned, interpreter)
    )
    return replace(planned, warnings=(*planned.warnings, *more)).outcome(interpreter.executable)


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
            for note in planned.build_notes:
                listener(Progress("note", note))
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
