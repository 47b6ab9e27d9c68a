"""Make or update the whole environment of a repository or a pipeline: Python, torch and all the packages.

In a repository it finds the requirements files, the package itself and vendored extensions, and builds those.
It chooses the build of torch that the wheels, the GPU and the driver all allow, before it downloads anything.
Run again, it goes to whatever the files say now, and back to an earlier state from the cache. It removes
packages only from an environment that it made. With nothing to do it asks no server.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from cuwheel.cli.arguments import line_keywords
from cuwheel.cli.events import add_json_argument, emit, reporting
from cuwheel.cli.output import echo
from cuwheel.cli.searching import add_origin_argument, add_search_arguments, search_keywords
from cuwheel.cli.selection import (
    IN_A_DRY_RUN,
    MANIFEST_HELP,
    add_link_mode_argument,
    add_source_arguments,
    add_source_building_arguments,
    show_outcome,
)
from cuwheel.cli.target import add_machine_argument
from cuwheel.core.formatting import counted
from cuwheel.operations.api import sync

EXAMPLE = "cuwheel sync .\n  cuwheel sync pipeline.yaml --env envs/pipeline"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "manifest",
        metavar="PATH",
        help=f"a repository, a file as for `install -r`, or a manifest: {MANIFEST_HELP}",
    )
    add(
        "--env",
        metavar="DIR",
        type=Path,
        help="the environment to make or update (default: .venv beside PATH)",
    )
    add("--relax", action="store_true", help="loosen the fewest pins that cannot work on this machine")
    add("--python", metavar="EXE", help="make it with this interpreter (default: one that the wheels allow)")
    add_machine_argument(parser)
    add_source_arguments(parser)
    add("-U", "--upgrade", action="store_true", help="choose the newest that the manifest allows, torch too")
    add(
        "--dry-run",
        action="store_true",
        help="say what would change, and neither download a wheel nor build one",
    )
    add("--warm", action="store_true", help="then precompile PTX into the driver's cache")
    add_link_mode_argument(parser)
    add_json_argument(parser)
    add_origin_argument(parser)
    add_source_building_arguments(parser)
    add_search_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(as_json=args.json) as (listener, on_plan):
        outcome = sync(
            args.manifest,
            args.env,
            python=args.python,
            machine=args.machine,
            sources=args.source,
            dry_run=args.dry_run,
            warm=args.warm,
            link_mode=args.link_mode,
            listener=listener,
            on_plan=on_plan,
            relax=args.relax,
            **line_keywords(args),
            **search_keywords(args),
        )
    if args.json:
        emit("result", outcome.as_json())
        return 0
    shown = tuple(
        step for step in outcome.steps if step.action != "kept" or (step.verdict and outcome.changed)
    )
    show_outcome(replace(outcome, steps=shown), IN_A_DRY_RUN if args.dry_run else None, if_ordinary=None)
    if args.dry_run and outcome.unresolved:
        echo(f"Only a download or a build shows what these require: {', '.join(outcome.unresolved)}")
    has = [
        f"Python {outcome.python}",
        outcome.torch and f"torch {outcome.torch}",
        counted(len(outcome.steps), "package"),
    ]
    state = (
        "Dry run: nothing was changed in"
        if args.dry_run
        else "Done for"
        if outcome.changed
        else "Nothing to do for"
    )
    echo(f"{state} {outcome.place} ({', '.join(filter(None, has))}).")
    return 0
