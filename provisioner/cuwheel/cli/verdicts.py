"""Print verdicts."""

import textwrap
from dataclasses import replace
from typing import TYPE_CHECKING

from cuwheel.cli.output import say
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


def show_report(report: "Report") -> None:
    say(machine_text(report.machine))
    for problem in report.machine_problems:
        say(textwrap.indent(problem_text(problem), "  "), "red" if problem.refuses else "yellow")
    say()
    _show_choices(report.choices)
    for recipe in report.unbuilt:
        say(f"no      {recipe}: not built yet. To build it: cuwheel build {recipe}", "red")
    for sentence in report.unreadable:
        say(f"damaged {sentence} Install it again.", "red")
    if report.skipped:
        say(f"Skipped, since they are listed only for other platforms: {', '.join(report.skipped)}")
    elif not (report.choices or report.unbuilt or report.unreadable):
        say("There is no package here that uses CUDA or torch.")


def _show_choices(choices: dict[str, Choice]) -> None:
    """What was not checked for any wheel, such as the GPU where there is none, is said once."""
    gaps = [set(choice.best.unchecked) for choice in choices.values() if choice.best]
    common = sorted(set.intersection(*gaps)) if len(gaps) > 1 else []
    for name, choice in choices.items():
        if not choice.best and len(choice.ranked) > 1:
            say(f"None of the {len(choice.ranked)} wheels of {name} fits. The nearest:")
        for verdict in [choice.best] if choice.best else choice.nearest:
            show_verdict(replace(verdict, unchecked=tuple(g for g in verdict.unchecked if g not in common)))
    for gap in common:
        say(f"Not checked for any: {gap}")
