"""Write the pins that fit one machine in the formats that pip and uv read."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, urlsplit

from cuwheel.errors import MisfitError
from cuwheel.fetch.index import address_of
from cuwheel.gather.whereabouts import Whereabouts
from cuwheel.pins.manifest import Entry

# Both tools put a variable's value in place of ${NAME}, and would send it to the manifest's server.
_SYNTAX = re.compile(r"\$(?=\{)|[{}\s\\\"]")
_HEADING = (
    "# Written by `cuwheel export`: the pinned wheels that fit one machine, without their dependencies.\n"
)


def format_requirements(entries: Sequence[Entry], whereabouts: Whereabouts) -> str:
    def line(entry: Entry) -> str:
        address = _address(entry, whereabouts)
        which = f" @ {address}" if address else f"=={entry.wheel.version}"
        return f"{_project(entry)}{which} \\\n    --hash=sha256:{entry.sha256}\n"

    return _HEADING + "".join(map(line, entries))


def format_pylock(entries: Sequence[Entry], whereabouts: Whereabouts) -> str:
    """PEP 751. It has no way to say "on the index", so pip is asked for the address of such a wheel."""
    lines = ['lock-version = "1.0"', 'created-by = "cuwheel"']
    for entry in entries:
        address = _address(entry, whereabouts) or _exported(address_of(entry.wheel.file, entry.sha256))
        lines += ["", "[[packages]]", f'name = "{_project(entry)}"', f'version = "{entry.wheel.version}"']
        lines += [
            "",
            "[[packages.wheels]]",
            f"name = {_quoted(entry.wheel.file)}",
            f"url = {_quoted(address)}",
        ]
        lines += [f"size = {entry.size}"] if entry.size else []
        lines += [f'hashes = {{ sha256 = "{entry.sha256}" }}']
    return _HEADING + "\n".join(lines) + "\n"


def _address(entry: Entry, whereabouts: Whereabouts) -> str | None:
    """Both formats take one address, so mirrors are lost. None stands for the package index."""
    for location in whereabouts.locations(entry):
        if not isinstance(location, Path):
            return _exported(location)
        if location.is_file():
            return location.resolve().as_uri()
    if entry.index:
        return None
    raise MisfitError(f"None of the manifest's sources has {entry.file}.", "Give one with --source.")


def _exported(address: str) -> str:
    """The URL without its password, and with nothing that pip or uv would take for syntax."""
    parts = urlsplit(address)
    public = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return _SYNTAX.sub(lambda match: quote(match[0]), public)


def _project(entry: Entry) -> str:
    return entry.wheel.name.replace("_", "-")


def _quoted(text: str) -> str:
    """A JSON string is a TOML string too, as long as it has no escaped surrogate."""
    return json.dumps(text, ensure_ascii=False)
