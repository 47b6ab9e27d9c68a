"""Hold installed files against their RECORD."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cuwheel.files import CHUNK
from cuwheel.install.installed import Installed, Row
from cuwheel.install.places import unlimited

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


def record_digest(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def _harm(row: Row, hashes: bool) -> Harm | None:
    if not row.digest:
        return None
    try:
        if unlimited(row.path).stat().st_size != row.size and row.size is not None:
            return "resized"
        return "changed" if hashes and not _has_digest(row) else None
    except (FileNotFoundError, NotADirectoryError):
        return "missing"
    except OSError:
        return "unreadable"


def _has_digest(row: Row) -> bool:
    algorithm, _, expected = row.digest.partition("=")
    if algorithm not in ("sha256", "sha384", "sha512"):
        return False
    digest = hashlib.new(algorithm)
    with unlimited(row.path).open("rb", buffering=0) as stream:
        while chunk := stream.read(CHUNK):
            digest.update(chunk)
    return record_digest(digest.digest()) == expected.rstrip("=")
