"""Write a static site: a package index for each torch and CUDA pair, and a page that picks a wheel.

The site of a dataset links to the dataset's files. The site of a directory holds copies of its wheels.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

from cuwheel.cli.output import echo, echo_err
from cuwheel.core.errors import InputError
from cuwheel.core.formatting import counted
from cuwheel.fetch.locations import is_url
from cuwheel_builder.publish.names import parse_dataset

EXAMPLE = "cuwheel index hf://datasets/my-name/wheels --out site"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="DIR", help="a build's output, or hf://datasets/OWNER/NAME[@REVISION]"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("site"),
        metavar="SITE",
        help="the directory to write (default: site)",
    )
    parser.add_argument("--title", metavar="TEXT", help="the page's heading (default: the dataset's name)")


def run(args: argparse.Namespace) -> int:
    from cuwheel_builder.index.model import from_dataset, from_directory
    from cuwheel_builder.index.site import write_site

    if is_url(args.source):
        catalog = from_dataset(*_dataset(args.source), lambda progress: echo_err(progress.text))
    elif args.out.resolve().is_relative_to(Path(args.source).resolve()):
        raise InputError(f"{args.out} lies inside {args.source}.", "Give --out a directory beside it.")
    else:
        catalog = from_directory(Path(args.source))
    write_site(replace(catalog, title=args.title or catalog.title), args.out)
    for index, count in sorted(Counter(offer.index for offer in catalog.offers).items()):
        echo(f"{args.out / index}: {counted(count, 'wheel')}")
    echo(f"The page is {args.out / 'index.html'}")
    return 0


def _dataset(given: str) -> tuple[str, str | None]:
    try:
        return parse_dataset(given)
    except ValueError:
        raise InputError(
            f"{given} is neither a directory nor a dataset.", "Write a dataset like hf://datasets/OWNER/NAME."
        ) from None
