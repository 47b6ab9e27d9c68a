"""One file in a channel's listing: a wheel, or an sdist, which shows only that the project is there."""

import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from cuwheel.fetch.locations import Location, hash_in, parse_location, with_plus_quoted

_WHEEL = re.compile(r"[\w.]+-[\w.+!]+(?:-\d[\w.]*)?(?:-[\w.]+){3}(?<=[\w.]\.whl)", re.ASCII)
_SDIST = re.compile(r"([\w.-]+?)-(\d[\w.+!]*)\.(?:tar\.gz|zip)", re.ASCII)
_PLAIN_URL = re.compile(r"https://[a-z0-9.-]+/[\w./-]*", re.ASCII)
"""One that needs no parsing, like nearly all of the package index's. A large install reads 100,000."""
_SHA256 = re.compile(r"[0-9a-f]{64}", re.IGNORECASE)


class Link(NamedTuple):
    file: str
    location: Location
    sha256: str | None = None
    size: int | None = None
    metadata: str | None = None
    """If METADATA is served beside it (PEP 658), that file's SHA-256 or else the empty string."""
    requires_python: str | None = None
    is_yanked: bool = False
    uploaded: str | None = None
    """The time in ISO 8601, if the index gives it."""

    @property
    def is_wheel(self) -> bool:
        return self.file.endswith(".whl")

    @property
    def project(self) -> str:
        """The name as the file spells it."""
        return self.file.partition("-")[0] if self.is_wheel else _SDIST.sub(r"\1", self.file)

    @property
    def version(self) -> str:
        return self.file.split("-")[1] if self.is_wheel else _SDIST.sub(r"\2", self.file)


def link_to(href: str, base: str, sha256: object = None, size: object = None, *more: Any) -> Link | None:
    """The wheel or sdist that `href` points at from the page `base`. None if it is anything else.

    `more` has the link's later fields. The name comes from the URL's path, not from the link's text.
    """
    href = href.strip()
    listed, size = valid_hash(sha256) or hash_in(href), size if type(size) is int and size > 0 else None
    if _PLAIN_URL.fullmatch(url := href.partition("#sha256=")[0]):
        file = url.rpartition("/")[2]
        return Link(file, url, listed, size, *more) if _is_distribution(file) else None
    if not (".whl" in href or ".tar.gz" in href or ".zip" in href) or not href.isprintable():
        return None
    try:
        parts = urlsplit(href if href.startswith(("https://", "http://")) else urljoin(base, href))
        _ = parts.port
    except ValueError:
        return None
    file = unquote(parts.path.rpartition("/")[2])
    if not (
        _is_distribution(file) and _may_follow(base, parts.scheme, parts.hostname, has_hash=bool(listed))
    ):
        return None
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
    location = parse_location(url) if parts.scheme == "file" else with_plus_quoted(url)
    return Link(file, location, listed, size, *more)


def link_to_file(path: Path, sha256: str | None = None) -> Link | None:
    from cuwheel.wheel.metadata import without_browsers_changes

    file = without_browsers_changes(path.name)
    return Link(file, path, sha256) if _is_distribution(file) else None


def is_wheel_name(file: str) -> bool:
    return len(file) <= 255 and _WHEEL.fullmatch(file) is not None


def _is_distribution(file: str) -> bool:
    return is_wheel_name(file) or (len(file) <= 255 and _SDIST.fullmatch(file) is not None)


def valid_hash(listed: object) -> str | None:
    return listed.lower() if isinstance(listed, str) and _SHA256.fullmatch(listed) else None


def _may_follow(base: str, scheme: str, host: str | None, *, has_hash: bool) -> bool:
    """A server has no say over this machine's files, and only a hash lets a link leave TLS."""
    if scheme == "file":
        return base.startswith("file:")
    return bool(host) and (scheme == "https" or (scheme == "http" and (has_hash or base[:6] != "https:")))
