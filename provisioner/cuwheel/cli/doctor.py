"""Say whether wheels will run on a machine; if not, why, and how to fix it.

With no argument it judges torch and every installed package that uses CUDA or torch, whichever tool installed
it. If something is broken, it looks for one plan that repairs the environment, which --fix applies. It runs
their code only with --import, or to try what --fix has changed. The exit status is 3 if something does not
fit.
"""

import argparse
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from cuwheel.cli.arguments import add_network_argument, checked
from cuwheel.cli.display import progress_display
from cuwheel.cli.output import echo_json
from cuwheel.cli.searching import add_origin_argument, add_search_arguments, search_options
from cuwheel.cli.target import add_machine_argument, add_python_argument, confirm_target, target_python
from cuwheel.core.errors import CuwheelError, InputError, IntegrityError, MisfitError
from cuwheel.environment.interpreter import Interpreter, read_interpreter

if TYPE_CHECKING:
    from cuwheel.fit.remedies import TorchBuild
    from cuwheel.operations.doctor import Report

EXAMPLE = (
    "cuwheel doctor --fix\n"
    "  cuwheel doctor flash_attn-2.8.3+cu12torch2.9cxx11abiTRUE-cp312-cp312-linux_x86_64.whl"
)

_ONLY_WITH_FIX = ("dry_run", "yes", "torch", "break_system_packages", "allow_network")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "targets",
        metavar="WHEEL|MANIFEST",
        nargs="*",
        help="wheel files or URLs, a directory of them, or one manifest",
    )
    add_python_argument(parser)
    add_machine_argument(parser)
    add("--json", action="store_true", help="print the machine, the verdicts and the plan as JSON")
    add("--import", dest="imports", action="store_true", help="also import each package, in a child process")
    add(
        "--timeout",
        metavar="SECONDS",
        type=checked(_seconds),
        default=120,
        help="for each import (default: 120)",
    )
    add("--offline", action="store_true", help="use only the cache and local directories")
    add = parser.add_argument_group("repairing").add_argument
    add("--fix", action="store_true", help="show the plan, ask, apply it, and import what it changed")
    add("--dry-run", action="store_true", help="only show the plan")
    add("-y", "--yes", action="store_true", help="do not ask")
    add("--torch", metavar="V", type=checked(_torch), help="change to this torch, like 2.9 or 2.9.1+cu126")
    add("--break-system-packages", action="store_true", help="change an externally managed Python")
    add_network_argument(parser)
    add_origin_argument(parser)
    add_search_arguments(parser)


def run(args: argparse.Namespace) -> int:
    _check_flags(args)
    if args.targets:
        return _finish(_on_targets(args), args)
    python = target_python(args.python)
    interpreter = read_interpreter(python)
    if not args.fix:
        return _finish(_with_plan(examine(interpreter, args), args), args)
    if not args.dry_run:
        from cuwheel.installing.recovery import recover

        confirm_target(python)
        with progress_display() as listener:
            recover(interpreter, listener)
    from cuwheel.cli.fix import fix

    report, is_repaired = fix(interpreter, args)
    if args.json:
        echo_json(report.as_json())
    return 0 if is_repaired else MisfitError.exit_code


def examine(interpreter: Interpreter, args: argparse.Namespace) -> "Report":
    from cuwheel.operations.doctor import report_on_environment

    report = report_on_environment(
        interpreter, args.machine, search_options(args).flags, is_used=args.fix or args.imports
    )
    if args.imports and report.diagnosis:
        from cuwheel.operations.imports import try_imports

        return report.with_imports(
            try_imports(report.diagnosis.extensions, interpreter.sys_path, report.machine, args.timeout)
        )
    return report


def _with_plan(report: "Report", args: argparse.Namespace) -> "Report":
    if not (report.needs_plan and report.diagnosis):
        return report
    from cuwheel.operations.repair import Repairer

    try:
        with progress_display() as listener:
            repair = Repairer(report.diagnosis, search_options(args)).preview(listener)
    except CuwheelError as error:  # The verdicts stand without it.
        return replace(report, warnings=(*report.warnings, f"No plan could be made. {error}"))
    return report.with_repair(repair)


def _on_targets(args: argparse.Namespace) -> "Report":
    from cuwheel.installing.recovery import interruption_warnings
    from cuwheel.machine.described import described_machine
    from cuwheel.operations.doctor_wheels import report_on_targets

    machine = described_machine(args.python, args.machine, lambda: target_python(None))
    interpreter = machine.loader.packages.environment.interpreter if machine.loader else None
    with progress_display() as listener:
        machine = replace(machine, source_flags=search_options(args).flags)
        report = report_on_targets(args.targets, machine, listener, offline=args.offline)
    return replace(
        report, warnings=(*report.warnings, *(interruption_warnings(interpreter) if interpreter else ()))
    )


def _finish(report: "Report", args: argparse.Namespace) -> int:
    from cuwheel.cli.verdicts import show_report

    if args.json:
        echo_json(report.as_json())
    else:
        show_report(report, args.verbose)
    if report.repair and not args.json:
        from cuwheel.cli.fix import show_preview

        show_preview(report)
    return MisfitError.exit_code if not report.fits else IntegrityError.exit_code if report.unreadable else 0


def _check_flags(args: argparse.Namespace) -> None:
    for name in _ONLY_WITH_FIX if not args.fix else ():
        if getattr(args, name):
            raise InputError(f"--{name.replace('_', '-')} is for --fix.", "Add --fix, or leave it out.")
    if (args.fix or args.imports) and args.targets:
        flag = "--fix" if args.fix else "--import"
        raise InputError(f"{flag} works on what is installed.", "Leave out the wheels or the manifest.")


def _torch(text: str) -> "TorchBuild":
    from cuwheel.fit.remedies import TorchBuild

    if not (match := re.fullmatch(r"(\d{1,3}\.\d{1,3}(?:\.\d{1,3})?)(?:\+cu(\d\d)(\d))?", text, re.ASCII)):
        raise ValueError(f"{text!r} is not a release of torch like 2.9, 2.9.1 or 2.9.1+cu126")
    return TorchBuild(match[1], match[2] and f"{match[2]}.{match[3]}")


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(?:\.\d+)?", text, re.ASCII) or not float(text):
        raise ValueError(f"{text!r} is not a number of seconds above 0")
    return float(text)
