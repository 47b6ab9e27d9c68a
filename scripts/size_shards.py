"""Work out from a recipe's measured units how long its CI jobs take, for each number of shards.

    .venv/bin/python scripts/size_shards.py natten --torch 2.7.0 --cuda 12.8

The units' costs are those that `cuwheel build` left in this machine's cache. A unit that was never compiled
counts as the costlier of its measured neighbours by name. The exit status is 1 if the recipe's `shards` and
`memory_per_job` do not keep every job within the runner's memory and the time allowed.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from cuwheel.errors import CuwheelError, InputError
from cuwheel.formatting import size_text
from cuwheel_builder.compile.costs import Cost, Costs, read_costs
from cuwheel_builder.compile.jobs import jobs_within
from cuwheel_builder.compile.shards import Shard
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import select_targets, this_platform

SYSTEM_MEMORY = 1 << 30
"""What the system, the runner's agent and cuwheel leave unavailable."""


@dataclass(frozen=True)
class Job:
    seconds: float
    peak_bytes: int


def filled_in(costs: Costs) -> dict[str, Cost]:
    names, known = sorted(costs.names), costs.compiled

    def guess(place: int) -> Cost:
        sides = (reversed(names[:place]), names[place:])
        near = [cost for side in sides if (cost := next((known[n] for n in side if n in known), None))]
        return Cost(max(cost.cpu_seconds for cost in near), max(cost.peak_bytes for cost in near))

    return {name: known.get(name) or guess(place) for place, name in enumerate(names)}


def at_worst(units: Sequence[Cost], at_once: int) -> Job:
    """In any order: the longest unit starts last (Graham's bound), and the largest ones meet."""
    seconds = [unit.cpu_seconds for unit in units]
    longest = max(seconds, default=0)
    peaks = sorted((unit.peak_bytes for unit in units), reverse=True)
    return Job((sum(seconds) - longest) / at_once + longest, sum(peaks[:at_once]))


def worst_job(pythons: Sequence[dict[str, Cost]], shards: int, at_once: int) -> Job:
    """A job compiles its share for each Python in turn. The first Python has every unit."""
    jobs = []
    for number in range(1, shards + 1):
        share = Shard(number, shards).share(list(pythons[0]))
        turns = [at_worst([units[name] for name in share if name in units], at_once) for units in pythons]
        jobs.append(Job(sum(turn.seconds for turn in turns), max(turn.peak_bytes for turn in turns)))
    return Job(max(job.seconds for job in jobs), max(job.peak_bytes for job in jobs))


def report(args: argparse.Namespace) -> bool:
    recipe = load_recipe(args.recipe)
    targets = select_targets(recipe, this_platform(), (), args.torch, args.cuda)
    first, *others = sorted(map(read_costs, targets), key=lambda costs: -len(costs.compiled))
    if not (first.names and first.compiled):
        raise InputError(f"No unit of {recipe.name} was compiled here.", "Build it, or one shard of it.")
    pythons = [filled_in(first), *(costs.compiled for costs in others)]
    free = (args.memory << 30) - SYSTEM_MEMORY
    at_once = jobs_within(args.cores, free, recipe.build.memory_per_job)
    print(f"{len(first.compiled)} of {len(first.names)} units are measured. {at_once} compile at a time.")
    print(f"For further Pythons, {sum(map(len, pythons[1:]))} are measured.")
    for shards in range(1, recipe.build.shards + 3):
        job = worst_job(pythons, shards, at_once)
        mark = "  <- the recipe" if shards == recipe.build.shards else ""
        print(
            f"{shards:>3} shards: {job.seconds / 60:4.0f} min and {size_text(job.peak_bytes)} at most{mark}"
        )
    job = worst_job(pythons, recipe.build.shards, at_once)
    return job.seconds <= args.minutes * 60 and job.peak_bytes <= free


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipe")
    parser.add_argument("--torch")
    parser.add_argument("--cuda", required=True)
    parser.add_argument("--cores", type=int, default=4, help="the runner's (default: 4)")
    parser.add_argument("--memory", type=int, default=16, help="the runner's, in GiB (default: 16)")
    parser.add_argument(
        "--minutes",
        type=int,
        default=80,
        help="default: 80, so that a job ends in two hours on cores a third slower than these",
    )
    try:
        return 0 if report(parser.parse_args(argv)) else 1
    except CuwheelError as error:
        print(f"error: {error.message}\n{error.fix}", file=sys.stderr)
        return error.exit_code


if __name__ == "__main__":
    sys.exit(main())
