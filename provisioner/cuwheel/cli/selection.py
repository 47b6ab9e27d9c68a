"""The arguments and the report that `install`, `sync`, `download` and `export` share."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from cuwheel.cli.arguments import add_build_arguments, add_line_arguments, add_verbose_argument, line_keywords
from cuwheel.cli.events import add_json_argument
from cuwheel.cli.output import echo, warn
from cuwheel.cli.searching import add_search_arguments, search_keywords
from cuwheel.cli.target import add_python_argument
from cuwheel.core.files import LinkMode
from cuwheel.core.formatting import name_list
from cuwheel.resolve.outcome import Outcome, Step

MANIFEST_HELP = "a file, a directory with manifest.yaml, a URL or a shipped name"
IN_A_DRY_RUN = {
    "installed": "install",
    "replaced": "replace",
    "repaired": "repair",
    "kept": "keep",
    "removed": "remove",
}
_NOTES = {"jit": "runs by JIT; `cuwheel warm` precompiles its PTX", "partial": "runs in part"}


def add_manifest_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("manifest", metavar="MANIFEST", nargs="?", help=MANIFEST_HELP)
    add("names", metavar="NAME", nargs="*", default=[], help="only these packages")
    add_verbose_argument(parser)
    _add_shared_arguments(parser)


def add_request_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "names",
        metavar="REQUIREMENT|WHEEL|SOURCE|MANIFEST",
        nargs="*",
        default=[],
        help="a source is a directory, an sdist or git+URL. "
        "A manifest comes first: a file, a directory, a URL or a shipped name",
    )
    add(
        "-r",
        "--requirement",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="take the requirements in a requirements.txt, pyproject.toml, environment.yml or pylock.toml",
    )
    _add_shared_arguments(parser)
    add("--no-deps", action="store_true", help="leave dependencies out")
    add_json_argument(parser)
    add_source_building_arguments(parser)
    add_search_arguments(parser)


def add_source_building_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "build a package that has CUDA code and no published wheel that fits"
    parser.add_argument("--build", action="store_true", help=meaning)
    add_build_arguments(parser)
    add_line_arguments(parser)


def request_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_request_arguments` as the API's keywords."""
    request = {"requirement_files": args.requirement, "sources": args.source, "force": args.force}
    return request | {"dependencies": not args.no_deps} | line_keywords(args) | search_keywords(args)


def _add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    add_python_argument(parser)
    add_source_arguments(parser)
    parser.add_argument("--force", action="store_true", help="take the nearest wheel even if it does not fit")


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--source",
        metavar="S",
        action="append",
        default=[],
        help="a directory or URL to try first for a manifest",
    )
    add("--offline", action="store_true", help="use only the cache and local directories")


def add_link_mode_argument(parser: argparse.ArgumentParser) -> None:
    meaning = (
        "hardlink shares files with the cache and other environments (default: CUWHEEL_LINK_MODE, or copy)"
    )
    parser.add_argument("--link-mode", choices=get_args(LinkMode), help=meaning)


def show_outcome(
    outcome: Outcome,
    verbs: Mapping[str, str] | None = None,
    if_ordinary: str | None = "unpinned",
) -> None:
    """Print each step and warning. `verbs` may have other words for the actions."""
    for step in outcome.steps:
        verb = (verbs or {}).get(step.action, step.action)
        echo(f"{verb:<10} {_described(step, if_ordinary)}", None if step.action == "kept" else "green")
    for name, version in outcome.removed.items():
        echo(f"{(verbs or {}).get('removed', 'removed'):<10} {name} {version}", "green")
    for name in outcome.skipped:
        echo(f"{'skipped':<10} {name}: listed only for other platforms")
    fresh = [step for step in outcome.steps if step.action != "kept"]
    _show_unchecked({step.wheel.name: step.verdict.unchecked for step in fresh if step.verdict})
    for step in fresh:
        _remark_on(step)
    for step in outcome.steps:
        _warn_of(step)
    for warning in outcome.warnings:
        warn(warning)


def _show_unchecked(gaps: Mapping[str, Sequence[str]]) -> None:
    """A line names its packages unless it holds for all."""
    for gap in dict.fromkeys(gap for some in gaps.values() for gap in some):
        names = [name for name, some in gaps.items() if gap in some]
        echo(
            f"Not checked for {name_list(names)}: {gap}" if len(names) < len(gaps) else f"Not checked: {gap}"
        )


def _described(step: Step, if_ordinary: str | None) -> str:
    level = step.verdict.level if step.verdict else None
    origin = f"from {step.channel}" if step.channel else None if step.pinned else if_ordinary
    if step.source:
        origin = (
            "built from source"
            if step.source.startswith(f"{step.wheel.name}==")
            else f"built from {step.source}"
        )
    remarks = [
        step.previous and f"was {step.previous}",
        None if step.action == "kept" else origin,
        level and (_NOTES.get(level) or {"native": "runs natively", "no": "forced"}.get(level)),
    ]
    remark = "; ".join(filter(None, remarks))
    return f"{step.wheel.name} {step.wheel.version}" + (f" ({remark})" if remark else "")


def _remark_on(step: Step) -> None:
    wheel = step.wheel
    if step.is_unhashed and wheel.sha256:
        echo(f"No hash is listed for {wheel.file}. This download fixed its SHA-256: {wheel.sha256}")
    if step.verdict and not step.verdict.gpus and any(library.fatbins for library in wheel.libraries):
        from cuwheel.fit.format import gpus_needed

        echo(f"No GPU detected. {wheel.name} {gpus_needed(wheel)}.")


def _warn_of(step: Step) -> None:
    if step.non_commercial:
        licence = f" ({step.wheel.license})" if step.wheel.license else ""
        warn(f"The licence of {step.wheel.name}{licence} does not allow commercial use.")
    for problem in step.verdict.problems + step.verdict.warnings if step.verdict else ():
        fails_on_import = problem.code in ("library-missing", "glibcxx") and not problem.remarks
        fix = f"\n{problem.fix}" if fails_on_import and not problem.refuses else ""
        warn(f"{step.wheel.name}: {problem.code}: {problem.message}{fix}")
