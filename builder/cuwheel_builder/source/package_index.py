"""The user's package index, which uv and pypi-simple do not learn from pip's configuration."""

import functools
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.utils import InvalidSdistFilename, canonicalize_name, parse_sdist_filename
from packaging.version import InvalidVersion, Version

from cuwheel.core.errors import InputError, IntegrityError, TransferError
from cuwheel.fetch.documents import read_page
from cuwheel.fetch.locations import parse_location
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.projects.downloads import fetch_pinned, fetch_unpinned, is_url
from cuwheel.variants.specifiers import pins_one_version

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


class NoSuchProjectError(TransferError):
    pass


@functools.cache
def configured_index() -> str | None:
    """The URL of the user's package index, or None for the default one."""
    chosen = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    return chosen or pip_settings().get("index-url")


def index_url() -> str:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return configured_index() or PYPI_SIMPLE_ENDPOINT


def fetch_sdist(name: str, sha256: str) -> Path:
    """Download the sdist of this hash from the index. pip would run its code to read its metadata."""
    return fetch_pinned(f"{name}.sdist", sha256, lambda: _url_of(name, sha256))


def newest_sdist(requirement: Requirement) -> tuple[Version, str]:
    """Find the newest release that has an sdist. Return its version and the sdist's SHA-256.

    As with pip, a yanked or pre-release one is taken only if it is asked for.
    """
    name, specifier = requirement.name, requirement.specifier
    is_pinned = pins_one_version(specifier)
    files, sdists = _files_of(name), {}
    for file in sorted(files, key=lambda file: file.filename, reverse=True):  # .tar.gz wins over .zip
        with suppress(InvalidSdistFilename, InvalidVersion):
            if is_pinned or not file.is_yanked:
                sdists[parse_sdist_filename(file.filename)[1]] = file
    if (version := max(specifier.filter(sdists), default=None)) is None:
        others = ", ".join(map(str, sorted(sdists, reverse=True)[:8]))
        raise InputError(
            f"The package index has no sdist of {name}{specifier}."
            + (f" It has {others}." if others else ""),
            "Give one of those, or its repository as git+URL."
            if others
            else "Give its repository as git+URL.",
        )
    return version, sdists[version].digests.get("sha256") or fetch_unpinned(sdists[version].url)


def _files_of(name: str) -> "list[DistributionPackage]":
    from pypi_simple import ProjectPage

    url = f"{index_url().rstrip('/')}/{canonicalize_name(name)}/"
    page = read_page(url) if is_url(url) else _read_local_page(url)
    if page is None:
        raise NoSuchProjectError(
            f"The package index has no project named {name}.", "Check the name and the index."
        )
    return ProjectPage.from_html(name, *page).packages


def _read_local_page(url: str) -> tuple[bytes, str] | None:
    """An index may be a directory, or a file:// URL, with an index.html for each project."""
    file = Path(parse_location(url), "index.html").absolute()
    return (file.read_bytes(), file.as_uri()) if file.is_file() else None


def _url_of(name: str, sha256: str) -> str:
    files = _files_of(name)
    if url := next((file.url for file in files if file.digests.get("sha256") == sha256), None):
        return url
    raise IntegrityError(
        f"The package index has no file of {name} with the SHA-256 {sha256}.",
        "Copy source.sha256 from the sdist's page on the index.",
    )
