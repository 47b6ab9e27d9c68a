"""Let flags take the same forms as files."""

import argparse
from collections.abc import Callable
from typing import TypeVar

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
        help="a variable for the source's build; repeatable",
    )
    parser.add_argument("--debug-info", action="store_true", help="keep the source's -lineinfo, -g and -G")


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
