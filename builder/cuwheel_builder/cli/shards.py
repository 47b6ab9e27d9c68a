"""Work out from a recipe's measured units how long its CI jobs take, for each number of shards.

The costs are those that `cuwheel build` left in this machine's cache. A unit that was never compiled counts
as the costlier of its measured neighbours by name. It fails if the recipe's `shards` and `memory_per_job`
do not keep every job within the runner's memory and the time allowed.
"""

import argparse

from cuwheel.cli.arguments import checked
from cuwheel.cli.output import echo
from cuwheel.core.errors import BuildError, InputError
from cuwheel.core.formatting import size_text
from cuwheel.documents.validators import COUNT, CUDA
from cuwheel_builder.compile.costs import read_costs
from cuwheel_builder.compile.jobs import jobs_within
from cuwheel_builder.matrix.sizing import SYSTEM_MEMORY, filled_in, worst_job
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.sets import parse_torch
from cuwheel_builder.recipe.targets import select_targets, this_platform

EXAMPLE = "cuwheel shards natten --torch 2.7.0"


def configure(parser: argparse.ArgumentParser) -> None:
    add, count = parser.add_argument, checked(COUNT.parse)
    add("recipe", metavar="RECIPE", help="a path or a shipped name")
    add("--torch", type=checked(parse_torch), metavar="V", help="default: the one with most units measured")
    add("--cuda", type=checked(CUDA.parse), metavar="V", help="default: the one with most units measured")
    add("--cores", type=count, default=4, metavar="N", help="the runner's (default: 4)")
    add("--memory", type=count, default=16, metavar="N", help="the runner's, in GiB (default: 16)")
    add(
        "--minutes",
        type=count,
        default=80,
        metavar="N",
        help="default: 80, so that a job ends in two hours on cores a third slower than these",
    )


def run(args: argparse.Namespace) -> int:
    recipe = load_recipe(args.recipe)
    targets = select_targets(recipe, this_platform(), (), args.torch, args.cuda)
    targets.sort(key=lambda target: -len(read_costs(target).compiled))
    first, *others = (read_costs(each) for each in targets if each.variant == targets[0].variant)
    if not (first.names and first.compiled):
        raise InputError(f"No unit of {recipe.name} was compiled here.", "Build it, or one shard of it.")
    pythons = [filled_in(first), *(costs.compiled for costs in others)]
    free = (args.memory << 30) - SYSTEM_MEMORY
    at_once = jobs_within(args.cores, free, recipe.build.memory_per_job)
    echo(f"{len(first.compiled)} of {len(first.names)} units are measured. {at_once} compile at a time.")
    echo(f"For further Pythons, {sum(map(len, pythons[1:]))} are measured.")
    for shards in range(1, recipe.build.shards + 3):
        job = worst_job(pythons, shards, at_once)
        mark = "  <- the recipe" if shards == recipe.build.shards else ""
        echo(f"{shards:>3} shards: {job.seconds / 60:4.0f} min and {size_text(job.peak_bytes)} at most{mark}")
    job = worst_job(pythons, recipe.build.shards, at_once)
    if job.seconds > args.minutes * 60:
        raise BuildError(f"A job may take more than {args.minutes} minutes.", "Raise build.shards.")
    if job.peak_bytes > free:
        raise BuildError("A job may need more memory than the runner has.", "Raise build.memory_per_job.")
    return 0
