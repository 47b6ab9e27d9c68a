"""Build CUDA extensions into wheels, with a pinned toolchain that is fetched on first use.

A package without a shipped recipe gets a drafted one. Without flags, every target that a recipe lists for
this platform is built. Only a wheel that passes the gate reaches the output directory. Finished units are
cached, so a stopped build goes on where it was.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from cuwheel.cli.arguments import add_build_arguments, checked
from cuwheel.cli.output import echo, echo_err, echo_json, warn
from cuwheel.core.cache import cache_dir
from cuwheel.core.errors import BuildError, InputError
from cuwheel.core.formatting import parse_duration, shell_command
from cuwheel.core.progress import Progress
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.model import Manifest
from cuwheel_builder.build import BuildResult, build_targets
from cuwheel_builder.cli.failures import failure_handler
from cuwheel_builder.cli.stacks import with_command
from cuwheel_builder.cli.targets import TargetArguments, add_machine_arguments, add_version_arguments
from cuwheel_builder.compile.options import BuildOptions
from cuwheel_builder.compile.shards import Shard
from cuwheel_builder.draft.recipes import recipe_for
from cuwheel_builder.recipe.manifests import missed_pins, targets_of
from cuwheel_builder.recipe.targets import Target, this_platform
from cuwheel_builder.toolchain.stacks import OtherStackError

EXAMPLE = "cuwheel build torchsort --for .venv\n  cuwheel build gsplat --python 3.12 --torch 2.11"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "recipes",
        nargs="*",
        metavar="SOURCE",
        help="a recipe, NAME[==VERSION], an sdist, a directory or git+URL",
    )
    add("--manifest", metavar="M", help="build the targets that it lists, or those of the recipes named")
    add("--draft", action="store_true", help="draft a recipe even if cuwheel ships one")
    add_version_arguments(parser, several_torches=True)
    add_machine_arguments(parser)
    add("--out", type=Path, default=Path("dist"), metavar="DIR", help="where the wheels go (default: dist)")
    add(
        "--shard",
        type=checked(Shard.parse),
        metavar="I/N",
        help="compile this share into the cache, and stop",
    )
    add(
        "--jobs",
        type=checked(_jobs),
        metavar="N",
        help="default: what cores and free memory allow, or 64 on Slurm",
    )
    add(
        "--time-limit",
        type=checked(parse_duration),
        metavar="T",
        help="stop compiling after this long, like 5h30m",
    )
    add(
        "--backend", choices=("native", "cibuildwheel"), default="native", help="what runs the source's build"
    )
    add("--rebuild", action="store_true", help="build a wheel even if its inputs have not changed")
    add("--plan", action="store_true", help="list the units and estimate the time, without compiling them")
    add("--json", action="store_true", help="print the plan as JSON")
    add_build_arguments(parser)
    add("--keep", action="store_true", help="keep a failed build's directory")
    add("--shell", action="store_true", help="open a shell in a failed build's directory, with its variables")


def run(args: argparse.Namespace) -> int:
    if args.json and not args.plan:
        raise InputError("--json prints a plan.", "Add --plan.")
    if args.executor == "slurm" and (args.shard or args.backend != "native"):
        raise InputError(
            "--executor slurm makes its own shards, outside any container.",
            "Leave out --shard and --backend.",
        )
    deadline = time.monotonic() + args.time_limit if args.time_limit else None
    manifest = load_manifest(args.manifest) if args.manifest else None
    targets = _targets(args, manifest)
    if args.cuda and (cuda := targets[0].cuda) != args.cuda:
        echo_err(f"There is no toolchain for CUDA {args.cuda} here, so CUDA {cuda} builds for that torch.")
    options = BuildOptions(
        args.out,
        args.shard,
        args.jobs,
        deadline,
        in_container=args.backend == "cibuildwheel",
        on_cluster=args.executor == "slurm",
        rebuild=args.rebuild,
        plan=args.plan,
        keep=args.keep,
        on_failure=failure_handler(keep=args.keep, shell=args.shell),
    )
    try:
        results = build_targets(targets, options, show_progress, lambda each: _show_result(each, args))
    except OtherStackError as failure:
        raise with_command(failure, args) from None
    except BuildError as failure:
        if targets[0].recipe.is_draft and len(targets) == 1:
            command = shell_command("cuwheel", "new", *args.recipes)
            failure.fix += f"\nThe recipe was drafted. For a copy that you can edit: {command}"
        raise
    if args.json:
        echo_json({"targets": list(map(_plan, results))})
    elif not args.plan:
        _show_totals(results, manifest, options)
    if errors := [result.error for result in results if result.error]:
        kind = BuildError if isinstance(errors[0], BuildError) else type(errors[0])
        raise kind(f"{len(errors)} of {len(targets)} wheels failed.", "The causes are above.")
    return 0


def show_progress(progress: Progress) -> None:
    """A `compile` report with no total begins a target. One with a total is a finished unit."""
    if progress.step == "warning":
        warn(progress.text)
    elif progress.step == "note":
        echo_err(f"  {progress.text}")
    elif progress.total is None:
        echo_err(f"Building {progress.text}")
    else:
        echo_err(f"  [{progress.done:>{len(str(progress.total))}}/{progress.total}] {progress.text}")


def _show_result(result: BuildResult, args: argparse.Namespace) -> None:
    wheel = args.out / result.target.file
    if result.error:
        error = (
            with_command(result.error, args) if isinstance(result.error, OtherStackError) else result.error
        )
        echo_err(f"error: {error}", "red")
    elif result.was_up_to_date:
        echo(f"{wheel} is up to date")
    elif args.plan and result.report and not args.json:
        echo("\n".join([f"{result.target} would compile:", *(f"  {name}" for name in result.report.units)]))
        echo(result.report.estimate())
    elif not (args.shard or args.plan):
        echo(str(wheel), "green")


def _show_totals(results: list[BuildResult], manifest: Manifest | None, options: BuildOptions) -> None:
    if manifest and not options.shard:
        for file in missed_pins(manifest, [result.target for result in results], options.out):
            warn(f"{file} is not the wheel that {manifest.given} pins: a recipe, lock or cuwheel differs.")
    # `install --build` builds into the cache, and installs from there itself.
    is_built = not options.shard and any(not each.error for each in results)
    if is_built and not options.out.resolve().is_relative_to(cache_dir().resolve()):
        echo_err(f"To install what was built: cuwheel install {shell_command(options.out)}")
    outcomes = Counter(unit.outcome for result in results for unit in result.units)
    echo(f"{outcomes['compiled']} compiled, {outcomes['cached']} from the cache")


def _plan(result: BuildResult) -> dict[str, Any]:
    target, report = result.target, result.report
    return {
        "recipe": target.recipe.name,
        "version": target.recipe.version,
        "drafted": target.recipe.is_draft,
        "platform": target.platform,
        "python": target.python,
        "torch": target.torch,
        "cuda": target.cuda,
        "arch": str(target.recipe.arch),
        "file": target.file,
        "units": list(report.units) if report else [],
        "cuda_units": list(report.cuda_units) if report else [],
        "complete": bool(report and report.is_complete),
        "estimate": report
        and {"cpu_seconds": round(report.cpu_seconds), "jobs": report.jobs, "seconds": round(report.seconds)},
        "error": result.error and result.error.message,
    }


def _targets(args: argparse.Namespace, manifest: Manifest | None) -> list[Target]:
    first, *others = (
        _targets_for_one_torch(argparse.Namespace(**vars(args) | {"torch": torch}), manifest)
        for torch in args.torch or [None]
    )
    for target in (target for each in others for target in each):
        if (twin := next((each for each in first if each.file == target.file), None)) is None:
            first.append(target)
        elif twin.torch != target.torch:
            raise InputError(
                f"The wheels for torch {twin.torch} and {target.torch} would both be {target.file}.",
                "Give one release of each torch minor.",
            )
    return first


def _targets_for_one_torch(args: argparse.Namespace, manifest: Manifest | None) -> list[Target]:
    chosen = TargetArguments(args)
    if manifest and args.environment is not None:
        raise InputError("A manifest names its own targets.", "Leave out --for or --manifest.")
    if manifest:
        listed = targets_of(manifest, this_platform(), args.python, args.torch, args.cuda, only=args.recipes)
        targets = list(map(chosen.with_arch, listed))
    else:
        recipes = (
            recipe_for(given, chosen.default_target, lambda progress: echo_err(progress.text), args.draft)
            for given in args.recipes
        )
        targets = [target for recipe in recipes for target in chosen.targets(recipe)]
    if not targets:
        raise InputError(
            "Name the recipes to build, or a manifest that lists them.", f"For example:\n  {EXAMPLE}"
        )
    return [_with_flags(target, args) for target in targets]


def _with_flags(target: Target, args: argparse.Namespace) -> Target:
    build = target.recipe.build
    build = replace(
        build,
        network=build.network or args.allow_network,
        debug_info=build.debug_info or args.debug_info,
        env={**build.env, **dict(args.build_env)},
    )
    return replace(target, recipe=replace(target.recipe, build=build))


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"{text!r} is not a number of jobs")
    return int(text)
