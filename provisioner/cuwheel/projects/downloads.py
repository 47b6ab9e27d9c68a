"""Keep sdists and other files of a source in the build cache, by their SHA-256."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from cuwheel.core.cache import lease
from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.core.files import sha256_of
from cuwheel.fetch.fetcher import Fetcher
from cuwheel.fetch.locations import parse_location
from cuwheel.fetch.pip_config import PipSettings
from cuwheel.fetch.request import DownloadRequest
from cuwheel.projects.cache import build_cache, create_once


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def file_name_in(url: str) -> str:
    """A name for the cache and for messages."""
    return re.sub(r"[^\w.+-]", "_", urlsplit(url).path.rpartition("/")[2][-100:]).strip(".") or "source"


def fetch_file(location: str, sha256: str, beside: Path) -> Path:
    """The verified file at a URL, or at a path relative to `beside`."""
    if is_url(location):
        return fetch_pinned(file_name_in(location), sha256, lambda: location)
    path = beside / location.replace("\\", "/")
    if not path.is_file():
        raise InputError(f"{path} does not exist.", "A path in a recipe is relative to the recipe.")
    if (found := sha256_of(path)) != sha256:
        raise IntegrityError(
            f"The SHA-256 of {path} is {found}, and the recipe says {sha256}.",
            "If the file was meant to change, correct the recipe.",
        )
    return path


def fetch_pinned(
    name: str,
    sha256: str,
    find_url: Callable[[], str],
    settings: PipSettings | None = None,
    offline: bool = False,
) -> Path:
    def download(directory: Path) -> None:
        with _fetched(name, sha256, find_url(), settings, offline) as file:
            shutil.copyfile(file, directory / "sdist")

    return _kept(sha256, download)


def fetch_unpinned(url: str, settings: PipSettings | None = None, offline: bool = False) -> str:
    """Download a file whose hash nobody lists, and return the hash under which it is kept."""
    with _fetched(file_name_in(url), None, url, settings, offline) as file:
        sha256 = sha256_of(file)
        _kept(sha256, lambda directory: shutil.copyfile(file, directory / "sdist"))
    return sha256


@contextmanager
def _fetched(
    name: str, sha256: str | None, url: str, settings: PipSettings | None, offline: bool
) -> Iterator[Path]:
    """A pinned download then leaves the store of wheels. Another stays, to say offline what its URL had."""
    with lease("downloads"), Fetcher(offline=offline, settings=settings) as fetcher:
        file = fetcher.fetch(DownloadRequest(name, sha256, None, (parse_location(url),)))
        yield file
        if is_url(url) and sha256:
            file.unlink()


def _kept(sha256: str, make: Callable[[Path], object]) -> Path:
    return create_once(build_cache("sources") / sha256[:24], make) / "sdist"
