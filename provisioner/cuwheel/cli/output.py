"""Print text that may come from a file or a server without letting it drive the terminal."""

import os
import re
import sys
from collections.abc import Sequence
from typing import Any, TextIO

# Control characters but tab and newline, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")
_COLOURS = {"red": 31, "green": 32, "yellow": 33}

MORE_WITH_VERBOSE = "Add --verbose to see more."


def sanitize(text: str) -> str:
    """Escape control characters, and hide any password in a URL."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], without_credentials(text))


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("***@", text)


def echo(text: str = "", colour: str | None = None) -> None:
    """A result, on standard output."""
    _write(sys.stdout, text, colour)


def echo_err(text: str, colour: str | None = None) -> None:
    """Progress or a remark, on standard error."""
    _write(sys.stderr, text, colour)


def warn(text: str) -> None:
    echo_err(f"warning: {text}", "yellow")


def confirm(question: str) -> bool:
    """Ask at a terminal. Anywhere else the answer is no."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    _write(sys.stderr, f"{question} [y/N] ", "yellow", end="")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def echo_json(data: Any) -> None:
    import json

    sys.stdout.write(json.dumps(data, indent=2) + "\n")


def echo_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _write(stream: TextIO, text: str, colour: str | None, end: str = "\n") -> None:
    encoding = stream.encoding or "utf-8"
    text = sanitize(text).encode(encoding, "backslashreplace").decode(encoding)
    # The classic Windows console shows escape codes as they are; Windows Terminal sets WT_SESSION.
    understood = os.name != "nt" or "WT_SESSION" in os.environ
    if colour and understood and is_terminal(stream) and not os.environ.get("NO_COLOR"):
        text = f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"
    stream.write(text + end)
    stream.flush()
