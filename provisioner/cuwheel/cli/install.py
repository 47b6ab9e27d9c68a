"""Install the wheels that fit this machine: all of them, or none.

Give what pip takes: names, wheels, directories, sdists and git URLs. Or give one manifest, and perhaps some
of its packages. A source is built for this torch and GPU, with no CUDA toolkit of your own.
Each wheel is checked against its SHA-256 and judged by its binaries before anything changes. Missing
dependencies are added, and torch is never touched. Run again, it repairs missing files.
"""

import argparse

from cuwheel.cli.events import emit, reporting
from cuwheel.cli.output import echo
from cuwheel.cli.searching import add_origin_argument
from cuwheel.cli.selection import (
    IN_A_DRY_RUN,
    add_link_mode_argument,
    add_request_arguments,
    request_keywords,
    show_outcome,
)
from cuwheel.cli.target import add_machine_argument, confirm_target, is_in_doubt, target_python
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.operations.api import install

EXAMPLE = (
    "cuwheel install flash-attn\n  cuwheel install dist --python ComfyUI_windows_portable/python_embeded"
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_request_arguments(parser)
    add_machine_argument(parser)
    parser.add_argument("-U", "--upgrade", action="store_true", help="search even if what is installed fits")
    for flag, meaning in {
        "--dry-run": "say what would change, and neither download a wheel nor build one",
        "--warm": "then precompile PTX into the driver's cache",
        "--reinstall": "write the packages again even if they look whole",
        "--compile": "compile bytecode now and not on first import",
        "--break-system-packages": "install into an externally managed Python",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    add_origin_argument(parser)
    add_link_mode_argument(parser)


def run(args: argparse.Namespace) -> int:
    python = target_python(args.python)
    if is_in_doubt(python) and not args.dry_run:
        confirm_target(python, may_ask=not args.json)
    with reporting(as_json=args.json) as (listener, on_plan):
        outcome = install(
            *args.names,
            python=python,
            machine=args.machine,
            dry_run=args.dry_run,
            warm=args.warm and args.json,
            reinstall=args.reinstall,
            bytecode=args.compile,
            break_system_packages=args.break_system_packages,
            link_mode=args.link_mode,
            listener=listener,
            on_plan=on_plan,
            **request_keywords(args),
        )
    if args.json:
        emit("result", outcome.as_json())
    elif args.dry_run:
        show_outcome(outcome, IN_A_DRY_RUN)
        if outcome.unresolved:
            echo(f"Only a download or a build shows what these require: {', '.join(outcome.unresolved)}")
        echo(f"Dry run: nothing was changed in {outcome.place}.")
    else:
        show_outcome(outcome)
        echo(f"{'Done' if outcome.changed else 'Nothing to do'} for {outcome.place}.")
        if args.warm and (names := [step.wheel.name for step in outcome.steps if step.pinned]):
            from cuwheel.cli.warm import warm_installed

            return warm_installed(read_interpreter(outcome.place), names)
    return 0
