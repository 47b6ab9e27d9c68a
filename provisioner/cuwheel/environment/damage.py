"""Hold installed files against their RECORD."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cuwheel.core.paths import extended_length_path
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.record import RecordEntry, has_digest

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
