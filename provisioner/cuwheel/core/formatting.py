"""Sizes, counts, lists and shell commands as people read and write them."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

_NAMES_SHOWN = 5


def size_text(count: int) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def parse_size(text: str) -> int:
    if match := re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?)b?|b)|0", text.strip().lower()):
        power = "kmgt".index(match[2]) + 1 if match[2] else 0
        return int(float(match[1] or 0) * (1024 if match[3] else 1000) ** power)
    raise ValueError(f"{text!r} is not a size with its unit; write one like 500MB or 20GB")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration_text(seconds: float) -> str:
    """Write a rough length of time."""
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} hours"
    return counted(max(1, round(seconds / 60)), "minute")


def parse_duration(text: str) -> float:
    part = r"(\d{1,6}(?:\.\d+)?)([smh])"
    seconds = sum(
        float(number) * {"s": 1, "m": 60, "h": 3600}[unit] for number, unit in re.findall(part, text[:100])
    )
    if not re.fullmatch(f"({part})+", text) or not seconds:
        raise ValueError(f"{text[:100]!r} is not a duration; write one like 90s, 45m or 5h30m")
    return seconds


def join_names(words: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else "".join(words)


def and_more(shown: object, others: int) -> str:
    return f"{shown} and {others} more" if others else str(shown)


def name_list(names: Iterable[str], joint: str = "and") -> str:
    """Like `a, b and c`, or `a, b, c, d and 16 more`."""
    names = list(dict.fromkeys(names))
    if len(names) > _NAMES_SHOWN:
        names[_NAMES_SHOWN - 1 :] = [f"{len(names) - _NAMES_SHOWN + 1} more"]
    return join_names(names, joint)


_PLAIN = re.compile(r"[\w./:+=,-][\w./:+=,@~-]*")
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["`$!]|\\(\\|$|\n)')


def shell_command(*argv: str | Path, windows: bool = os.name == "nt") -> str:
    """Join `argv` for a shell. Double quotes are preferred, since cmd, PowerShell and sh all read them."""
    return " ".join(_quoted(str(word), windows) for word in argv)


def _quoted(word: str, windows: bool) -> str:
    if _PLAIN.fullmatch(word.replace("\\", "/") if windows else word):
        return word
    if windows:
        # No quoting suits both of its shells here. PowerShell's leaves cmd an error, and expands nothing.
        return "'" + word.replace("'", "''") + "'" if re.search(r'["`$]', word) else f'"{word}"'
    return shlex.quote(word) if _SPECIAL_IN_DOUBLE_QUOTES.search(word) else f'"{word}"'
