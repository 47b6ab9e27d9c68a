"""What `doctor` finds about wheels that are not installed: the verdicts that `install` would reach."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from cuwheel.core.errors import InputError, MisfitError, TransferError
from cuwheel.core.progress import Listener
from cuwheel.fetch.locations import is_url, name_of, parse_location
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fit.choose import rank
from cuwheel.fit.judge import fit
from cuwheel.fit.loader_rules import awaits_dependencies
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.machine.read import awaiting
from cuwheel.manifest.model import MANIFEST_NAME
from cuwheel.operations.doctor import Report
from cuwheel.operations.inspect import inspect_wheel
from cuwheel.operations.options import search_options
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.loading import scratch_loader
from cuwheel.resolve.planner import plan
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.files import FileSource
from cuwheel.sources.manifest import ManifestSource
from cuwheel.wheel.facts import WheelFacts


def report_on_targets(
    targets: Sequence[str], machine: Machine, listener: Listener, *, offline: bool
) -> Report:
    """Judge wheels, directories of wheels or one manifest."""
    wheels = list(map(_wheels_at, targets))
    if all(wheels):
        return _report_on_wheels(
            [inspect_wheel(path, listener) for some in wheels for path in some], machine, listener, offline
        )
    if len(wheels) > 1:
        other = targets[wheels.index([])]
        raise InputError(f"{other} is not a wheel or a directory of wheels.", "Give a manifest by itself.")
    return _report_on_manifest(ManifestSource.load(targets[0], (), offline=offline), machine)


def _report_on_manifest(source: ManifestSource, machine: Machine) -> Report:
    goal = Goal(source=source)
    names, skipped = goal.source_names(machine)
    choices, unpublished = {}, list[str]()
    for name in names:
        wheels = source.candidates(name)
        choice = choices[name] = rank(
            (fit(wheel.facts, _hopeful(wheel.facts, machine, names)) for wheel in wheels), machine
        )
        best = (wheel for wheel in wheels if choice.best and wheel.facts is choice.best.wheel)
        unpublished += (wheel.facts.file for wheel in best if not wheel.download.may_be_available())
    return Report(
        machine,
        {
            name: choice
            for name, choice in choices.items()
            if choice.ranked and not choice.other_platforms_only
        },
        skipped=tuple(sorted(skipped)),
        unbuilt=tuple(
            sorted(name for name in names if not choices[name].best and goal.is_unbuilt(name, machine))
        ),
        unpublished=tuple(unpublished),
        from_manifest=True,
    )


def _report_on_wheels(
    wheels: Sequence[Candidate], machine: Machine, listener: Listener, offline: bool
) -> Report:
    source, warnings = FileSource(wheels), []

    def judge(wheel: Candidate) -> Verdict:
        """Judge one wheel. Its dependencies are downloaded only if the verdict depends on them."""
        verdict = fit(wheel.facts, hopeful := _hopeful(wheel.facts, machine))
        if all(problem.missing for problem in verdict.problems) and awaits_dependencies(wheel.facts, hopeful):
            try:
                return _with_dependencies(wheel, machine, listener, offline)
            except (TransferError, MisfitError) as error:
                cause = error.message.partition("\n")[0].rstrip(":.")
                warnings.append(f"{wheel.facts.file} was judged without its dependencies. {cause}.")
                # Dependencies that conflict with torch's will never bring anything.
                return fit(wheel.facts, machine) if error.code == "conflict" else verdict
        return verdict

    choices = {name: rank(map(judge, source.candidates(name)), machine) for name in source.names}
    return Report(machine, choices, warnings=tuple(warnings))


def _hopeful(wheel: WheelFacts, machine: Machine, others: Iterable[str] = ()) -> Machine:
    """The machine that will also have the wheel's dependencies, and these other packages."""
    unmet = machine.loader.packages.obtainable(wheel) if machine.loader else ()
    return awaiting(machine, [*others, *(need.name for need in unmet)])


def _with_dependencies(wheel: Candidate, machine: Machine, listener: Listener, offline: bool) -> Verdict:
    """Judge a wheel beside its dependencies, which are downloaded and unpacked outside the environment."""
    assert machine.loader
    goal, state = (
        Goal(source=FileSource([wheel]), force=True),
        State(machine, machine.loader.packages.environment),
    )
    session = Session(listener, pip_settings(machine.prefix), search_options(offline=offline), [wheel.name])
    with session, scratch_loader(session) as loader:
        planned = plan(goal, state, session, loader).complete()
    verdict = next(one.verdict for one in planned.wheels if one.name == wheel.name)
    assert verdict
    return replace(verdict, wheel=wheel.facts)


def _wheels_at(target: str) -> Sequence[str | Path]:
    """The wheels that an argument names. Empty for what may be a manifest."""
    path = Path(target)
    if is_url(target):
        return [target] if name_of(parse_location(target)).lower().endswith(".whl") else []
    if (path / MANIFEST_NAME).is_file():
        return []
    if path.is_dir():
        return sorted([*path.glob("*.whl"), *path.glob("*/*.whl")])
    return [path] if path.suffix.lower() in (".whl", ".zip") else []
