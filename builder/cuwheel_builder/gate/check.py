"""The gate: report everything that is wrong with a wheel, or let it through."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from cuwheel.errors import BuildError
from cuwheel.machine.read import read_machine
from cuwheel.wheel.facts import WheelFacts
from cuwheel.wheel.read import read_wheel
from cuwheel_builder.finish.workshop import Workshop, unpack
from cuwheel_builder.gate import rules
from cuwheel_builder.gate.loading import loading, loading_unlisted


def gate(
    wheel: Path,
    shop: Workshop,
    makers: Mapping[str, str],
    uncompiled: Sequence[str],
    warn: Callable[[str], None],
) -> WheelFacts:
    """`makers` names the unit of each fatbin that this build compiled or took from its cache.

    `uncompiled` are the units that the discovery pass listed and the final pass left out.
    """
    target, facts = shop.target, read_wheel(wheel)
    tree = unpack(wheel, shop.folder / "gated")
    problems = [
        *rules.native_files(facts, tree),
        *rules.units(uncompiled),
        *rules.device_code(facts, tree, target, makers),
        *rules.contents(facts, target),
        *rules.supplies(facts, target, shop.neighbours),
        *rules.promise(facts, target, read_machine(shop.python, driver=False)),
        *loading(facts, tree, shop),
    ]
    if problems:
        listed = "".join(f"\n- {problem}" for problem in problems)
        raise BuildError(
            f"{wheel.name} did not pass the gate:{listed}", f"Until the next build it lies at {wheel}"
        )
    for warning in loading_unlisted(facts, tree, shop):
        warn(warning)
    return facts
