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

from cuwheel.core.cache import lease
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import SourceError
from cuwheel.fetch.pages import get_page
from cuwheel.fetch.ranges import MAX_READ, NoRangesError, RemoteFile
from cuwheel.fetch.unhashed import last_download
from cuwheel.sources.candidate import Candidate
from cuwheel.wheel.headers import Headers
from cuwheel.wheel.label import read_label

_UNREADABLE = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError, OverflowError)


def with_metadata(candidate: Candidate, connection: Connection, *, offline: bool) -> Candidate:
    """The candidate with its requirements, or as it is if only a download can tell.

    Raise SourceError if its server does not have it.
    """
    if offline:
        path = candidate.download.local_copy() or last_download(str(candidate.download.server))
        data = _from_zip(path, "METADATA") if path else None
    else:
        data = _served_beside(candidate, connection)
        data = data or read_member(candidate, "METADATA", connection, may_download=False)
    if data is None:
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


def read_member(
    candidate: Candidate, name: str, connection: Connection, *, may_download: bool
) -> bytes | None:
    """Read a file of the wheel's .dist-info. With `may_download`, a server without ranges sends it whole."""
    download = candidate.download
    if (location := download.local_copy() or download.server) is None:
        return None
    if isinstance(location, Path):
        return _from_zip(location, name)
    with suppress(NoRangesError):
        remote = RemoteFile(connection.client, location, download.size, brief=_is_brief(candidate))
        return _from_zip(cast(IO[bytes], remote), name)
    if not may_download:
        return None
    from cuwheel.fetch.fetcher import Fetcher

    with lease("downloads"), Fetcher(connection.listener, settings=connection.settings) as fetcher:
        return _from_zip(fetcher.fetch(download), name)


def _served_beside(candidate: Candidate, connection: Connection) -> bytes | None:
    """METADATA by PEP 658, unless this machine has the wheel."""
    link, url = candidate.listed and candidate.listed.link, candidate.download.server
    if not (link and url) or link.metadata is None or candidate.download.local_copy():
        return None
    parts = urlsplit(url)
    with suppress(SourceError):
        url = parts._replace(path=f"{parts.path}.metadata").geturl()
        _, data = get_page(connection.client, url, brief=_is_brief(candidate))
        if link.metadata in ("", hashlib.sha256(data).hexdigest()) and Headers.parse(data).get("Name"):
            return data
    return None


def _is_brief(candidate: Candidate) -> bool:
    return not (candidate.channel and candidate.channel.is_package_index)


def _from_zip(file: Path | IO[bytes], name: str) -> bytes | None:
    """An invalid wheel is left to the download, which explains it."""
    with suppress(*_UNREADABLE), zipfile.ZipFile(file) as archive:
        for path in archive.namelist():
            if path.endswith(f".dist-info/{name}") and path.count("/") == 1:
                with archive.open(path) as member:
                    return member.read(MAX_READ)
    return None
