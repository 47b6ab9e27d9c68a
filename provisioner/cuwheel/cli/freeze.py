"""Print a manifest of the wheels that cuwheel has installed, each with its SHA-256 and its source.

`cuwheel install` of that manifest gives another environment the same files. A torch that cuwheel installed is
named only by its version, for `cuwheel sync`.
"""

import argparse
import sys

from cuwheel.cli.output import warn
from cuwheel.cli.target import add_python_argument, target_python

EXAMPLE = "cuwheel freeze > pipeline.yaml"


def configure(parser: argparse.ArgumentParser) -> None:
    add_python_argument(parser)


def run(args: argparse.Namespace) -> int:
    from cuwheel.environment.interpreter import read_interpreter
    from cuwheel.operations.installed import freeze

    text, warnings = freeze(read_interpreter(target_python(args.python)))
    # A manifest is UTF-8, whatever the console's code page.
    sys.stdout.buffer.write(text.encode())
    for warning in warnings:
        warn(warning)
    return 0
