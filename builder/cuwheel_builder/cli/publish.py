"""Upload built wheels to a Hugging Face dataset, and pin the commit in the manifests.

Each wheel is held against its hash again. Wheels that the dataset has are skipped, and a published
file is never replaced. The token is HF_TOKEN, or the one that `hf auth login` saved.
"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.cli.arguments import checked
from cuwheel.cli.output import echo, echo_err, is_terminal, warn
from cuwheel.core.errors import InputError
from cuwheel_builder.publish.names import parse_repo

if TYPE_CHECKING:
    from cuwheel_builder.publish.repository import Repinned
    from cuwheel_builder.publish.snapshot import Snapshot
    from cuwheel_builder.publish.upload import Published

EXAMPLE = "cuwheel publish dist --repo my-name/wheels --create"

_MANIFESTS = "manifests"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "directory", type=Path, metavar="DIR", help="a build's output, or a directory of several"
    )
    parser.add_argument(
        "--repo", required=True, type=checked(parse_repo), metavar="OWNER/NAME", help="the dataset"
    )
    parser.add_argument("--create", action="store_true", help="make the dataset if it does not exist")
    parser.add_argument("--private", action="store_true", help="with --create: make it private")
    parser.add_argument(
        "--manifests",
        type=Path,
        metavar="DIR",
        help="the manifests to pin the commit in (default: ./manifests, if there is one)",
    )
    parser.add_argument(
        "--keep-going", action="store_true", help="when a wheel is refused, publish the others and then fail"
    )
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")


def run(args: argparse.Namespace) -> int:
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    from cuwheel_builder.publish import repository
    from cuwheel_builder.publish.built import read_built, refusal_error
    from cuwheel_builder.publish.upload import PublishOptions, publish

    if args.private and not args.create:
        raise InputError("--private applies to a new dataset.", "Add --create, or change it on the Hub.")
    if args.manifests and not args.manifests.is_dir():
        raise InputError(
            f"{args.manifests} is not a directory.", "Give the directory that holds the manifests."
        )
    directory = args.manifests or Path(_MANIFESTS)
    # A bad manifest is better found before the upload than after it.
    repository.sums_of(directory)
    built = read_built(args.directory)

    if not is_terminal(sys.stderr):
        disable_progress_bars()
    options = PublishOptions(args.create, args.private, args.keep_going, args.dry_run)
    published = publish(built, args.repo, options, lambda progress: echo_err(progress.text))
    _show(published, args.dry_run)

    if not args.dry_run:
        _pin(published.dataset, built.directories, directory)
    if published.refused:
        raise refusal_error(published.refused, "These wheels were left out")
    return 0


def _pin(dataset: "Snapshot", builds: tuple[Path, ...], manifests: Path) -> None:
    from cuwheel.manifest.model import MANIFEST_NAME
    from cuwheel_builder.publish import repository

    pipelines = repository.manifests_in(manifests)
    for path in [*(path for directory in builds for path in directory.glob(MANIFEST_NAME)), *pipelines]:
        _show_pins(repository.repin(path, dataset), dataset.source)
    # Beside a directory of another name, the checksum file would be somebody else's.
    if pipelines and manifests.resolve().name == _MANIFESTS and repository.write_sums(manifests):
        echo(f"updated {repository.sums_path(manifests)}")


def _show(published: "Published", dry_run: bool) -> None:
    dataset = published.dataset
    if not dataset.commit:
        echo(f"would create {dataset.name}")
    for file in published.added:
        echo(f"{'would add' if dry_run else 'added'} {file}", "green")
    for name in published.documents if dry_run else ():
        echo(f"would write {name}")
    where = dataset.name if dry_run else dataset.source
    echo(f"{len(published.added)} new, {len(published.present)} already there: {where}")


def _show_pins(repinned: "Repinned", source: str) -> None:
    if repinned.changed:
        echo(f"updated {repinned.path}")
    for file in repinned.differing:
        warn(
            f"{repinned.path} pins other bytes for {file} than the dataset has. "
            f"To take the dataset's, copy its entry from {source}/manifest.yaml."
        )
    for file in repinned.lacking:
        warn(f"{repinned.path} pins {file}, which is not published.")
