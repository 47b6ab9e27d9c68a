"""List the wheels and sdists in a directory or a saved page on this machine."""

from collections.abc import Iterator
from pathlib import Path

from cuwheel.documents.text import read_text
from cuwheel.fetch.errors import NotFoundError, SourceError
from cuwheel.manifest.sums import SUMS_NAME, read_sums
from cuwheel.sources.links import Link, link_to_file
from cuwheel.sources.simple import parse_page

MAX_DEPTH = 3
"""Of directories below the one that is given, as in natten/sm120/torch2.9-cu128."""


def read_local(path: Path, *, is_index: bool) -> list[Link]:
    """A directory's SHA256SUMS.txt gives the hashes. A project's directory in an index may hold its page."""
    page = path / "index.html" if is_index else path
    try:
        if page.is_file() and page.suffix.lower() != ".whl":
            return parse_page(read_text(page).encode(), page.absolute().as_uri())
        if not path.exists():
            raise NotFoundError("there is no such file or directory", "Check the path.")
        sums = read_sums(path / SUMS_NAME) if (path / SUMS_NAME).is_file() else {}
        wheels = _files_below(path, MAX_DEPTH) if path.is_dir() else [path]
        links = (link_to_file(wheel, sums.get(wheel.relative_to(path).as_posix())) for wheel in wheels)
        return list(filter(None, links))
    except OSError as failure:
        raise SourceError(f"it cannot be read: {failure.strerror}", "Check its permissions.") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise SourceError("it is not a page of links", "Give a directory or an HTML file.") from None


def _files_below(directory: Path, depth: int) -> Iterator[Path]:
    """Hidden directories hold environments and caches, and macOS leaves a `._name.whl` beside each file."""
    for path in sorted(path for path in directory.iterdir() if not path.name.startswith(".")):
        if path.name.endswith((".whl", ".tar.gz")) and path.is_file():
            yield path
        elif depth and path.is_dir():
            try:
                yield from _files_below(path, depth - 1)
            except PermissionError:
                continue
