"""Write the pins that fit one machine for pip and uv: a manifest's, or else those that cuwheel installed.

Hashed requirements and pylock.toml list only those wheels, so give --no-deps to the tool that reads them.
`--format uv --out pyproject.toml` adds them and the torch to a uv project, so that `uv sync` keeps them.
"""

import argparse
import sys
from pathlib import Path

from cuwheel.cli.output import echo_err, warn
from cuwheel.cli.selection import add_manifest_arguments
from cuwheel.cli.target import add_machine_argument, target_machine, target_python

EXAMPLE = "cuwheel export cuequivariance --format pylock --out pylock.toml\n  cuwheel export --format uv"


def configure(parser: argparse.ArgumentParser) -> None:
    add_manifest_arguments(parser)
    add_machine_argument(parser)
    parser.add_argument(
        "--format",
        choices=["requirements", "pylock", "uv"],
        default="requirements",
        help="what to write (default: requirements)",
    )
    parser.add_argument("--out", metavar="FILE", type=Path, help="where to write (default: standard output)")


def run(args: argparse.Namespace) -> int:
    from cuwheel.core.files import rewrite_text
    from cuwheel.operations.export import (
        format_pylock,
        format_requirements,
        omissions,
        plan_export,
        refuse_overwriting,
    )
    from cuwheel.operations.options import Request, search_options

    search = search_options(offline=args.offline)
    request = Request(
        manifest=args.manifest, arguments=args.names, sources=args.source, search=search, force=args.force
    )
    if args.out and args.format != "uv":
        refuse_overwriting(args.out)
    if args.manifest is None:
        args.python = target_python(args.python) or sys.executable
    machine = target_machine(args)
    plan = plan_export(request, machine)
    if args.format == "uv":
        from cuwheel.operations.export_uv import format_uv

        text, changes, warnings = format_uv(plan, machine, args.out)
        for change in changes if args.out else ():
            echo_err(change)
        for warning in warnings:
            warn(warning)
    else:
        text = (format_pylock if args.format == "pylock" else format_requirements)(plan)
    if args.manifest is None and not args.names:
        for warning in omissions(plan):
            warn(warning)
    if plan.skipped:
        echo_err(f"Skipped, as listed only for other platforms: {', '.join(plan.skipped)}")
    if args.out:
        rewrite_text(args.out, text)
    else:
        sys.stdout.write(text)
    return 0
