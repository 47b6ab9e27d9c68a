"""Write and read the line that names a script's Python, whatever the path of that Python holds."""

import os
import re
from pathlib import Path

_LONGEST_SHEBANG = 127
_CODING = re.compile(rb"[ \t\f]*#.*?(coding[:=][ \t]*[-\w.]+)")
_PLAIN = re.compile(rb'#!"?((?:/|[A-Za-z]:|\\\\)[^\r\n]*?pythonw?[\d.]*t?(?:\.exe)?)"?\r?\n')
_THROUGH_SH = re.compile(rb"""#!/bin/sh\n\f#/ 2>/dev/null; exec "\$\(printf '(.*?)'\)".*?( # coding.*)?\n""")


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


def python_of_script(script: bytes) -> Path | None:
    """The Python that a script or a Windows launcher starts. None if it names none by its full path."""
    if match := _THROUGH_SH.match(script):
        return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), match[1])))
    match = _PLAIN.search(script) if script.startswith(b"MZ") else _PLAIN.match(script)
    return Path(os.fsdecode(match[1])) if match and b"/env " not in match[1] else None


def with_python(script: bytes, python: Path) -> bytes:
    """Make a script for which `python_of_script` has an answer start `python`."""
    if script.startswith(b"MZ") and (match := _PLAIN.search(script)):
        named = python.with_name(Path(os.fsdecode(match[1])).name)  # A windowed one starts pythonw.exe.
        return script[: match.start()] + with_shebang(script[match.start() :], named)
    return with_shebang(script.partition(b"\n")[2] if _THROUGH_SH.match(script) else script, python)
