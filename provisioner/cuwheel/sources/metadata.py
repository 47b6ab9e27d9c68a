"""Read a candidate's METADATA without downloading the wheel: by PEP 658, or else by ranges."""

import hashlib
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, TypeVar, cast
from urllib.parse import urlsplit

from packaging.version import InvalidVersion, Version

from cuwheel.core.cache import lease
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import SourceError
from cuwheel.fetch.pages import get_page
from cuwheel.fetch.ranges import BLOCK, MAX_READ, NoRangesError, RemoteFile
from cuwheel.fetch.unhashed import last_download
from cuwheel.sources.candidate import Candidate
from cuwheel.wheel.facts import is_token_version
from cuwheel.wheel.headers import Headers
from cuwheel.wheel.label import read_label
from cuwheel.wheel.payload import Payload, payload_of

T = TypeVar("T")
_Reader = Callable[[zipfile.ZipFile], T | None]

_UNREADABLE = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError, OverflowError)


def with_metadata(candidate: Candidate, connection: Connection, *, offline: bool) -> Candidate:
    """The candidate with its requirements, or as it is if only a download can tell.

    Raise SourceError if its server does not have it.
    """
    facts = candidate.facts
    if offline:
        path = candidate.download.local_copy() or last_download(str(candidate.download.server))
        found = _from_zip(path, _described) if path else None
    else:
        # Only its list of files shows that a wheel is empty, which is likely enough below version 0.1.
        found = _from_wheel(candidate, _described, connection) if is_token_version(facts.version) else None
        found = found or _served_beside(candidate, connection)
        if not (found or is_token_version(facts.version)):
            found = _from_wheel(candidate, _described, connection)
    if found is None:
        return candidate
    headers, payload = found
    with suppress(InvalidVersion):
        facts = facts.with_claims_of(read_label(facts.name, Version(headers.get("Version")).local))
    known = replace(
        facts,
        summary=headers.get("Summary") or facts.summary,
        requirements=headers.requirements,
        requires_python=headers.get("Requires-Python") or facts.requires_python,
        level="metadata",
        payload=payload,
    )
    return replace(candidate, facts=replace(known, level="binaries") if known.is_placeholder else known)


def with_binaries(candidate: Candidate, path: Path) -> Candidate:
    """The candidate with all the facts of its file. A listed hash is checked later, when it is loaded."""
    from cuwheel.wheel.read import read_wheel

    facts = read_wheel(path, file=candidate.facts.file, sha256=candidate.download.sha256)
    return replace(candidate, facts=facts.with_claims_of(candidate.facts.label))


def read_member(
    candidate: Candidate, name: str, connection: Connection, *, may_download: bool
) -> bytes | None:
    """Read a file of the wheel's .dist-info. With `may_download`, a server without ranges sends it whole."""
    return _from_wheel(candidate, partial(_of_dist_info, name), connection, may_download=may_download)


def _from_wheel(
    candidate: Candidate, read: _Reader[T], connection: Connection, *, may_download: bool = False
) -> T | None:
    download = candidate.download
    if (location := download.local_copy() or download.server) is None:
        return None
    if isinstance(location, Path):
        return _from_zip(location, read)
    with suppress(NoRangesError):
        remote = RemoteFile(connection.client, location, download.size, brief=_is_brief(candidate))
        return _from_zip(cast(IO[bytes], remote), read)
    if not may_download:
        return None
    from cuwheel.fetch.fetcher import Fetcher

    with lease("downloads"), Fetcher(connection.listener, settings=connection.settings) as fetcher:
        return _from_zip(fetcher.fetch(download), read)


def _served_beside(candidate: Candidate, connection: Connection) -> tuple[Headers, Payload] | None:
    """METADATA by PEP 658, unless this machine has the wheel."""
    link, url = candidate.listed and candidate.listed.link, candidate.download.server
    if not (link and url) or link.metadata is None or candidate.download.local_copy():
        return None
    parts = urlsplit(url)
    with suppress(SourceError):
        url = parts._replace(path=f"{parts.path}.metadata").geturl()
        _, data = get_page(connection.client, url, brief=_is_brief(candidate))
        headers = Headers.parse(data)
        if link.metadata in ("", hashlib.sha256(data).hexdigest()) and headers.get("Name"):
            return headers, "code"
    return None


def _is_brief(candidate: Candidate) -> bool:
    return not (candidate.channel and candidate.channel.is_package_index)


def _from_zip(file: Path | IO[bytes], read: _Reader[T]) -> T | None:
    """An invalid wheel is left to the download, which explains it."""
    with suppress(*_UNREADABLE), zipfile.ZipFile(file) as archive:
        return read(archive)
    return None


def _described(archive: zipfile.ZipFile) -> tuple[Headers, Payload] | None:
    if (data := _of_dist_info("METADATA", archive)) is None:
        return None
    is_small = sum(member.file_size for member in archive.infolist()) < BLOCK
    return Headers.parse(data), payload_of(archive.namelist(), archive.read) if is_small else "code"


def _of_dist_info(name: str, archive: zipfile.ZipFile) -> bytes | None:
    for path in archive.namelist():
        if path.endswith(f".dist-info/{name}") and path.count("/") == 1:
            with archive.open(path) as member:
                return member.read(MAX_READ)
    return None
