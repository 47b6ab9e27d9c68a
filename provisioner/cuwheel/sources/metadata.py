"""Read a candidate's METADATA without downloading the wheel: by PEP 658, or else by ranges."""

import hashlib
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, cast
from urllib.parse import urlsplit

from packaging.version import InvalidVersion, Version

from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import SourceError
from cuwheel.fetch.pages import get_page
from cuwheel.fetch.ranges import MAX_READ, NoRangesError, RemoteFile
from cuwheel.sources.candidate import Candidate
from cuwheel.wheel.headers import Headers
from cuwheel.wheel.label import read_label

_UNREADABLE = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError, OverflowError)


def with_metadata(candidate: Candidate, connection: Connection) -> Candidate:
    """The candidate with its requirements, or as it is if only a download can tell.

    Raise SourceError if its server does not have it.
    """
    if (data := _read(candidate, connection)) is None:
        return candidate
    headers, facts = Headers.parse(data), candidate.facts
    with suppress(InvalidVersion):
        facts = facts.with_claims_of(read_label(facts.name, Version(headers.get("Version")).local))
    python = headers.get("Requires-Python") or facts.requires_python
    known = replace(facts, requirements=headers.requirements, requires_python=python, level="metadata")
    return replace(candidate, facts=known)


def with_binaries(candidate: Candidate, path: Path) -> Candidate:
    """The candidate with all the facts of its file. A listed hash is checked later, when it is loaded."""
    from cuwheel.wheel.read import read_wheel

    facts = read_wheel(path, file=candidate.facts.file, sha256=candidate.download.sha256)
    return replace(candidate, facts=facts.with_claims_of(candidate.facts.label))


def _read(candidate: Candidate, connection: Connection) -> bytes | None:
    if (location := candidate.download.local_copy() or candidate.download.server) is None:
        return None
    if isinstance(location, Path):
        return _from_zip(location)
    link = candidate.listed.link if candidate.listed else None
    if link and link.metadata is not None:
        client, parts = connection.client, urlsplit(location)
        url = parts._replace(path=f"{parts.path}.metadata").geturl()
        with suppress(SourceError):
            _, data = get_page(client, url, brief=True)
            if link.metadata in ("", hashlib.sha256(data).hexdigest()) and Headers.parse(data).get("Name"):
                return data
    with suppress(NoRangesError):
        return _from_zip(cast(IO[bytes], RemoteFile(connection.client, location, candidate.download.size)))
    return None


def _from_zip(file: Path | IO[bytes]) -> bytes | None:
    """An invalid wheel is left to the download, which explains it."""
    with suppress(*_UNREADABLE), zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if name.endswith(".dist-info/METADATA") and name.count("/") == 1:
                with archive.open(name) as member:
                    return member.read(MAX_READ)
    return None
