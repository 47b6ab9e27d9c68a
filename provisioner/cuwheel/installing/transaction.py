"""The one way to change an environment: download and plan without its lock, then lock, compare and swap."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace

from cuwheel.core.cancellation import checkpoint
from cuwheel.core.files import LinkMode
from cuwheel.environment.conda import refuse_replacing_condas
from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.model import Environment, refuse_if_managed
from cuwheel.environment.scheme import Scheme
from cuwheel.environment.work import WorkDirectories
from cuwheel.installing.builds import Builds
from cuwheel.installing.recovery import environment_errors, locked_environment
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.session import Session


@dataclass(frozen=True)
class Transaction:
    interpreter: Interpreter
    loader: WheelLoader
    """The loader unpacks wheels beside the environment, from where a rename brings them in."""
    work: WorkDirectories
    break_system_packages: bool
    bytecode: bool

    def run(
        self,
        plan_for: Callable[[Environment], Plan],
        around_swap: Callable[[Plan], AbstractContextManager[object]] = nullcontext,
    ) -> Plan:
        """Make a plan and apply it. If another program changed the environment meanwhile, plan again.

        Return the plan with the warnings of the swap. A plan with a refusal is returned unapplied.
        """
        while True:
            environment = Environment(self.interpreter)
            plan = plan_for(environment)
            if plan.refusal:
                return plan
            if applied := self.commit(environment, plan, around_swap):
                return applied

    def commit(
        self,
        environment: Environment,
        plan: Plan,
        around_swap: Callable[[Plan], AbstractContextManager[object]] = nullcontext,
    ) -> Plan | None:
        """Apply a plan under the lock. Return None if the environment is no longer the one that it is for."""
        if not self.break_system_packages:
            refuse_replacing_condas(environment, plan.versions)
        if plan.removed:
            self.work.new_path()  # The first takes the lock itself.
        checkpoint()
        with locked_environment(self.interpreter, self.loader.listener) as journal:
            if not environment.is_current():
                return None
            with around_swap(plan):
                if not (plan.changes or plan.removed):
                    return plan
                # Imported late, so that an install with nothing to do does not load `installer`.
                from cuwheel.installing.apply import Installer, compile_bytecode

                applied = Installer(environment, journal, self.work, plan.machine.installed_torch).apply(plan)
            if self.bytecode:
                compile_bytecode(applied.files, environment)
        return replace(plan, warnings=(*plan.warnings, *applied.warnings))


@contextmanager
def transaction(
    interpreter: Interpreter,
    session: Session,
    *,
    link_mode: LinkMode | None = None,
    break_system_packages: bool = False,
    bytecode: bool = False,
) -> Iterator[Transaction]:
    """Leaving the block deletes what was unpacked and not installed."""
    if not break_system_packages:
        refuse_if_managed(interpreter)
    work = WorkDirectories(Scheme.of(interpreter), session.listener)
    loader = WheelLoader(session, work.new_path, link_mode, builder=Builds(interpreter, session))
    with environment_errors(interpreter), work, loader:
        yield Transaction(interpreter, loader, work, break_system_packages, bytecode)
