"""Make scripts that start, whatever the path of their interpreter holds."""

import os
import re
from pathlib import Path
from typing import Any

from installer.scripts import Script

_LAUNCHERS = {"win_amd64": "win-amd64", "win_arm64": "win-arm64", "win32": "win-ia32"}
_LONGEST_SHEBANG = 127
_CODING = re.compile(rb"[ \t\f]*#.*?(coding[:=][ \t]*[-\w.]+)")


def generate_script(script: Script, python: Path, platform: str) -> tuple[str, bytes]:
    """The file name and contents of an entry point."""
    kind: Any = _LAUNCHERS.get(platform)
    if kind:
        return script.generate(str(python), kind)
    # `installer` would write the path as UTF-8, whatever the file system's encoding.
    name, data = script.generate("python", "posix")
    return name, with_shebang(data, python)


def with_shebang(script: bytes, python: Path) -> bytes:
    """Replace the first line of a Python script, so that `python` runs it."""
    path, body = os.fsencode(python), script.partition(b"\n")[2]
    if os.name == "nt":
        return (b'#!"%s"\n' if b" " in path else b"#!%s\n") % path + body
    # The kernel splits the line at white space, and Python refuses a script that is not UTF-8.
    if re.fullmatch(r"[^\s\ufffd]+", path.decode(errors="replace")) and len(path) + 2 <= _LONGEST_SHEBANG:
        return b"#!%s\n%s" % (path, body)
    escaped = re.sub(rb"[^\w ./+-]", lambda match: b"\\%03o" % ord(match[0]), path)
    coding = b" # " + match[1] if (match := _CODING.match(body)) else b""
    # After a form feed, `#` begins a comment for Python but a failing command for sh. Unlike a string
    # that hides the line, that leaves the script's docstring and `from __future__` valid.
    line = b"""\f#/ 2>/dev/null; exec "$(printf '%s')" "$0" "$@"%s""" % (escaped, coding)
    return b"#!/bin/sh\n%s\n%s" % (line, body)
