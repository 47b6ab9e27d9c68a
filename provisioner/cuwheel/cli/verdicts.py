"""Print verdicts."""

import textwrap
from dataclasses import replace
from typing import TYPE_CHECKING

from cuwheel.cli.output import say
from cuwheel.fit.advice import build_command
from cuwheel.fit.choose import Choice
from cuwheel.fit.verdict import Verdict
from cuwheel.fit.words import details, headline, machine_text, problem_text

if TYPE_CHECKING:
    from cuwheel.fit.report import Report

_COLOURS = {"native": "green", "jit": "green", "ok": "green", "partial": "yellow", "no": "red"}


def show_verdict(verdict: Verdict) -> None:
    say(headline(verdict), _COLOURS[verdict.level])
    if text := details(verdict):
        say(text)


def show_report(report: "Report", *, every_wheel: bool) -> None:
    """Unless `every_wheel` is wanted, one variant stands for each version of a package."""
    say(machine_text(report.machine))
    for problem in report.machine_problems:
        say(textwrap.indent(problem_text(problem), "  "), "red" if problem.refuses else "yellow")
    for warning in report.warnings:
        say(f"  warning: {warning}", "yellow")
    say()
    _show_choices(report.choices, every_wheel)
    for wheel in (choice.best.wheel for choice in report.choices.values() if choice.best):
        if wheel.file in report.unpublished:
            build = f", or build it: {build_command(wheel.build)}" if wheel.build else "."
            say(f"absent  {wheel.file} is not published: no source has it.", "yellow")
            say(f"  Give `cuwheel install` its directory or URL with --source{build}")
    for recipe in report.unbuilt:
        say(f"no      {recipe}: not built yet. To build it: cuwheel build {recipe}", "red")
    for sentence in report.unreadable:
        say(f"damaged {sentence} Install it again.", "red")
    if report.skipped:
        say(f"Skipped, since they are listed only for other platforms: {', '.join(report.skipped)}")
    elif not (report.choices or report.unbuilt or report.unreadable):
        say("There is no package here that uses CUDA or torch.")


def _show_choices(choices: dict[str, Choice], every_wheel: bool) -> None:
    """What was not checked for any wheel, such as the GPU where there is none, is said once."""
    gaps = [set(choice.best.unchecked) for choice in choices.values() if choice.best]
    common = sorted(set.intersection(*gaps)) if len(gaps) > 1 else []
    for name, choice in choices.items():
        if not choice.best and len(choice.ranked) > 1:
            say(f"None of the {len(choice.ranked)} wheels of {name} fits. The nearest:")
        for verdict in choice.relevant if every_wheel else _of_each_version(choice):
            show_verdict(replace(verdict, unchecked=tuple(g for g in verdict.unchecked if g not in common)))
    for gap in common:
        say(f"Not checked for any: {gap}")


def _of_each_version(choice: Choice) -> list[Verdict]:
    shown = [choice.best] if choice.best else list(choice.nearest)
    for verdict in choice.relevant:
        if all(verdict.wheel.version.public != each.wheel.version.public for each in shown):
            shown.append(verdict)
    return shown
