"""What `doctor` finds: a machine, its own faults, a choice for each distribution, and a plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.model import Environment
from cuwheel.fit.choose import Choice
from cuwheel.fit.device_rules import broken_driver, torch_problems
from cuwheel.fit.remedies import Fix, is_torch_for_one, text
from cuwheel.fit.verdict import Problem, Verdict
from cuwheel.installing.recovery import interruption_warnings
from cuwheel.machine.described import described_driver, described_machine
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_environment, with_driver
from cuwheel.machine.schema import dump_machine
from cuwheel.operations.diagnosis import Diagnosis

if TYPE_CHECKING:
    from cuwheel.resolve.repair import Repair


@dataclass(frozen=True)
class Report:
    machine: Machine
    choices: Mapping[str, Choice]
    skipped: tuple[str, ...] = ()
    """Distributions that a manifest lists only for other platforms."""
    unbuilt: tuple[str, ...] = ()
    """Recipes that a manifest needs and has no wheel of."""
    unpublished: tuple[str, ...] = ()
    """A manifest's chosen wheels that none of its sources has."""
    warnings: tuple[str, ...] = ()
    from_manifest: bool = False
    diagnosis: Diagnosis | None = None
    """Only a report on what is installed has this and the rest."""
    imports: Mapping[str, Problem | None] = field(default_factory=dict)
    repair: "Repair | None" = None

    @property
    def machine_problems(self) -> list[Problem]:
        """The problems that no choice of extension would fix."""
        broken = self.machine.driver_problem
        problems = [
            *([broken_driver(broken)] if broken else []),
            *torch_problems(self.machine),
            *(self.diagnosis.problems if self.diagnosis else []),
            *(problem for name, problem in self.imports.items() if problem and name not in self.choices),
        ]
        is_beyond_repair = self.repair and ("torch" in self.repair.unrepaired or not self.repair.is_pending)
        return list(map(_without_doctor_fix, problems)) if is_beyond_repair else problems

    @property
    def unreadable(self) -> list[str]:
        return list(self.diagnosis.unreadable.values()) if self.diagnosis else []

    @property
    def fits(self) -> bool:
        if (self.diagnosis or not self.choices) and any(problem.refuses for problem in self.machine_problems):
            return False
        if not self.choices:
            return not (self.skipped or self.unbuilt)
        return not self.unbuilt and all(choice.best for choice in self.choices.values())

    @property
    def needs_plan(self) -> bool:
        """A machine that is described with another Python or torch than the environment's gets none."""
        if not (self.diagnosis and self.machine.loader):
            return False
        return not self.fits or bool(self.diagnosis.conflicts or self.diagnosis.damaged)

    def with_imports(self, imports: Mapping[str, Problem | None]) -> "Report":
        choices = {
            name: Choice((choice.ranked[0].adding([problem]),)) if (problem := imports.get(name)) else choice
            for name, choice in self.choices.items()
        }
        return replace(self, choices=choices, imports=imports)

    def with_repair(self, repair: "Repair") -> "Report":
        """Where the plan has a package, it takes the place of that package's own advice."""
        choices = {
            name: Choice((self._advised(choice.ranked[0], repair),)) for name, choice in self.choices.items()
        }
        return replace(self, choices=choices, repair=repair)

    def _advised(self, verdict: Verdict, repair: "Repair") -> Verdict:
        assert self.diagnosis
        name = verdict.wheel.name
        is_planned = repair.is_pending and not (
            name in repair.unrepaired or self.diagnosis.verdicts[name].fits
        )

        def advised(problem: Problem) -> Problem:
            if is_planned:
                return replace(problem, remedies=(Fix(text("planned"), self.machine),))
            if len(self.choices) > 1:
                problem = replace(problem, remedies=tuple(filterfalse(is_torch_for_one, problem.remedies)))
            return _without_doctor_fix(problem) if {name, "torch"} & repair.unrepaired.keys() else problem

        warnings = (
            verdict.warnings if repair.is_pending else tuple(map(_without_doctor_fix, verdict.warnings))
        )
        return replace(verdict, problems=tuple(map(advised, verdict.problems)), warnings=warnings)

    def as_json(self) -> dict[str, Any]:
        return {
            "machine": dump_machine(self.machine),
            "machine_problems": [problem.as_json() for problem in self.machine_problems],
            "wheels": [
                verdict.as_json() | {"chosen": verdict is choice.best}
                for choice in self.choices.values()
                for verdict in choice.ranked
            ],
            "skipped": list(self.skipped),
            "unbuilt": list(self.unbuilt),
            "unreadable": self.unreadable,
            "unpublished": list(self.unpublished),
            "warnings": list(self.warnings),
            "imports": {name: not (problem and problem.refuses) for name, problem in self.imports.items()},
            "plan": self.repair.as_json() if self.repair else None,
        }


def _without_doctor_fix(problem: Problem) -> Problem:
    """Drop the advice to run `doctor --fix` from a problem that the repair plan leaves broken."""
    remedies = tuple(remedy for remedy in problem.remedies if not isinstance(remedy, Fix))
    return replace(problem, remedies=remedies or (text("beyond-repair"),))


def report_on_environment(
    interpreter: Interpreter, machine_file: Path | None, source_flags: tuple[str, ...] = (), *, is_used: bool
) -> Report:
    """Judge the packages that an interpreter has installed.

    With `is_used` they are about to be run or changed, so a machine file gives only the GPUs and driver.
    """
    environment = Environment(interpreter)
    if machine_file and is_used:
        machine = with_driver(read_environment(environment), described_driver(machine_file)())
    else:
        machine = described_machine(interpreter, machine_file)
    diagnosis = Diagnosis.of(environment, replace(machine, source_flags=source_flags))
    choices = {name: Choice((verdict,)) for name, verdict in diagnosis.verdicts.items()}
    return Report(
        diagnosis.machine, choices, warnings=tuple(interruption_warnings(interpreter)), diagnosis=diagnosis
    )
