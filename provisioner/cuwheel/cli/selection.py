"""The arguments and the report that `install`, `download` and `export` share."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from cuwheel.cli.output import echo, warn
from cuwheel.outcome import Outcome, Step

_NOTES = {"jit": "runs by JIT; --warm precompiles its PTX", "partial": "runs in part"}


def add_manifest_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "manifest",
        metavar="MANIFEST",
        help="a file, a directory with manifest.yaml, a URL or a shipped name",
    )
    add("names", metavar="NAME", nargs="*", default=[], help="only these packages")
    add(
        "--python",
        metavar="EXE",
        help="an interpreter or an environment's directory (default: cuwheel's own)",
    )
    add("--source", metavar="S", action="append", default=[], help="a directory or URL to try first")
    add("--force", action="store_true", help="take the nearest wheel even if it does not fit")
    add("--offline", action="store_true", help="use only the cache and local directories")


def add_machine_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--machine", metavar="FILE", type=Path, help="choose for the machine that FILE describes"
    )


def add_no_deps_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-deps", action="store_true", help="leave ordinary dependencies out")


def show_outcome(outcome: Outcome, verbs: Mapping[str, str] | None = None) -> None:
    """Print each step and warning. `verbs` may have other words for the actions."""
    for step in outcome.steps:
        verb = (verbs or {}).get(step.action, step.action)
        echo(f"{verb:<10} {_described(step)}", None if step.action == "kept" else "green")
    for name in outcome.skipped:
        echo(f"{'skipped':<10} {name}: listed only for other platforms")
    fresh = [step for step in outcome.steps if step.action != "kept"]
    for gap in dict.fromkeys(gap for step in fresh if step.verdict for gap in step.verdict.unchecked):
        echo(f"Not checked: {gap}")
    for step in outcome.steps:
        _warn_of(step)
    for warning in outcome.warnings:
        warn(warning)


def _described(step: Step) -> str:
    level = step.verdict.level if step.verdict else None
    remarks = [
        step.previous and f"was {step.previous}",
        None if step.pinned else "unpinned, chosen by pip",
        level and (_NOTES.get(level) or {"native": "runs natively", "no": "forced"}.get(level)),
    ]
    remark = "; ".join(filter(None, remarks))
    return f"{step.wheel.name} {step.wheel.version}" + (f" ({remark})" if remark else "")


def _warn_of(step: Step) -> None:
    if step.non_commercial:
        licence = f" ({step.wheel.license})" if step.wheel.license else ""
        warn(f"The licence of {step.wheel.name}{licence} does not allow commercial use.")
    for problem in step.verdict.problems + step.verdict.warnings if step.verdict else ():
        warn(f"{step.wheel.name}: {problem.code}: {problem.message}")
