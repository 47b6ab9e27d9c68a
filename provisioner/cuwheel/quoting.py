"""Write a command for a person to paste, whatever the paths in it hold."""

import os
import re
import shlex
from pathlib import Path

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
