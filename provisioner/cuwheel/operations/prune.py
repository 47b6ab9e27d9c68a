"""Remove the downloads that were used longest ago, but none that a synced environment may need."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cuwheel.core.cache import cleaning
from cuwheel.core.errors import InputError, UnchangeableError
from cuwheel.environment.distributions import find_distributions
from cuwheel.fetch import trees
from cuwheel.operations import cache
from cuwheel.operations.sync.record import SYNC_RECORD, read_sync_record, registered


class Pruning(NamedTuple):
    removed: int
    unpacked: int
    """How many trees went."""
    freed: int
    left: int
    protected: int
    """Of the bytes left, those that environments need."""
    warnings: list[str]


class _Download(NamedTuple):
    used_at: float
    directory: Path
    files: list[Path]
    size: int


def prune(*, older_than: float | None, max_size: int | None, dry_run: bool) -> Pruning:
    """Remove downloads that are unused for `older_than` seconds, or as many as `max_size` demands."""
    with cleaning() as leased:
        if "downloads" in leased:
            raise UnchangeableError("Another cuwheel is using the downloads.", "Prune when it has finished.")
        (needed, warnings), downloads = _needed(forget=not dry_run), _downloads()
        oldest_kept = time.time() - older_than if older_than is not None else 0
        unpacked = trees.TreeStore().sizes()
        total = left = sum(download.size for download in downloads) + sum(unpacked.values())

        def must_go(used_at: float) -> bool:
            return used_at < oldest_kept or (max_size is not None and left > max_size)

        # These go first, since they can be made again with no server.
        removed = removed_trees = 0
        for directory, size in unpacked.items():
            if must_go(directory.stat().st_mtime):
                removed_trees, left = removed_trees + 1, left - size
                if not dry_run:
                    trees.remove(directory)
        for stored in (download for download in downloads if download.directory.name not in needed):
            if must_go(stored.used_at):
                removed, left = removed + 1, left - stored.size
                if not dry_run:
                    _remove(stored)
    protected = sum(download.size for download in downloads if download.directory.name in needed)
    return Pruning(removed, removed_trees, total - left, left, protected, warnings)


def _needed(*, forget: bool) -> tuple[set[str], list[str]]:
    """The hashes of each environment's present state and of those that it can go back to, and warnings."""
    hashes, warnings = set[str](), []
    for note, directory in registered():
        try:
            hashes |= read_sync_record(directory).hashes
        except InputError as error:
            warnings.append(f"{error.message}\nThe wheels that {directory} has installed are kept.")
            hashes.update(_salvaged_hashes(directory))
        # Without its parent, the environment may only be on a disk that is not mounted.
        if forget and directory.parent.is_dir() and not (directory / SYNC_RECORD).exists():
            note.unlink()
    return hashes, warnings


def _salvaged_hashes(directory: Path) -> Iterator[str]:
    """Find the hashes that a damaged sync record still shows, and those in the install records."""
    with suppress(OSError):
        yield from re.findall(cache.HASH, (directory / SYNC_RECORD).read_text("ascii", "replace"))
    sites = [*directory.glob("lib/*/site-packages"), directory / "Lib/site-packages"]
    records = (package.install_record for package in find_distributions(sites))
    yield from (record.sha256 for record in records if record)


def _downloads() -> list[_Download]:
    """The one that was used longest ago is first."""
    files: dict[Path, list[Path]] = {}
    for path in cache.entries("downloads"):
        if re.fullmatch(cache.HASH, path.parent.name):
            files.setdefault(path.parent, []).append(path)
    return sorted(
        _Download(directory.stat().st_mtime, directory, paths, sum(path.stat().st_size for path in paths))
        for directory, paths in files.items()
    )


def _remove(download: _Download) -> None:
    for path in download.files:
        path.unlink()
    with suppress(OSError):
        download.directory.rmdir()
        download.directory.with_suffix(".lock").unlink()
