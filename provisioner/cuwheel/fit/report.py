"""What `doctor` finds: a machine, its own faults, and a choice for each distribution."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from cuwheel.fit.choose import Choice, choose
from cuwheel.fit.device_rules import broken_driver, torch_problems
from cuwheel.fit.judge import fit
from cuwheel.fit.verdict import Problem, Verdict
from cuwheel.machine.extensions import Extension, Extensions
from cuwheel.machine.model import Machine
from cuwheel.machine.written import dump_machine
from cuwheel.wheel.facts import WheelFacts

if TYPE_CHECKING:
    from cuwheel.pins.manifest import Entry, Manifest


@dataclass(frozen=True)
class Report:
    machine: Machine
    choices: dict[str, Choice]
    skipped: tuple[str, ...] = ()
    """Distributions that a manifest lists only for other platforms."""
    unbuilt: tuple[str, ...] = ()
    """Recipes that a manifest needs and has no wheel of."""
    unreadable: tuple[str, ...] = ()
    unpublished: tuple[str, ...] = ()
    """A manifest's chosen wheels that none of its sources has."""
    warnings: tuple[str, ...] = ()

    @property
    def machine_problems(self) -> list[Problem]:
        """Those that no choice of extension would mend."""
        broken = self.machine.driver_problem
        return [*([broken_driver(broken)] if broken else []), *torch_problems(self.machine)]

    @property
    def fits(self) -> bool:
        if not self.choices:
            return not (self.skipped or self.unbuilt or any(each.refuses for each in self.machine_problems))
        return not self.unbuilt and all(choice.best for choice in self.choices.values())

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
            "unreadable": list(self.unreadable),
            "unpublished": list(self.unpublished),
            "warnings": list(self.warnings),
        }


def report_on_wheels(wheels: Iterable[WheelFacts], machine: Machine) -> Report:
    """Wheels of one distribution count as its variants."""
    variants = defaultdict(list)
    for wheel in wheels:
        variants[wheel.name].append(wheel)
    return Report(machine, {name: choose(each, machine) for name, each in variants.items()})


def report_on_manifest(
    manifest: "Manifest", machine: Machine, has_source: Callable[["Entry"], bool]
) -> Report:
    choices = report_on_wheels((entry.wheel for entry in manifest.wheels), machine).choices
    kept = {name: choice for name, choice in choices.items() if not choice.other_platforms_only}
    wanted = {target.recipe for target in manifest.unbuilt if machine.platform in (None, target.platform)}
    unbuilt = wanted - {name for name, choice in kept.items() if choice.best}
    skipped = {*choices, *(target.recipe for target in manifest.unbuilt)} - {*kept, *wanted}
    chosen = {choice.best.wheel.sha256 for choice in kept.values() if choice.best}
    lacking = (
        entry.wheel.file for entry in manifest.wheels if entry.sha256 in chosen and not has_source(entry)
    )
    return Report(machine, kept, tuple(sorted(skipped)), tuple(sorted(unbuilt)), unpublished=tuple(lacking))


def report_on_installed(extensions: Extensions, machine: Machine) -> Report:
    choices = {each.wheel.name: Choice((_judge_installed(each, machine),)) for each in extensions.found}
    return Report(machine, choices, unreadable=extensions.unreadable)


def _judge_installed(extension: Extension, machine: Machine) -> Verdict:
    verdict, then = fit(extension.wheel, machine), extension.torch_then
    if verdict.fits or then in (None, machine.torch):
        return verdict
    first, *others = verdict.problems
    told = replace(first, message=f"{first.message} When it was installed, torch was {then}.")
    return replace(verdict, problems=(told, *others))
