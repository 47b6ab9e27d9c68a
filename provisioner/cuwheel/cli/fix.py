"""Show `doctor`'s plan, and for --fix ask, apply it and check again."""

import argparse
import sys
import textwrap
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace

from cuwheel.cli.display import progress_display
from cuwheel.cli.doctor import examine
from cuwheel.cli.output import confirm, echo, warn
from cuwheel.cli.searching import search_options
from cuwheel.cli.verdicts import show_report
from cuwheel.core.errors import InputError, Offer
from cuwheel.environment.interpreter import Interpreter
from cuwheel.fit import wording
from cuwheel.operations.doctor import Report
from cuwheel.operations.repair import Repairer, import_changes
from cuwheel.resolve.repair import Repair

_NOT_DOWNLOADED = "This goes by names and metadata. A wheel whose binaries do not fit gives way to the next."


def fix(interpreter: Interpreter, args: argparse.Namespace) -> tuple[Report, bool]:
    """Return the last report, and whether all is repaired, or in a dry run would be."""
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        report = examine(interpreter, args)
        assert report.diagnosis
        if not (report.needs_plan or args.torch):
            show_report(report, args.verbose)
            echo("\nThere is nothing to repair.")
            return report, report.fits
        repairer = Repairer(report.diagnosis, search_options(args), args.torch, args.allow_network)
        with progress_display() as listener:
            preview = repairer.preview(listener)
        report = report.with_repair(preview)
        show_report(report, args.verbose)
        _show(preview, "The plan:")
        if args.dry_run or not preview.steps:
            opening = "Dry run: nothing" if args.dry_run else "Nothing"
            echo(f"{opening} was changed in {interpreter.executable}.")
            return report, not preview.unrepaired and (report.fits or bool(preview.steps))
        _ask(args, f"Apply this plan to {interpreter.executable}?")
        repair = _apply(repairer, preview, args)
        echo("\nChecking again.")
        report = examine(interpreter, args)
        if not args.imports:
            report = report.with_imports(import_changes(repair, repairer.diagnosis, report, args.timeout))
        report = report.with_repair(replace(repair, is_applied=True))
        show_report(report, args.verbose)
        return report, report.fits and not (
            report.unreadable or (args.torch and "torch" in repair.unrepaired)
        )


def show_preview(report: Report) -> None:
    assert report.repair
    _show(report.repair, "The plan:")
    if report.repair.steps:
        echo(f"{_NOT_DOWNLOADED}\nTo apply it: {wording.doctor_fix(report.machine)}")


def _apply(repairer: Repairer, preview: Repair, args: argparse.Namespace) -> Repair:
    with ExitStack() as work:
        with progress_display() as listener:
            repair, apply = work.enter_context(
                repairer.downloaded(listener, break_system_packages=args.break_system_packages)
            )
        if repair.steps != preview.steps or repair.unrepaired.keys() != preview.unrepaired.keys():
            _show(repair, "With the wheels downloaded, the plan is:")
            if repair.steps and repair.departs_from(preview):
                _ask(args, "Apply this one?")
        _make_changes(repair, apply)
    return repair


def _make_changes(repair: Repair, apply: Callable[[], tuple[str, ...]]) -> None:
    if not repair.steps:
        echo("Nothing was changed.")
        return
    for warning in apply():
        warn(warning)
    echo("The plan was applied.", "green")


def _ask(args: argparse.Namespace, question: str) -> None:
    if not (args.yes or confirm(question)):
        error = InputError("The plan was not confirmed, so nothing was changed.")
        error.offers = (Offer("To apply it without a question", ("--yes",)),)
        raise error


def _show(repair: Repair, title: str) -> None:
    if repair.steps:
        echo(f"\n{title}")
    for step in repair.steps:
        remarks = "; ".join(
            filter(None, [step.previous and f"was {step.previous}", step.channel and f"from {step.channel}"])
        )
        echo(f"  {step.action:<8} {step.name} {step.version}" + (f" ({remarks})" if remarks else ""), "green")
    if repair.plan.unresolved:
        echo(f"  {'install':<8} whatever {', '.join(repair.plan.unresolved)} requires", "green")
    for warning in repair.plan.warnings:
        echo(f"  warning: {warning}", "yellow")
    for name, cause in repair.unrepaired.items():
        echo(f"\nCannot repair {name}:\n{textwrap.indent(cause, '  ')}", "red")
