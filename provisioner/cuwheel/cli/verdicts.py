"""Print verdicts."""

import os
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from cuwheel.cli.output import MORE_WITH_VERBOSE, echo
from cuwheel.fit import wording
from cuwheel.fit.choose import Choice
from cuwheel.fit.format import details, headline, machine_text, problem_text, remedy_lines
from cuwheel.fit.remedies import Build, Fix, Remedy, text
from cuwheel.fit.verdict import Verdict

if TYPE_CHECKING:
    from cuwheel.operations.doctor import Report

_COLOURS = {"native": "green", "jit": "green", "ok": "green", "partial": "yellow", "no": "red"}


def show_verdict(verdict: Verdict) -> None:
    echo(headline(verdict), _COLOURS[verdict.level])
    if lines := details(_unplanned(verdict)):
        echo(lines)


def _unplanned(verdict: Verdict) -> Verdict:
    """Without the fixes that only point to the plan, which is printed below with its command."""

    def is_shown(remedy: Remedy) -> bool:
        return not (isinstance(remedy, Fix) and remedy.purpose == text("planned"))

    problems = (replace(old, remedies=tuple(filter(is_shown, old.remedies))) for old in verdict.problems)
    return replace(verdict, problems=tuple(problems))


def show_report(report: "Report", verbose: bool) -> None:
    echo(machine_text(report.machine))
    for problem in report.machine_problems:
        echo(textwrap.indent(problem_text(problem), "  "), "red" if problem.refuses else "yellow")
    for warning in report.warnings:
        echo(f"  warning: {warning}", "yellow")
    echo()
    _show_choices(report.choices, every_wheel=not report.from_manifest, verbose=verbose)
    _show_unpublished(report)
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


def _show_unpublished(report: "Report") -> None:
    chosen = (choice.best.wheel for choice in report.choices.values() if choice.best)
    for wheel in (wheel for wheel in chosen if wheel.file in report.unpublished):
        echo(f"absent  {wheel.file} is not published: no source has it.", "yellow")
        if record := wheel.build:
            build = Build((record.recipe,), record.python, record.torch, record.cuda, (), os.name == "nt")
            echo(f"  To build it: {wording.build_command(build)}")
    if report.unpublished:
        echo("If you have such a wheel, give `cuwheel install` its directory or URL with --source.")


def _show_choices(choices: Mapping[str, Choice], *, every_wheel: bool, verbose: bool) -> None:
    """What several packages share is said once: a remedy, or what was not checked, such as the GPU."""
    gaps = [set(choice.best.gaps) for choice in choices.values() if choice.best]
    common = sorted(set.intersection(*gaps), key=wording.say) if len(gaps) > 1 else []
    misfits = {
        name: choice.nearest[0] for name, choice in choices.items() if choice.nearest and not choice.best
    }
    is_brief = sum(len(choices[name].nearest) for name in misfits) > 1 and not verbose
    for name, choice in choices.items():
        if not choice.best and len(choice.ranked) > 1:
            echo(f"None of the {len(choice.ranked)} wheels of {name} fits. The nearest:")
        for verdict in choice.relevant if every_wheel else _of_each_version(choice, 1 if is_brief else None):
            if is_brief and name in misfits:
                _show_causes(verdict)
            else:
                show_verdict(replace(verdict, gaps=tuple(g for g in verdict.gaps if g not in common)))
    for gap in common:
        echo(f"Not checked for any: {wording.say(gap)}")
    if is_brief:
        fixes = {name: _unplanned(verdict).remedies for name, verdict in misfits.items()}
        if remedies := remedy_lines(fixes):
            echo("\n".join(["", *remedies, MORE_WITH_VERBOSE]))


def _show_causes(verdict: Verdict) -> None:
    echo(headline(verdict), _COLOURS[verdict.level])
    for problem in verdict.problems:
        cause = wording.say(text("torchs-fault")) if problem.is_torchs_fault else problem.message
        echo(f"  {problem.code}: {cause}")


def _of_each_version(choice: Choice, misfits: int | None) -> list[Verdict]:
    """Pick one variant to show for each version, since a manifest has many."""
    shown = [choice.best] if choice.best else list(choice.nearest[:misfits])
    for verdict in choice.relevant:
        if all(verdict.wheel.version.public != other.wheel.version.public for other in shown):
            shown.append(verdict)
    return shown
