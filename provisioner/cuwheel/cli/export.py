"""Write the pins that fit one machine as hashed requirements or as pylock.toml, for pip and uv.

Only the manifest's own wheels are listed, so give --no-deps to the tool that reads them.
"""

import argparse
import sys
from pathlib import Path

from cuwheel.cli.output import echo_err
from cuwheel.cli.selection import add_machine_argument, add_manifest_arguments
from cuwheel.cli.target import python_unless_machine

EXAMPLE = "cuwheel export cuequivariance --format pylock --out pylock.toml"


def configure(parser: argparse.ArgumentParser) -> None:
    add_manifest_arguments(parser)
    add_machine_argument(parser)
    parser.add_argument("--format", choices=["requirements", "pylock"], default="requirements")
    parser.add_argument("--out", metavar="FILE", type=Path, help="where to write (default: standard output)")


def run(args: argparse.Namespace) -> int:
    from cuwheel.files import rewrite_text
    from cuwheel.machine.read import read_target
    from cuwheel.operations.export import format_pylock, format_requirements, plan_export
    from cuwheel.operations.options import Selection

    selection = Selection(
        manifest=args.manifest, names=args.names, sources=args.source, offline=args.offline, force=args.force
    )
    plan = plan_export(selection, read_target(python_unless_machine(args), args.machine))
    text = (format_pylock if args.format == "pylock" else format_requirements)(plan)
    if plan.skipped:
        echo_err(f"Skipped, as listed only for other platforms: {', '.join(plan.skipped)}")
    if args.out:
        rewrite_text(args.out, text)
    else:
        sys.stdout.write(text)
    return 0
