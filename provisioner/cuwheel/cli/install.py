"""Install the wheels that fit this machine: all of them, or none.

Give packages by name, wheel files or their URLs, or else one manifest and perhaps some of its packages.
Each wheel is checked against its SHA-256 and judged by its binaries before anything changes. Missing
dependencies are added, and torch is never touched. Run again, it repairs missing files.
"""

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from cuwheel.cli.events import Reporter, emit, reporting
from cuwheel.cli.output import echo, echo_err
from cuwheel.cli.searching import add_origin_argument
from cuwheel.cli.selection import (
    IN_A_DRY_RUN,
    add_link_mode_argument,
    add_request_arguments,
    selection_of,
    show_outcome,
)
from cuwheel.cli.target import add_machine_argument, confirm_target, is_in_doubt, target_python
from cuwheel.core.errors import CuwheelError
from cuwheel.operations.options import InstallOptions, Selection
from cuwheel.resolve.outcome import Outcome

EXAMPLE = (
    "cuwheel install flash-attn\n  cuwheel install dist --python ComfyUI_windows_portable/python_embeded"
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_request_arguments(parser)
    add_machine_argument(parser)
    parser.add_argument("-U", "--upgrade", action="store_true", help="search even if what is installed fits")
    for flag, meaning in {
        "--dry-run": "say what would change, and download no wheel",
        "--build": "build for this environment what has no published wheel that fits",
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
    options = InstallOptions(
        dry_run=args.dry_run,
        reinstall=args.reinstall,
        bytecode=args.compile,
        break_system_packages=args.break_system_packages,
        machine=args.machine,
        link_mode=args.link_mode,
    )
    if args.json:
        with reporting(as_json=True) as reporter:
            outcome = _install_or_build(args, python, options, reporter)
            if args.warm and not args.dry_run:
                from cuwheel.operations.warm.run import warm_outcome

                outcome = warm_outcome(outcome, reporter.listener)
        emit("result", outcome.as_json())
        return 0
    if args.dry_run:
        outcome = _install_or_build(args, python, options, None)
        show_outcome(outcome, IN_A_DRY_RUN)
        if outcome.unresolved:
            echo(f"Also to be installed, unpinned: {', '.join(outcome.unresolved)}")
        echo(f"Dry run: nothing was changed in {outcome.place}.")
        return 0
    _show_result(outcome := _install_or_build(args, python, options, None))
    if args.warm and (names := [step.wheel.name for step in outcome.steps if step.pinned]):
        from cuwheel.cli.warm import warm_installed
        from cuwheel.environment.interpreter import read_interpreter

        return warm_installed(read_interpreter(outcome.place), names)
    return 0


def _show_result(outcome: Outcome) -> None:
    show_outcome(outcome)
    echo(f"{'Done' if outcome.changed else 'Nothing to do'} for {outcome.place}.")


def _install_or_build(
    args: argparse.Namespace, python: str | Path | None, options: InstallOptions, events: Reporter | None
) -> Outcome:
    def install(selection: Selection) -> Outcome:
        from cuwheel.operations.api import install_selection

        # A person's progress bars must be gone before the builder prints.
        with nullcontext(events) if events else reporting(as_json=False) as reporter:
            return install_selection(selection, python, options, *reporter)

    selection = selection_of(args)
    policy = replace(selection.search.policy, offer_build=not (args.build or args.dry_run or args.offline))
    selection = replace(selection, search=replace(selection.search, policy=policy))
    try:
        return install(selection)
    except CuwheelError as error:
        if not (args.build and error.unpublished):
            raise
        if args.dry_run:
            error.fix = f"Without --dry-run, {', '.join(error.unpublished)} would be built."
            raise
        return _build_and_install(error, selection, python, options, install)


def _build_and_install(
    error: CuwheelError,
    selection: Selection,
    python: str | Path | None,
    options: InstallOptions,
    install: Callable[[Selection], Outcome],
) -> Outcome:
    """A wheel that was built may require another that has to be built, so this goes round."""
    from cuwheel.environment.interpreter import read_interpreter
    from cuwheel.operations.building import build_for, built_wheels

    executable = read_interpreter(python).executable
    built: set[str] = set()
    with built_wheels(executable) as directory:
        search = replace(selection.search, built=directory)
        while wanted := [each for each in error.unpublished if each not in built]:
            echo_err(f"No published wheel of {', '.join(wanted)} fits. Building from source.")
            build_for(wanted, executable, options.machine and options.machine.absolute(), directory)
            built.update(wanted)
            try:
                return install(replace(selection, search=search))
            except CuwheelError as later:
                error = later
    raise error
