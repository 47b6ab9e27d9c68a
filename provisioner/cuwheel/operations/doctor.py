"""What `doctor` finds: a machine, its own faults, and a choice for each distribution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cuwheel.environment.extensions import Extension, find_extensions
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.errors import InputError
from cuwheel.fit.choose import Choice
from cuwheel.fit.device_rules import broken_driver, torch_problems
from cuwheel.fit.judge import fit
from cuwheel.fit.verdict import Problem, Verdict
from cuwheel.install.recovery import interruption_warnings
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_machine
from cuwheel.machine.schema import dump_machine, load_machine
from cuwheel.progress import Listener


@dataclass(frozen=True)
class Report:
    machine: Machine
    choices: Mapping[str, Choice]
    skipped: tuple[str, ...] = ()
    """Distributions that a manifest lists only for other platforms."""
    unbuilt: tuple[str, ...] = ()
    """Recipes that a manifest needs and has no wheel of."""
    unreadable: tuple[str, ...] = ()
    unpublished: tuple[str, ...] = ()
    """A manifest's chosen wheels that none of its sources has."""
    warnings: tuple[str, ...] = ()
    from_manifest: bool = False

    @property
    def machine_problems(self) -> list[Problem]:
        """Those that no choice of extension would fix."""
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


def diagnose(
    targets: Sequence[str], python: str | Path | None, machine_file: Path | None, listener: Listener
) -> Report:
    """Judge wheels, directories of wheels or one manifest. With no targets, judge what is installed."""
    if machine_file and targets:
        if python:
            raise InputError("--machine and --python each name a machine to judge for.", "Give one of them.")
        return _report_on_targets(targets, load_machine(machine_file), listener)
    interpreter = read_interpreter(python)
    machine = load_machine(machine_file) if machine_file else read_machine(interpreter)
    if targets:
        report = _report_on_targets(targets, machine, listener)
    else:
        report = _report_on_installed(interpreter, machine)
    return replace(report, warnings=tuple(interruption_warnings(interpreter)))


def _report_on_targets(targets: Sequence[str], machine: Machine, listener: Listener) -> Report:
    """Report the plan that `install` would start from."""
    from cuwheel.operations.inspect import inspect_wheel
    from cuwheel.resolve.request import Request
    from cuwheel.resolve.resolver import resolve
    from cuwheel.resolve.state import InstalledState
    from cuwheel.sources.files import FileSource
    from cuwheel.sources.manifest import ManifestSource

    wheels = list(map(_wheels_at, targets))
    if all(wheels):
        files = FileSource(inspect_wheel(each, listener) for some in wheels for each in some)
        return Report(machine, resolve(Request(files, list(files.names)), machine, InstalledState()).choices)
    if len(wheels) > 1:
        other = targets[wheels.index([])]
        raise InputError(f"{other} is not a wheel or a directory of wheels.", "Give a manifest by itself.")
    plan = resolve(Request(ManifestSource.load(targets[0], (), offline=False)), machine, InstalledState())
    chosen = (each.candidate for each in plan.wheels)
    return Report(
        machine,
        {name: each for name, each in plan.choices.items() if each.ranked and not each.other_platforms_only},
        skipped=tuple(sorted(plan.skipped)),
        unbuilt=tuple(sorted(plan.unbuilt)),
        unpublished=tuple(each.facts.file for each in chosen if not each.download.may_be_available()),
        from_manifest=True,
    )


def _wheels_at(target: str) -> Sequence[str | Path]:
    """The wheels that an argument names. Empty for what may be a manifest."""
    from cuwheel.fetch.locations import is_url, name_of, parse_location
    from cuwheel.manifest.model import MANIFEST_NAME

    path = Path(target)
    if is_url(target):
        return [target] if name_of(parse_location(target)).lower().endswith(".whl") else []
    if (path / MANIFEST_NAME).is_file():
        return []
    if path.is_dir():
        return sorted([*path.glob("*.whl"), *path.glob("*/*.whl")])
    return [path] if path.suffix.lower() in (".whl", ".zip") else []


def _report_on_installed(interpreter: Interpreter, machine: Machine) -> Report:
    extensions = find_extensions(interpreter)
    choices = {each.wheel.name: Choice((_judge_installed(each, machine),)) for each in extensions.found}
    return Report(machine, choices, unreadable=extensions.unreadable)


def _judge_installed(extension: Extension, machine: Machine) -> Verdict:
    verdict, then = fit(extension.wheel, machine), extension.torch_then
    if verdict.fits or then in (None, machine.torch):
        return verdict
    first, *others = verdict.problems
    told = replace(first, message=f"{first.message} When it was installed, torch was {then}.")
    return replace(verdict, problems=(told, *others))
