"""Find the `.dist-info` directories of a site, and read the list of files in each.

Recovery uses this module, so it imports only the standard library.
"""

import base64
import csv
import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cuwheel.files import CHUNK
from cuwheel.install.places import children, is_folder, joined, unlimited

_METADATA = re.compile(r"([^-]+)(?:-.*)?\.(?:dist|egg)-info", re.IGNORECASE)


class Row(NamedTuple):
    """A line of RECORD."""

    path: Path
    digest: str
    """Like `sha256=...`, or empty."""
    size: int | None


def spelled(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def project_of(path: Path) -> str | None:
    """The normalized name of a `.dist-info` or `.egg-info`. None for any other path."""
    match = _METADATA.fullmatch(path.name)
    return spelled(match[1]) if match else None


def find_metadata(sites: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """Each distribution's name and metadata directory, in the order of `sites`."""
    for site in sites:
        try:
            paths = sorted(site.iterdir())
        except OSError:
            continue
        yield from ((name, path) for path in paths if (name := project_of(path)))


def read_record(metadata: Path, *, stored_at: Path | None = None) -> list[Row] | None:
    """The files of the distribution, or None if it has no usable list of them.

    `stored_at` is where the directory lies, if it has been moved away.
    """
    stored = unlimited(stored_at or metadata)
    try:
        if metadata.suffix == ".egg-info":
            lines = (stored / "installed-files.txt").read_text("utf-8").splitlines()
            return [Row(joined(metadata, line), "", None) for line in lines if line]
        with (stored / "RECORD").open(encoding="utf-8", newline="") as stream:
            return [_row(metadata.parent, *fields) for fields in csv.reader(stream) if fields] or None
    except (OSError, ValueError, csv.Error):
        return None


def is_installed_by_cuwheel(metadata: Path) -> bool:
    installer = unlimited(metadata / "INSTALLER")
    return installer.is_file() and installer.read_bytes().strip() == b"cuwheel"


def has_digest(row: Row) -> bool:
    """Whether the file has the hash that its row gives. Raises OSError if it cannot be read."""
    algorithm, _, expected = row.digest.partition("=")
    if algorithm not in ("sha256", "sha384", "sha512"):
        return False
    digest = hashlib.new(algorithm)
    with unlimited(row.path).open("rb", buffering=0) as stream:
        while chunk := stream.read(CHUNK):
            digest.update(chunk)
    return record_digest(digest.digest()) == expected.rstrip("=")


def is_unchanged(row: Row) -> bool:
    """Whether the file is there, and is what its installer wrote."""
    try:
        return unlimited(row.path).is_file() and has_digest(row)
    except OSError:
        return False


def record_digest(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def cached_bytecode(files: Iterable[Path]) -> Iterator[tuple[Path, Path]]:
    """Each `.pyc` beside any module among `files`, with the source that it stands for."""
    for directory in {path.parent for path in files if path.suffix == ".py"}:
        for cached in children(directory / "__pycache__") if is_folder(directory / "__pycache__") else ():
            if cached.suffix == ".pyc":
                yield cached, directory / f"{cached.name.partition('.')[0]}.py"


def _row(site: Path, path: str, digest: str = "", size: str = "", *_: str) -> Row:
    if "\0" in path:
        raise ValueError(path)
    return Row(joined(site, path), digest, int(size) if size.isdecimal() else None)
