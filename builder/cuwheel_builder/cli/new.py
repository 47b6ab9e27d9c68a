"""Draft a recipe from a source, with a comment on each guess. None of the source's code is run."""

import argparse
from pathlib import Path

from cuwheel.cli.output import echo, echo_err
from cuwheel.core.cache import lease
from cuwheel.core.errors import InputError
from cuwheel.core.files import write_text
from cuwheel.core.formatting import shell_command
from cuwheel.documents.shipped import find_shipped
from cuwheel_builder.cli.targets import TargetArguments, add_version_arguments
from cuwheel_builder.draft.guess import needs_torch
from cuwheel_builder.draft.origin import opened
from cuwheel_builder.draft.text import draft_text

EXAMPLE = "cuwheel new warp-rnnt --out warp_rnnt.yaml"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="NAME[==VERSION], an sdist, a directory or git+URL")
    parser.add_argument("--out", metavar="FILE", help="default: NAME.yaml; - for standard output")
    add_version_arguments(parser)


@lease("build")
def run(args: argparse.Namespace) -> int:
    with opened(args.source, check_spelling=False) as origin:
        echo_err(f"Chose {origin.description}")
        file = Path(args.out or f"{origin.name}.yaml")
        text = draft_text(origin, TargetArguments(args).default_target(needs_torch(origin)), file.parent)
        if shipped := find_shipped("recipes", origin.name):
            echo_err(f"cuwheel ships a recipe for it, which may be the better start: {shipped}")
    if args.out == "-":
        echo(text.rstrip())
        return 0
    if file.exists():
        raise InputError(f"{file} exists already.", "Name another file with --out, or delete this one.")
    write_text(file, text)
    echo(f"wrote {file}")
    echo_err(f"To check it: {shell_command('cuwheel', 'build', file, '--plan')}")
    return 0
