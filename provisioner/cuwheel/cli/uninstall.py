"""Remove packages that cuwheel installed: all of them, or none. Their dependencies stay."""

import argparse

from cuwheel.cli.events import add_json_argument, emit, reporting
from cuwheel.cli.output import echo
from cuwheel.cli.selection import IN_A_DRY_RUN, show_outcome
from cuwheel.cli.target import add_python_argument, confirm_target, target_python

EXAMPLE = "cuwheel uninstall gsplat"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="+", help="a package that cuwheel installed")
    add_python_argument(parser)
    parser.add_argument("--dry-run", action="store_true", help="say what would be removed")
    parser.add_argument(
        "--break-system-packages", action="store_true", help="remove from an externally managed Python"
    )
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    from cuwheel.environment.interpreter import read_interpreter
    from cuwheel.installing.recovery import recover

    python = target_python(args.python)
    interpreter = read_interpreter(python)
    if not args.dry_run:
        confirm_target(python, may_ask=not args.json)
    with reporting(as_json=args.json) as (listener, on_plan):
        if not args.dry_run:
            recover(interpreter, listener)
        from cuwheel.operations.uninstall import uninstall

        outcome = uninstall(
            args.names,
            interpreter,
            listener,
            on_plan,
            dry_run=args.dry_run,
            break_system_packages=args.break_system_packages,
        )
    if args.json:
        emit("result", outcome.as_json())
        return 0
    show_outcome(outcome, IN_A_DRY_RUN if args.dry_run else None)
    python = interpreter.executable
    echo(f"Dry run: nothing was changed in {python}." if args.dry_run else f"Done for {python}.")
    return 0
