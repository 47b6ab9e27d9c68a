"""Let flags take the same forms as files."""

import argparse
from collections.abc import Callable
from typing import Any, TypeVar

from cuwheel.projects.flags import EXECUTORS

T = TypeVar("T")


def add_verbose_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-v", "--verbose", action="store_true", help="show each wheel, and not a summary")


def add_build_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--build-env",
        action="append",
        default=[],
        type=checked(parse_variable),
        metavar="NAME=VALUE",
        help="a variable for the source's build (may be repeated)",
    )
    parser.add_argument("--debug-info", action="store_true", help="keep the source's -lineinfo, -g and -G")
    add_network_argument(parser)
    parser.add_argument("--executor", choices=EXECUTORS, default="local", help="where the compilers run")


def add_network_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-network", action="store_true", help="let a build use the network even if its recipe does not"
    )


def add_line_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("as with pip and uv").add_argument
    for flags, metavar, meaning in (
        (("-e", "--editable"), "DIR", "use this project's Python files in place"),
        (("-c", "--constraint"), "FILE", "limit versions by this file"),
        (("--extra",), "E", "take this extra of a pyproject.toml"),
        (("--group",), "G", "take this dependency group of a pyproject.toml"),
        (("--only-binary",), "NAMES", "build no sdist of these packages, or of :all:"),
        (("--no-binary",), "NAMES", "take no wheel of these packages, or of :all:"),
    ):
        add(*flags, metavar=metavar, action="append", default=[], help=meaning)
    add("--pre", action="store_true", help="take pre-releases too")


def line_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_line_arguments` and `add_build_arguments` as the API's keywords."""
    lists = {
        "editables": args.editable,
        "constraint_files": args.constraint,
        "extras": args.extra,
        "groups": args.group,
    }
    lists |= {"only_binary": args.only_binary, "no_binary": args.no_binary}
    builds = {"build": args.build, "build_env": dict(args.build_env), "debug_info": args.debug_info}
    builds |= {"executor": args.executor, "allow_network": args.allow_network}
    return {key: value for key, value in lists.items() if value} | builds | {"prereleases": args.pre}


def parse_variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.isascii() and name.isidentifier()):
        raise ValueError(f"{name[:100]!r} is not a variable with its value; write one like FORCE_CUDA=1")
    return name, value


def checked(parse: Callable[[str], T]) -> Callable[[str], T]:
    """An argparse `type` that shows the parser's own message, where argparse would say "invalid value"."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as failure:
            raise argparse.ArgumentTypeError(str(failure)) from None

    return convert
