"""Show what a wheel's binaries hold: device code, what they link, and what the name claims.

It reads Linux and Windows wheels on either system, and needs no CUDA toolkit. It runs nothing in the wheel.
"""

import argparse

from cuwheel.cli.display import progress_display
from cuwheel.cli.output import echo, echo_json

EXAMPLE = "cuwheel inspect gsplat-1.5.3+cu130torch2.11-cp312-cp312-manylinux_2_28_x86_64.whl"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wheels", metavar="WHEEL", nargs="+", help=".whl files or their URLs")
    parser.add_argument("--json", action="store_true", help="print every fact; a list for several wheels")


def run(args: argparse.Namespace) -> int:
    from cuwheel.cli.facts import facts_json, facts_text
    from cuwheel.operations.inspect import inspect_wheel

    with progress_display() as listener:
        wheels = [inspect_wheel(wheel, listener).facts for wheel in args.wheels]
    if args.json:
        echo_json(list(map(facts_json, wheels)) if len(wheels) > 1 else facts_json(wheels[0]))
    else:
        echo("\n\n".join(map(facts_text, wheels)))
    return 0
