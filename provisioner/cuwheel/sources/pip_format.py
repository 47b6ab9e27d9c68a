"""Split a file in pip's requirements format into lines, and each line into a requirement and options."""

import argparse
import functools
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any, NoReturn

from cuwheel.fetch.locations import check_source, is_url

_COMMENT = re.compile(r"(?:^|\s)#.*")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_FIRST_OPTION = re.compile(r"(?:^|\s)(?=--?[a-z])")
_PLACES = (
    ("-r", "--requirement"),
    ("-c", "--constraint"),
    ("-e", "--editable"),
    ("-i", "--index-url", "--pypi-url"),
    ("--extra-index-url",),
    ("-f", "--find-links"),
)
_VALUES = ("--hash", "--trusted-host", "--no-binary", "--only-binary")
_SWITCHES = ("--no-index", "--pre", "--prefer-binary", "--require-hashes", "--no-require-hashes")

Option = tuple[str, str]
"""An option's long name, and its value or the empty string."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message[0].upper()}{message[1:200]}.")


class _Collect(argparse.Action):
    """Keeps the options in the order of the line."""

    def __call__(self, parser: object, namespace: argparse.Namespace, values: Any, _: object = None) -> None:
        # argparse drops the `--` of `-f--` in some Pythons, and takes it for the value in others.
        words = [word for word in (values if isinstance(values, list) else [values]) if word != "--"]
        if words[1:] and is_url(words[0]):
            raise ValueError(f"{words[1][:100]} follows a URL, and is no option.")
        if self.nargs == "+" and self.dest != "editable":
            check_source(" ".join(words))
        namespace.options.append((f"--{self.dest.replace('_', '-')}", " ".join(words)))


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number: joined, without comments, and with variables put in as pip does."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = _COMMENT.sub("", line).rstrip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := "".join(parts).strip():
                yield number - len(parts) + 1, _VARIABLE.sub(_value_of, whole)
            parts = []


def split_line(line: str) -> tuple[str, list[Option]]:
    """The requirement, which may be empty, and the options after it. Raise ValueError for an unknown one."""
    requirement, *rest = _FIRST_OPTION.split(line, maxsplit=1)
    if not rest:
        return requirement, []
    lexer = shlex.shlex(rest[0], posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""  # Windows' paths have backslashes.
    parsed, unknown = _parser().parse_known_args(list(lexer), argparse.Namespace(options=[]))
    if unknown:
        raise ValueError(f"cuwheel does not know the option {unknown[0][:100]}.", "Remove it.")
    return requirement.strip(), parsed.options


@functools.cache
def _parser() -> _Parser:
    """As with pip, an option may be abbreviated. A path may have spaces without quotes."""
    parser = _Parser(add_help=False)
    for flags in _PLACES:
        parser.add_argument(*flags, action=_Collect, nargs="+")
    for flag in _VALUES:
        parser.add_argument(flag, action=_Collect)
    for flag in _SWITCHES:
        parser.add_argument(flag, action=_Collect, nargs=0)
    return parser


def _value_of(variable: re.Match[str]) -> str:
    return os.environ.get(variable[1]) or variable[0]
