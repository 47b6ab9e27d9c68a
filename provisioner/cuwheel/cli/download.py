"""Fetch a manifest's wheels and their dependencies into a directory that installs with no network.

For another machine, run `cuwheel doctor --json > machine.json` there and add --machine machine.json.
"""

import argparse
from pathlib import Path

from cuwheel.cli.output import echo
from cuwheel.cli.selection import (
    add_machine_argument,
    add_manifest_arguments,
    add_no_deps_argument,
    show_outcome,
)
from cuwheel.quoting import shell_command

EXAMPLE = "cuwheel download cuequivariance --out wheels --machine machine.json"


def configure(parser: argparse.ArgumentParser) -> None:
    add_manifest_arguments(parser)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="the directory to fill or add to"
    )
    add_machine_argument(parser)
    add_no_deps_argument(parser)


def run(args: argparse.Namespace) -> int:
    from cuwheel.cli.display import progress_display
    from cuwheel.operations.api import download_manifest

    with progress_display() as listener:
        outcome = download_manifest(
            args.manifest,
            args.out,
            args.names,
            python=args.python,
            machine=args.machine,
            sources=args.source,
            dependencies=not args.no_deps,
            offline=args.offline,
            force=args.force,
            listener=listener,
        )
    show_outcome(outcome)
    echo(f"Copy the directory, then: cuwheel install {shell_command(args.out)} --offline")
    return 0
