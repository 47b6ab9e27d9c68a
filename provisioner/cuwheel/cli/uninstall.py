"""Remove packages that cuwheel installed: all of them, or none. Their dependencies stay."""

import argparse

from cuwheel.cli.output import echo, warn
from cuwheel.cli.target import add_python_argument, confirm_target, target_python

EXAMPLE = "cuwheel uninstall gsplat"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="+")
    add_python_argument(parser)
    parser.add_argument("--dry-run", action="store_true", help="say what would be removed")
    parser.add_argument(
        "--break-system-packages", action="store_true", help="remove from an externally managed Python"
    )


def run(args: argparse.Namespace) -> int:
    from cuwheel.cli.display import progress_display
    from cuwheel.environment.interpreter import read_interpreter
    from cuwheel.install.recovery import recover

    python = target_python(args.python)
    interpreter = read_interpreter(python)
    if not args.dry_run:
        confirm_target(python)
    with progress_display() as listener:
        if not args.dry_run:
            recover(interpreter, listener)
        from cuwheel.operations.uninstall import uninstall

        removal = uninstall(
            args.names,
            interpreter,
            listener,
            dry_run=args.dry_run,
            break_system_packages=args.break_system_packages,
        )
    for package in removal.packages:
        echo(f"{'remove' if args.dry_run else 'removed':<10} {package}", "green")
    for warning in removal.warnings:
        warn(warning)
    python = interpreter.executable
    echo(f"Dry run: nothing was changed in {python}." if args.dry_run else f"Done for {python}.")
    return 0
