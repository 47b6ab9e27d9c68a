"""The arguments of the commands that look for a package by its name."""

import argparse
from typing import Any

from cuwheel.cli.arguments import add_verbose_argument, checked
from cuwheel.operations import options
from cuwheel.sources.options import MAX_DOWNLOADS, SearchOptions


def add_search_arguments(parser: argparse.ArgumentParser, *, downloads: bool = True) -> None:
    add_verbose_argument(parser)
    add = parser.add_argument_group("finding packages by name").add_argument
    for flag, metavar, meaning in (
        ("--channel", "C", "search and trust a channel: its name, github:OWNER/REPO[@TAG] or hf://..."),
        ("--index", "URL", "also search this package index"),
        ("--find-links", "URL|DIR", "also search this page or directory"),
    ):
        add(flag, metavar=metavar, action="append", default=[], help=f"{meaning} (may be repeated)")
    add("--no-index", action="store_true", help="leave out the package index that pip is set up with")
    add("--refresh", action="store_true", help="ask for each listing again, however fresh the cached one")
    parser.set_defaults(upgrade=False, offline=False, allow_other_origin=[])
    if not downloads:
        parser.set_defaults(max_downloads=MAX_DOWNLOADS, allow_older_torch=False, allow_no_kernels=False)
        return
    add(
        "--max-downloads",
        metavar="N",
        type=checked(_positive),
        default=MAX_DOWNLOADS,
        help="how many wheels of one package may be downloaded to find one that fits (default: %(default)s)",
    )
    add(
        "--allow-older-torch",
        action="store_true",
        help="take a wheel for an earlier torch if its symbols resolve",
    )
    add("--allow-no-kernels", action="store_true", help="take a CUDA extension's wheel that has no kernels")


def add_origin_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-other-origin",
        metavar="NAME",
        action="append",
        default=[],
        help="let this installed package be replaced from elsewhere than it came (may be repeated)",
    )


def search_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """These flags as the API's keywords."""
    same = ("find_links", "no_index", "offline", "refresh", "upgrade", "max_downloads")
    allowed = ("allow_other_origin", "allow_older_torch", "allow_no_kernels")
    return {"channels": args.channel, "indexes": args.index} | {
        name: getattr(args, name) for name in same + allowed
    }


def search_options(args: argparse.Namespace) -> SearchOptions:
    return options.search_options(**search_keywords(args))


def _positive(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and int(text[:9])):
        raise ValueError(f"{text!r} is not a whole number above 0")
    return int(text[:9])
