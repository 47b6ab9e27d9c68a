"""Hold installed files against their RECORD."""

import csv
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from cuwheel.environment.distributions import Distribution
from cuwheel.environment.record import RecordEntry, has_digest
from cuwheel.paths import extended_length_path

Mismatch = Literal["missing", "resized", "changed", "unreadable"]


class Damage(NamedTuple):
    path: Path
    mismatch: Mismatch


def find_damage(
    package: Distribution, neighbours: Sequence[Distribution], *, hashes: bool
) -> Iterator[Damage]:
    """Compare a package's files with its RECORD, by size alone unless `hashes`.

    A file that two packages share is intact if it is the other's copy.
    """
    if package.entries is None:
        yield Damage(package.directory / "RECORD", "missing")
        return
    mismatched = {entry.path: mismatch for entry in package.entries if (mismatch := _mismatch(entry, hashes))}
    for neighbour in neighbours if set(mismatched.values()) - {"missing"} else ():
        for entry in (neighbour is not package and neighbour.entries) or ():
            if entry.path in mismatched and entry.digest and not _mismatch(entry, hashes):
                del mismatched[entry.path]
    yield from (Damage(*pair) for pair in mismatched.items())


def has_recorded_sizes(package: Distribution) -> bool:
    """A quick look that finds most packages whole. After False, only `find_damage` can tell.

    For torch's 17,000 files, an object for each line and a walk from the root to each file would take
    longer than all the rest of a sync.
    """
    site = package.directory.parent
    with suppress(OSError, ValueError, csv.Error), ExitStack() as held:
        prefix, descriptor = f"{site}{os.sep}", None
        if os.stat in os.supports_dir_fd:
            prefix, descriptor = "", os.open(site, os.O_RDONLY)
            held.callback(os.close, descriptor)
        lines = (package.directory / "RECORD").read_text("utf-8").splitlines()
        return bool(lines) and all(
            os.stat(prefix + path, dir_fd=descriptor).st_size == int(size)
            for path, digest, size in csv.reader(lines)
            if digest
        )
    return False


def _mismatch(entry: RecordEntry, hashes: bool) -> Mismatch | None:
    if not entry.digest:
        return None
    try:
        if extended_length_path(entry.path).stat().st_size != entry.size and entry.size is not None:
            return "resized"
        return "changed" if hashes and not has_digest(entry) else None
    except (FileNotFoundError, NotADirectoryError):
        return "missing"
    except OSError:
        return "unreadable"
