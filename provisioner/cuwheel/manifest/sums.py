"""Checksum files: written as `sha256sum` writes them, read as any common tool does."""

import re
from collections.abc import Mapping
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.documents.text import read_text
from cuwheel.documents.validators import RELATIVE_PATH

SUMS_NAME = "SHA256SUMS.txt"
DEPENDENCIES = "dependencies"
"""The directory in which `download` puts them. The sums list them, and the manifest does not."""

_LONGEST_LINE = 4096
_PROBLEMS_SHOWN = 20
_HASH = r"(?:sha-?256[:=] ?)?(?P<hash>[0-9a-f]{64})"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_HASH}\s+\*?(?P<name>\S.*)",  # sha256sum
        rf"sha2?-?256 ?\((?P<name>.+)\) ?= ?{_HASH}",  # BSD and openssl
        rf"sha256\s+{_HASH}\s+(?P<name>\S.*)",  # Get-FileHash
        rf'(?:"sha256",)?"?{_HASH}"?[,;] ?(?P<name>\S.*)',  # Export-Csv
        rf"(?P<name>\S+?)[:,]?\s+{_HASH}",  # release notes
    )
]
_NO_SUM = re.compile(
    r'[#;].*|[-\s]*|("?algorithm"?[\s,]+)?"?hash"?[\s,]+"?path"?|certutil: -hashfile .*', re.IGNORECASE
)
_CERTUTIL = re.compile(r"^SHA256 hash of (.+):\n([0-9a-f]{64})$", re.IGNORECASE | re.MULTILINE)
_ABSOLUTE = re.compile(r"[/\\]|[a-z]:[/\\]", re.IGNORECASE)


def read_sums(path: Path) -> dict[str, str]:
    return parse_sums(read_text(path), str(path))


def parse_sums(text: str, origin: str) -> dict[str, str]:
    """Each file's path, relative and with `/`, to its SHA-256. `origin` names the file in errors."""
    found: dict[str, tuple[str, int]] = {}
    problems = []
    for number, line in enumerate(_CERTUTIL.sub(r"\2  \1\n", text).split("\n"), 1):
        if _NO_SUM.fullmatch(line := line.strip()):
            continue
        try:
            name, sha256 = _parse_line(line)
        except ValueError as failure:
            problems.append(f"{origin}:{number}: {failure}")
        else:
            known, first = found.setdefault(name, (sha256, number))
            if known != sha256:
                problems.append(f"{origin}:{number}: {name} has another hash on line {first}")
        if len(problems) == _PROBLEMS_SHOWN:
            break
    if problems:
        raise InputError("\n".join(problems), "Correct the file, or make it again with `sha256sum *.whl`.")
    return {name: sha256 for name, (sha256, _) in found.items()}


def is_wheel_to_pin(file: str) -> bool:
    """Whether a path inside a source is one of its own wheels.

    Hidden directories hold environments and caches, and macOS leaves a `._name.whl` beside each file.
    """
    hidden = "/." in f"/{file}"
    return file.lower().endswith(".whl") and not hidden and not file.startswith(f"{DEPENDENCIES}/")


def format_sums(sums: Mapping[str, str]) -> str:
    return "".join(f"{sums[name]}  {name}\n" for name in sorted(sums))


def _parse_line(line: str) -> tuple[str, str]:
    if len(line) > _LONGEST_LINE:
        raise ValueError(f"the line passes the limit of {_LONGEST_LINE} characters")
    # sha256sum marks a line with a backslash when it has doubled those in the name.
    if line.startswith("\\"):
        line = line[1:].replace("\\\\", "\\")
    line = re.split(r"\s#", line, maxsplit=1)[0].rstrip()
    for form in _FORMS:
        if match := form.fullmatch(line):
            return _relative(match["name"].strip('"')), match["hash"].lower()
    raise ValueError(f"{line[:100]!r} is not a SHA-256 of 64 hexadecimal digits and a file's name")


def _relative(name: str) -> str:
    if name.endswith(("...", "\u2026")):
        raise ValueError(
            f"the name {name!r} was truncated; PowerShell does so unless given `Out-File -Width 999`"
        )
    # A full path belongs to the machine that wrote it, so only its last part means anything here.
    return RELATIVE_PATH.parse(re.split(r"[/\\]", name)[-1] if _ABSOLUTE.match(name) else name)
