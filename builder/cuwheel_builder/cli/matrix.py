"""List the targets of recipes, as CI jobs.

There is one job for each recipe, platform, torch and CUDA, with all its Pythons. An empty --manifest,
--repo, --since or --arch counts as not given, so that a workflow can pass a variable that may be unset.
"""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.cli.arguments import checked
from cuwheel.cli.output import echo, echo_err, echo_json, warn
from cuwheel.documents.shipped import shipped_files
from cuwheel.documents.validators import PLATFORM
from cuwheel.manifest.load import load_manifest
from cuwheel_builder.publish.names import parse_repo
from cuwheel_builder.recipe.archs import ArchList

if TYPE_CHECKING:
    from cuwheel_builder.matrix.jobs import Matrix
    from cuwheel_builder.recipe.targets import Target

EXAMPLE = "cuwheel matrix --repo my-name/wheels"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipes",
        nargs="*",
        metavar="RECIPE",
        help="a path or a shipped name (default: all that are shipped)",
    )
    parser.add_argument(
        "--manifest",
        action="extend",
        nargs="*",
        metavar="M",
        help="only the targets that these manifests need",
    )
    parser.add_argument("--platform", type=checked(PLATFORM.parse), help="only this platform's targets")
    parser.add_argument(
        "--repo",
        type=checked(lambda text: text and parse_repo(text)),
        metavar="OWNER/NAME",
        help="leave out the wheels that this dataset has",
    )
    parser.add_argument(
        "--since", metavar="COMMIT", help="only targets whose files changed since this commit"
    )
    parser.add_argument(
        "--arch",
        type=checked(lambda text: ArchList.parse(text) if text.strip() else None),
        metavar="A",
        help="instead of each recipe's, like '8.6;9.0;12.0+PTX'; a CUDA leaves out those that it lacks",
    )
    parser.add_argument(
        "--group-torches",
        action="store_true",
        help="give a job several torches of one CUDA, which share kernels",
    )
    parser.add_argument("--json", action="store_true", help='print {"include": [...]}, a row for each job')
    parser.add_argument(
        "--github-output", type=Path, metavar="FILE", help="append the matrices `shards` and `links` to FILE"
    )


def run(args: argparse.Namespace) -> int:
    from cuwheel_builder.matrix.jobs import MOST_JOBS, make_matrix

    targets = _pending(args)
    if args.arch:
        _warn_of_pins(targets, args.repo)
    planned = make_matrix(targets, group_torches=args.group_torches, names_arch=bool(args.arch))
    if planned.deferred:
        warn(
            f"GitHub runs {MOST_JOBS} jobs at most, so {len(planned.deferred)} are left out. "
            "Run it again with --repo when these are published."
        )
    if args.github_output:
        _append_outputs(args.github_output, planned)
    if args.json:
        echo_json({"include": planned.link_rows()})
    else:
        _show(planned)
    return 0


def _listed(args: argparse.Namespace) -> list["Target"]:
    """The targets of the recipes, or with manifests those that the manifests need of the recipes."""
    from cuwheel_builder.recipe.format import load_recipe
    from cuwheel_builder.recipe.manifests import listed_targets
    from cuwheel_builder.recipe.targets import all_targets

    if not args.manifest:
        files = args.recipes or shipped_files("recipes")
        return [target for file in files for target in all_targets(load_recipe(str(file)))]
    names = {load_recipe(given).name for given in args.recipes}
    needed = (target for given in args.manifest for target in listed_targets(load_manifest(given)))
    return [target for target in needed if not names or target.recipe.name in names]


def _pending(args: argparse.Namespace) -> list["Target"]:
    from cuwheel_builder.matrix.architectures import shortfalls, with_architectures
    from cuwheel_builder.matrix.pending import touched_since, unpublished

    targets = [target for target in _listed(args) if args.platform in (None, target.platform)]
    if args.arch:
        listed, targets = targets, with_architectures(targets, args.arch)
        for warning in shortfalls(listed, args.arch):
            warn(warning)
    if args.repo:
        from cuwheel_builder.publish.dataset import Dataset

        dataset = Dataset(args.repo, lambda progress: echo_err(progress.text)).snapshot()
        if not dataset.commit:
            warn(f"The dataset {args.repo} does not exist yet, or is private. No target is left out.")
        targets = unpublished(targets, dataset)
    return touched_since(targets, args.since) if args.since else targets


def _warn_of_pins(targets: list["Target"], repo: str | None) -> None:
    """Warn of the pins that these targets will miss, in the manifests that `publish` would update."""
    from cuwheel_builder.matrix.architectures import unmet_pins
    from cuwheel_builder.publish.repository import manifests_in

    for warning in unmet_pins(targets, map(load_manifest, manifests_in(Path("manifests"))), repo):
        warn(warning)


def _append_outputs(path: Path, planned: "Matrix") -> None:
    """Append the matrices to GitHub's output file.

    GitHub fails on a matrix without rows, so that is written as nothing, which a job's `if` can test.
    """
    matrices = {"shards": planned.shard_rows(), "links": planned.link_rows()}
    with path.open("a", encoding="utf-8") as stream:
        for name, rows in matrices.items():
            stream.write(f"{name}={json.dumps({'include': rows}) if rows else ''}\n")


def _show(planned: "Matrix") -> None:
    if not planned.jobs:
        echo("Nothing to build.")
        return
    arch = ["arch"] if planned.jobs[0].names_arch else []
    table = [("recipe", "platform", "torch", "CUDA", *arch, "shards", "Python")] + [
        (
            row["recipe"],
            row["platform"],
            " ".join(row.get("torches", ())) or row["torch"] or "-",
            row["cuda"],
            *(row[key] for key in arch),
            str(row["shards"]),
            " ".join(row["python"]),
        )
        for row in planned.link_rows()
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    wheels = sum(len(job.targets) for job in planned.jobs)
    echo(f"wheels: {wheels}, link jobs: {len(planned.jobs)}, shard jobs: {len(planned.shard_rows())}")
