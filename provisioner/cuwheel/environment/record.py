"""Find the `.dist-info` directories of a site, and read the list of files in each.

Recovery uses this module, so it imports only the standard library.
"""

import csv
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from cuwheel.core.files import CHUNK
from cuwheel.core.paths import children, extended_length_path, is_real_directory, join_path
from cuwheel.wheel.record import parse_record, record_digest

_METADATA = re.compile(r"([^-]+)(?:-.*)?\.(?:dist|egg)-info", re.IGNORECASE)


class RecordEntry(NamedTuple):
    """A line of RECORD, with the absolute path of its file."""

    path: Path
    digest: str
    """Like `sha256=...`, or empty."""
    size: int | None


def project_of(path: Path) -> str | None:
    """The normalized name of a `.dist-info` or `.egg-info`. None for any other path."""
    match = _METADATA.fullmatch(path.name)
    return re.sub(r"[._]+", "_", match[1]).lower() if match else None  # Recovery cannot import packaging.


def find_metadata(sites: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """Each distribution's name and metadata directory, in the order of `sites`."""
    for site in sites:
        try:
            paths = sorted(site.iterdir())
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue  # Python passes over these too. Any other failure must not pass for an empty directory.
        yield from ((name, path) for path in paths if (name := project_of(path)))


def read_record(
    metadata: Path, *, stored_at: Path | None = None, holding: tuple[bytes, ...] = ()
) -> list[RecordEntry] | None:
    """The files of the distribution, or None if it has no usable list of them.

    `stored_at` is where the directory lies, if it has been moved away. With `holding`, lines that hold none
    of those may be skipped, which saves most of the time.
    """
    stored = extended_length_path(stored_at or metadata)
    try:
        if metadata.suffix == ".egg-info":
            lines = (stored / "installed-files.txt").read_text("utf-8").splitlines()
            return [RecordEntry(join_path(metadata, line), "", None) for line in lines if line]
        data = (stored / "RECORD").read_bytes()
        if holding:
            data = b"\n".join(
                filter(re.compile(b"|".join(map(re.escape, holding))).search, data.splitlines())
            )
        record = parse_record(data)
        return [
            RecordEntry(join_path(metadata.parent, path), digest, size) for path, digest, size in record
        ] or None
    except (OSError, ValueError):
        return None


def has_recorded_sizes(metadata: Path) -> bool:
    """A quick look that finds most packages whole. After False, only `find_damage` can tell.

    For torch's 17,000 files, an object for each line and a walk from the root to each file would take
    longer than all the rest of a sync.
    """
    site = metadata.parent
    with suppress(OSError, ValueError, csv.Error), ExitStack() as held:
        prefix, descriptor = f"{site}{os.sep}", None
        if os.stat in os.supports_dir_fd:
            prefix, descriptor = "", os.open(site, os.O_RDONLY)
            held.callback(os.close, descriptor)
        lines = (metadata / "RECORD").read_text("utf-8").splitlines()
        return bool(lines) and all(
            os.stat(prefix + path, dir_fd=descriptor).st_size == int(size)
            for path, digest, size in csv.reader(lines)
            if digest
        )
    return False


def is_installed_by_cuwheel(metadata: Path) -> bool:
    installer = extended_length_path(metadata / "INSTALLER")
    return installer.is_file() and installer.read_bytes().strip() == b"cuwheel"


def has_digest(entry: RecordEntry) -> bool:
    """Whether the file has the hash that its row gives. Raises OSError if it cannot be read."""
    algorithm, _, expected = entry.digest.partition("=")
    if algorithm not in ("sha256", "sha384", "sha512"):
        return False
    digest = hashlib.new(algorithm)
    with extended_length_path(entry.path).open("rb", buffering=0) as stream:
        while chunk := stream.read(CHUNK):
            digest.update(chunk)
    return record_digest(digest.digest()) == expected.rstrip("=")


def is_unchanged(entry: RecordEntry) -> bool:
    """Whether the file is there, and is what its installer wrote."""
    try:
        return extended_length_path(entry.path).is_file() and has_digest(entry)
    except OSError:
        return False


def cached_bytecode(files: Iterable[Path]) -> Iterator[tuple[Path, Path]]:
    """Each `.pyc` beside any module among `files`, with the source that it stands for."""
    for directory in {path.parent for path in files if path.suffix == ".py"}:
        for cached in (
            children(directory / "__pycache__") if is_real_directory(directory / "__pycache__") else ()
        ):
            if cached.suffix == ".pyc":
                yield cached, directory / f"{cached.name.partition('.')[0]}.py"
