"""The user's package index, which uv and pypi-simple do not learn from pip's configuration."""

import functools
import os
import shutil
from pathlib import Path

from packaging.utils import canonicalize_name

from cuwheel.errors import IntegrityError, TransferError
from cuwheel.fetch.documents import read_page
from cuwheel.fetch.fetcher import Fetcher
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fetch.request import DownloadRequest
from cuwheel.leases import lease
from cuwheel_builder.filesystem.cache import build_cache, create_once


@functools.cache
def configured_index() -> str | None:
    """The URL of the user's package index, or None for the default one."""
    chosen = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    return chosen or pip_settings().get("index-url")


def fetch_sdist(name: str, sha256: str) -> Path:
    """Download the sdist of this hash from the index. pip would run its code to read its metadata."""

    def download(directory: Path) -> None:
        with lease("downloads"), Fetcher() as fetcher:
            request = DownloadRequest(f"{name}.sdist", sha256, None, (_url_of(name, sha256),))
            shutil.move(fetcher.fetch(request), directory / "sdist")

    return create_once(build_cache("sources") / sha256[:24], download) / "sdist"


def _url_of(name: str, sha256: str) -> str:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT, ProjectPage

    page = read_page(f"{(configured_index() or PYPI_SIMPLE_ENDPOINT).rstrip('/')}/{canonicalize_name(name)}/")
    if page is None:
        raise TransferError(
            f"The package index has no project named {name}.", "Check the name and the index."
        )
    for package in ProjectPage.from_html(name, *page).packages:
        if package.digests.get("sha256") == sha256:
            return package.url
    raise IntegrityError(
        f"The package index has no file of {name} with the SHA-256 {sha256}.",
        "Copy source.sha256 from the sdist's page on the index.",
    )
