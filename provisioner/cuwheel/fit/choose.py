"""Choose among the variants of one distribution."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from packaging.version import Version

from cuwheel.fit.judge import fit
from cuwheel.fit.verdict import Problem, Verdict
from cuwheel.machine.model import Machine
from cuwheel.wheel.facts import WheelFacts

_NEAREST_SHOWN = 3
MERIT = {"native": 3, "jit": 2, "ok": 1, "partial": 0}
_DISTANCE = {
    "platform": 100,
    "placeholder": 50,
    "mislabelled": 10,
    "invalid-module": 10,
    "python-tag": 3,
    "glibc": 3,
    "gpu-arch": 3,
}
"""How hard it is to change the machine so that a problem goes. Others count 1."""


@dataclass(frozen=True)
class Choice:
    ranked: tuple[Verdict, ...]
    """Those that fit, best first, and then the others, nearest first."""

    @property
    def best(self) -> Verdict | None:
        return self.ranked[0] if self.ranked and self.ranked[0].fits else None

    @property
    def relevant(self) -> tuple[Verdict, ...]:
        """The verdicts worth showing: not those for another platform, unless there are no others."""
        return tuple(verdict for verdict in self.ranked if not _is_foreign(verdict)) or self.ranked

    @property
    def nearest(self) -> tuple[Verdict, ...]:
        """The misses worth showing."""
        misses = Choice(tuple(verdict for verdict in self.ranked if not verdict.fits))
        return misses.relevant[:_NEAREST_SHOWN]

    @property
    def other_platforms_only(self) -> bool:
        return bool(self.ranked) and all(map(_is_foreign, self.ranked))


def choose(variants: Iterable[WheelFacts], machine: Machine) -> Choice:
    return rank((fit(wheel, machine) for wheel in variants), machine)


def rank(verdicts: Iterable[Verdict], machine: Machine) -> Choice:
    return Choice(tuple(sorted(verdicts, key=lambda verdict: _rank(verdict, machine), reverse=True)))


def distance(problem: Problem) -> int:
    return _DISTANCE.get(problem.code, 1)


def _is_foreign(verdict: Verdict) -> bool:
    return any(problem.code == "platform" for problem in verdict.problems)


def _rank(verdict: Verdict, machine: Machine) -> tuple[Any, ...]:
    """The sort key of a variant.

    Higher is better. The local label never counts as a version, as it does for pip.
    The picker's verdicts.js has the same order.
    """
    wheel = verdict.wheel
    return (
        -sum(map(distance, verdict.problems)),
        not wheel.is_pure,
        Version(wheel.version.public),
        MERIT.get(verdict.level, 0),
        *closeness(wheel, machine),
        wheel.file,
    )


def closeness(wheel: WheelFacts, machine: Machine) -> tuple[Any, ...]:
    """The sort key among the variants of one version. Higher is closer to the machine's torch and CUDA."""
    return (
        _nearness(wheel.torch, machine.installed_torch),
        _nearness(wheel.cuda, machine.torch_cuda if machine.torch_cuda_major else machine.driver_cuda),
        wheel.build_tag,
        any(tag.abi.startswith("cp") for tag in wheel.tags),
    )


def _nearness(claimed: str | None, here: str | None) -> tuple[int, ...]:
    """Rank a claimed version against the machine's.

    Zeros for an equal version. A part that the claim leaves out ranks between equal and different.
    """
    if not claimed or not here:
        return (-1,)
    parts = [(*Version(version).release, None, None)[:3] for version in (claimed, here)]
    return tuple(
        0 if one == other else -1 if one is None or other is None else -2 * abs(one - other)
        for one, other in zip(*parts, strict=True)
    )
