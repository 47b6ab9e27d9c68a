"""Show what a wheel's binaries hold: device code, what they link, and what the name claims.

It reads Linux and Windows wheels on either system, and needs no CUDA toolkit. It runs nothing in the wheel.
"""

import argparse
from pathlib import Path

from cuwheel.cli.output import say, say_json

EXAMPLE = "cuwheel inspect gsplat-1.5.3+cu130torch2.11-cp312-cp312-manylinux_2_28_x86_64.whl"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wheel", metavar="WHEEL", type=Path, help="a .whl file")
    parser.add_argument("--json", action="store_true", help="print every fact, with the imported symbols")


def run(args: argparse.Namespace) -> int:
    from cuwheel.cli.facts import facts_json, facts_text
    from cuwheel.wheel.read import read_wheel

    wheel = read_wheel(args.wheel)
    if args.json:
        say_json(facts_json(wheel))
    else:
        say(facts_text(wheel))
    return 0
