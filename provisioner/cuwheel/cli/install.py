"""Install the wheels of a manifest that fit this machine: all of them, or none.

Each wheel is checked against its pinned SHA-256 and judged by its binaries before anything changes.
Missing dependencies are added, and torch is never touched. Run again, it repairs missing files.
"""

import argparse

from cuwheel.cli.output import echo
from cuwheel.cli.selection import add_manifest_arguments, add_no_deps_argument, show_outcome

EXAMPLE = "cuwheel install dist --python ComfyUI_windows_portable/python_embeded"

_FORESEEN = {"installed": "install", "replaced": "replace", "repaired": "repair", "kept": "keep"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_manifest_arguments(parser)
    add_no_deps_argument(parser)
    for flag, meaning in {
        "--dry-run": "say what would change, and download nothing",
        "--warm": "then precompile PTX into the driver's cache",
        "--reinstall": "write the packages again even if they look whole",
        "--compile": "compile bytecode now and not on first import",
        "--break-system-packages": "install into an externally managed Python",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)


def run(args: argparse.Namespace) -> int:
    from cuwheel.cli.display import progress_display
    from cuwheel.operations.api import install_manifest

    with progress_display() as listener:
        outcome = install_manifest(
            args.manifest,
            args.names,
            python=args.python,
            sources=args.source,
            dependencies=not args.no_deps,
            offline=args.offline,
            dry_run=args.dry_run,
            force=args.force,
            reinstall=args.reinstall,
            bytecode=args.compile,
            break_system_packages=args.break_system_packages,
            listener=listener,
        )
    show_outcome(outcome, _FORESEEN if args.dry_run else None)
    if args.dry_run:
        if outcome.unresolved:
            echo(f"pip would choose, unpinned: {', '.join(outcome.unresolved)}")
        echo(f"Dry run: nothing was changed in {outcome.place}.")
        return 0
    echo(f"{'Done' if outcome.changed else 'Nothing to do'} for {outcome.place}.")
    if args.warm:
        from cuwheel.cli.warm import warm_installed
        from cuwheel.environment.interpreter import read_interpreter

        names = [step.wheel.name for step in outcome.steps if step.pinned]
        return warm_installed(read_interpreter(outcome.place), names)
    return 0
