"""Let flags take the same forms as files."""

import argparse
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def add_verbose_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-v", "--verbose", action="store_true", help="show each wheel, and not a summary")


def checked(parse: Callable[[str], T]) -> Callable[[str], T]:
    """An argparse `type` that shows the parser's own message, where argparse would say "invalid value"."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as failure:
            raise argparse.ArgumentTypeError(str(failure)) from None

    return convert
