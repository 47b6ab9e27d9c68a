"""Hold installed files against their RECORD."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cuwheel.install.installed import Installed
from cuwheel.install.places import unlimited
from cuwheel.install.record import Row, has_digest

Harm = Literal["missing", "resized", "changed", "unreadable"]


class Damage(NamedTuple):
    path: Path
    harm: Harm


def find_damage(package: Installed, neighbours: Sequence[Installed], *, hashes: bool) -> Iterator[Damage]:
    """Sizes alone unless `hashes`. A file that two packages share is sound if it is the other's copy."""
    if package.rows is None:
        yield Damage(package.folder / "RECORD", "missing")
        return
    harmed = {row.path: harm for row in package.rows if (harm := _harm(row, hashes))}
    for neighbour in neighbours if set(harmed.values()) - {"missing"} else ():
        for row in (neighbour is not package and neighbour.rows) or ():
            if row.path in harmed and row.digest and not _harm(row, hashes):
                del harmed[row.path]
    yield from (Damage(*pair) for pair in harmed.items())


def _harm(row: Row, hashes: bool) -> Harm | None:
    if not row.digest:
        return None
    try:
        if unlimited(row.path).stat().st_size != row.size and row.size is not None:
            return "resized"
        return "changed" if hashes and not has_digest(row) else None
    except (FileNotFoundError, NotADirectoryError):
        return "missing"
    except OSError:
        return "unreadable"
