"""Fetch wheels and their dependencies into a directory that installs with no network.

It takes what `install` takes. For another machine, run `cuwheel doctor --json > machine.json` there
and add --machine machine.json.
"""

import argparse
from pathlib import Path

from cuwheel.cli.output import echo
from cuwheel.cli.selection import add_machine_argument, add_request_arguments, selection_of, show_outcome
from cuwheel.cli.target import python_unless_machine
from cuwheel.quoting import shell_command

EXAMPLE = "cuwheel download cuequivariance --out wheels --machine machine.json"


def configure(parser: argparse.ArgumentParser) -> None:
    add_request_arguments(parser)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="the directory to fill or add to"
    )
    add_machine_argument(parser)


def run(args: argparse.Namespace) -> int:
    from cuwheel.cli.display import progress_display
    from cuwheel.machine.read import read_target
    from cuwheel.operations.download import download

    machine = read_target(python_unless_machine(args), args.machine)
    with progress_display() as listener:
        outcome = download(selection_of(args), machine, args.out, listener)
    show_outcome(outcome)
    echo(f"Copy the directory, then: cuwheel install {shell_command(args.out)} --offline")
    return 0
