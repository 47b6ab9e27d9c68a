"""Fetch wheels and their dependencies into a directory that installs with no network.

It takes what `install` takes. For another machine, run `cuwheel doctor --json > machine.json` there
and add --machine machine.json.
"""

import argparse
from pathlib import Path

from cuwheel.cli.events import emit, reporting
from cuwheel.cli.output import echo
from cuwheel.cli.selection import add_request_arguments, request_keywords, show_outcome
from cuwheel.cli.target import add_machine_argument, target_machine
from cuwheel.core.formatting import shell_command

EXAMPLE = "cuwheel download cuequivariance --out wheels --machine machine.json"


def configure(parser: argparse.ArgumentParser) -> None:
    add_request_arguments(parser)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="the directory to fill or add to"
    )
    add_machine_argument(parser)


def run(args: argparse.Namespace) -> int:
    from cuwheel.operations.api import download

    machine = target_machine(args)
    with reporting(as_json=args.json) as (listener, on_plan):
        outcome = download(
            *args.names,
            out=args.out,
            machine=machine,
            listener=listener,
            on_plan=on_plan,
            **request_keywords(args),
        )
    if args.json:
        emit("result", outcome.as_json())
        return 0
    show_outcome(outcome)
    echo(f"Copy the directory, then: cuwheel install {shell_command(args.out)} --offline")
    return 0
