"""The gate: report everything that is wrong with a wheel, or let it through."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cuwheel.core.errors import BuildError
from cuwheel.core.progress import Listener, Progress
from cuwheel.machine.read import read_machine
from cuwheel.wheel.facts import WheelFacts
from cuwheel.wheel.read import read_wheel
from cuwheel_builder.compile.discovery import Discovery
from cuwheel_builder.finish.context import FinishContext, unpack
from cuwheel_builder.finish.stamp import corrected_requirements
from cuwheel_builder.gate import rules
from cuwheel_builder.gate.loading import loading, loading_unlisted
from cuwheel_builder.gate.newest import beside_the_newest_torch
from cuwheel_builder.recipe.targets import Target


def gate(
    wheel: Path,
    context: FinishContext,
    fatbin_units: Mapping[str, str],
    uncompiled: Sequence[str],
    listener: Listener,
) -> WheelFacts:
    """Check a finished wheel and return its facts, or raise one BuildError for all that is wrong.

    `fatbin_units` names the unit of each fatbin that this build compiled or took from its cache.

    `uncompiled` are the units that the discovery pass listed and the final pass left out.
    """
    target, facts = context.target, read_wheel(wheel)
    tree = unpack(wheel, context.directory / "gated")
    problems = [
        *rules.native_files(facts, tree),
        *rules.units(uncompiled),
        *rules.device_code(facts, tree, target, fatbin_units),
        *rules.contents(facts, target),
        *rules.metadata(facts.requirements, facts.has_license_text, target),
        *rules.stable_abis(facts, target),
        *rules.needed_libraries(facts, target, context.neighbours),
        *rules.verdict(facts, target, read_machine(context.python, driver=False)),
        *loading(facts, tree, context),
    ]
    if target.is_for_later_torches and not (problems or target.installed_torch):
        problems += beside_the_newest_torch(wheel, facts, context, listener)
    if problems:
        raise BuildError(
            f"{wheel.name} did not pass the gate:{_listed(problems)}",
            f"Until the next build it lies at {wheel}",
        )
    for warning in loading_unlisted(facts, tree, context):
        listener(Progress("warning", warning))
    return facts


def gate_metadata(target: Target, licenses: Mapping[str, bytes], found: Discovery) -> None:
    """Apply the rules on metadata to what the discovery pass made, so that they fail before the compile."""
    requirements = corrected_requirements(found.requirements, target)
    if problems := list(rules.metadata(requirements, found.has_license_text or bool(licenses), target)):
        raise BuildError(
            f"The wheel of {target.recipe.name} would not pass the gate:{_listed(problems)}",
            "Nothing was compiled. Correct that, and run the command again.",
        )


def _listed(problems: Sequence[str]) -> str:
    return "".join(f"\n- {problem}" for problem in problems)
