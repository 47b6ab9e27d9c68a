"""Bound the time and the memory of a recipe's CI jobs, from the measured cost of its units."""

from collections.abc import Sequence
from dataclasses import dataclass

from cuwheel_builder.compile.costs import Cost, Costs
from cuwheel_builder.compile.shards import Shard

SYSTEM_MEMORY = 1 << 30
"""What the system, the runner's agent and cuwheel leave unavailable."""


@dataclass(frozen=True)
class Bound:
    seconds: float
    peak_bytes: int


def filled_in(costs: Costs) -> dict[str, Cost]:
    names, known = sorted(costs.names), costs.compiled

    def guess(place: int) -> Cost:
        sides = (reversed(names[:place]), names[place:])
        near = [cost for side in sides if (cost := next((known[n] for n in side if n in known), None))]
        return Cost(max(cost.cpu_seconds for cost in near), max(cost.peak_bytes for cost in near))

    return {name: known.get(name) or guess(place) for place, name in enumerate(names)}


def at_worst(units: Sequence[Cost], at_once: int) -> Bound:
    """In any order: the longest unit starts last (Graham's bound), and the largest ones meet."""
    seconds = [unit.cpu_seconds for unit in units]
    longest = max(seconds, default=0)
    peaks = sorted((unit.peak_bytes for unit in units), reverse=True)
    return Bound((sum(seconds) - longest) / at_once + longest, sum(peaks[:at_once]))


def worst_job(pythons: Sequence[dict[str, Cost]], shards: int, at_once: int) -> Bound:
    """A job compiles its share for each Python in turn. The first Python has every unit."""
    jobs = []
    for number in range(1, shards + 1):
        share = Shard(number, shards).share(list(pythons[0]))
        turns = [at_worst([units[name] for name in share if name in units], at_once) for units in pythons]
        jobs.append(Bound(sum(turn.seconds for turn in turns), max(turn.peak_bytes for turn in turns)))
    return Bound(max(job.seconds for job in jobs), max(job.peak_bytes for job in jobs))
