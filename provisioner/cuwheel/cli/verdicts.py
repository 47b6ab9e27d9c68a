"""Print verdicts."""

import textwrap
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from cuwheel.cli.output import echo
from cuwheel.fit.advice import build_command
from cuwheel.fit.choose import Choice
from cuwheel.fit.format import details, headline, machine_text, problem_text
from cuwheel.fit.verdict import Verdict

if TYPE_CHECKING:
    from cuwheel.operations.doctor import Report

_COLOURS = {"native": "green", "jit": "green", "ok": "green", "partial": "yellow", "no": "red"}


def show_verdict(verdict: Verdict) -> None:
    echo(headline(verdict), _COLOURS[verdict.level])
    if text := details(verdict):
        echo(text)


def show_report(report: "Report") -> None:
    echo(machine_text(report.machine))
    for problem in report.machine_problems:
        echo(textwrap.indent(problem_text(problem), "  "), "red" if problem.refuses else "yellow")
    for warning in report.warnings:
        echo(f"  warning: {warning}", "yellow")
    echo()
    _show_choices(report.choices, every_wheel=not report.from_manifest)
    for wheel in (choice.best.wheel for choice in report.choices.values() if choice.best):
        if wheel.file in report.unpublished:
            build = f", or build it: {build_command(wheel.build)}" if wheel.build else "."
            echo(f"absent  {wheel.file} is not published: no source has it.", "yellow")
            echo(f"  Give `cuwheel install` its directory or URL with --source{build}")
    for recipe in report.unbuilt:
        echo(f"no      {recipe}: not built yet. To build it: cuwheel build {recipe}", "red")
    if imported := [name for name, problem in report.imports.items() if not problem]:
        echo(f"Imported: {', '.join(imported)}", "green")
    for sentence in report.unreadable:
        echo(f"damaged {sentence} Install it again.", "red")
    if report.skipped:
        echo(f"Skipped, since they are listed only for other platforms: {', '.join(report.skipped)}")
    elif not (report.choices or report.unbuilt or report.unreadable):
        other = "other " if report.machine.has_torch else ""
        echo(f"There is no {other}package here that uses CUDA or torch.")


def _show_choices(choices: Mapping[str, Choice], *, every_wheel: bool) -> None:
    """What was not checked for any wheel, such as the GPU where there is none, is said once."""
    gaps = [set(choice.best.unchecked) for choice in choices.values() if choice.best]
    common = sorted(set.intersection(*gaps)) if len(gaps) > 1 else []
    for name, choice in choices.items():
        if not choice.best and len(choice.ranked) > 1:
            echo(f"None of the {len(choice.ranked)} wheels of {name} fits. The nearest:")
        for verdict in choice.relevant if every_wheel else _of_each_version(choice):
            show_verdict(replace(verdict, unchecked=tuple(g for g in verdict.unchecked if g not in common)))
    for gap in common:
        echo(f"Not checked for any: {gap}")


def _of_each_version(choice: Choice) -> list[Verdict]:
    """Pick one variant to show for each version, since a manifest has many."""
    shown = [choice.best] if choice.best else list(choice.nearest)
    for verdict in choice.relevant:
        if all(verdict.wheel.version.public != each.wheel.version.public for each in shown):
            shown.append(verdict)
    return shown
