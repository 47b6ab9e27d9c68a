"""Ask the judge about every machine that the page offers, so that the page needs no rules.

The answers form a tree: interpreter, then torch, then GPU. A wheel that is refused at one level is
not asked about below it, which keeps the time and the page's size in proportion to the wheels.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cuwheel.fit.choose import choose
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.publish.platforms import PLATFORM_NAMES, platforms_of

_PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
_CPYTHON_ABI = re.compile(r"cp3(\d{1,2}t?)")
_COMMON_GPU = Arch(8, 6)


@dataclass(frozen=True)
class MachineOptions:
    systems: tuple[str, ...]
    pythons: tuple[str, ...]
    torches: tuple[str, ...]
    gpus: tuple[Arch, ...]


@dataclass(frozen=True)
class VerdictNode:
    settled: tuple[Verdict, ...]
    """The misfits of this level, nearest first. At the last level, the wheels that fit come before them."""
    below: Mapping[str, "VerdictNode"]


def machine_options(wheels: Sequence[WheelFacts]) -> MachineOptions:
    """List the machines that the page offers.

    They are more than the wheels serve, so that a misfit is explained.
    """
    pythons = {*_PYTHONS, *(python for wheel in wheels for python in _pythons(wheel))}
    official = (
        _torch(release, cuda)
        for release in releases.TORCH_RELEASES
        for cuda in releases.torch_builds(release)
    )
    served = sorted({_torch(wheel.torch, wheel.cuda) for wheel in wheels if wheel.torch}, key=_newest_first)
    torches = dict.fromkeys([*served, *sorted(official, key=_newest_first)])
    return MachineOptions(
        systems=tuple(PLATFORM_NAMES),
        pythons=tuple(sorted(pythons, key=lambda python: (version_tuple(python.rstrip("t")), python))),
        torches=(*torches, f"{next(iter(torches)).partition('+')[0]}+cpu", ABSENT),
        gpus=tuple(releases.CARDS),
    )


def best_served(wheels: Sequence[WheelFacts], choices: MachineOptions) -> dict[str, str]:
    """The machine that the page opens with: the one that most wheels are built for."""
    votes = Counter(
        (system, python, _torch(wheel.torch, wheel.cuda) if wheel.torch else choices.torches[0])
        for wheel in wheels
        for system in sorted(platforms_of(wheel).intersection(choices.systems)) or choices.systems
        for python in sorted(_pythons(wheel)) or choices.pythons
    )
    system, python, torch = votes.most_common(1)[0][0]
    return {"system": system, "python": python, "torch": torch, "gpu": _COMMON_GPU.dotted}


def verdict_tree(wheels: Sequence[WheelFacts], choices: MachineOptions) -> VerdictNode:
    levels: list[Mapping[str, dict[str, Any]]] = [
        {
            f"{system} {python}": {"platform": system, "python": python}
            for system in choices.systems
            for python in choices.pythons
        },
        {torch: {"torch": torch} for torch in choices.torches},
        {gpu.dotted: {"gpus": (gpu,)} for gpu in choices.gpus},
    ]
    return VerdictNode((), _branches(wheels, Machine(), levels))


def _branches(
    wheels: Sequence[WheelFacts], machine: Machine, levels: Sequence[Mapping[str, dict[str, Any]]]
) -> dict[str, VerdictNode]:
    if not wheels:
        return {}
    return {key: _node(wheels, replace(machine, **known), levels[1:]) for key, known in levels[0].items()}


def _node(
    wheels: Sequence[WheelFacts], machine: Machine, levels: Sequence[Mapping[str, dict[str, Any]]]
) -> VerdictNode:
    ranked = choose(wheels, machine).ranked
    if not levels:
        return VerdictNode(ranked, {})
    left = [verdict.wheel for verdict in ranked if verdict.fits]
    return VerdictNode(
        tuple(verdict for verdict in ranked if not verdict.fits), _branches(left, machine, levels)
    )


def _pythons(wheel: WheelFacts) -> Iterator[str]:
    return (f"3.{match[1]}" for tag in wheel.tags if (match := _CPYTHON_ABI.fullmatch(tag.abi)))


def _torch(version: str, cuda: str | None) -> str:
    """Write a torch build as `torch.__version__` does."""
    whole = f"{version}.0" if re.fullmatch(r"\d+\.\d+", version) else version
    return f"{whole}+cu{cuda.replace('.', '')}" if cuda and "." in cuda and "+" not in whole else whole


def _newest_first(torch: str) -> list[int]:
    return [-int(number) for number in re.findall(r"\d+", torch)]
