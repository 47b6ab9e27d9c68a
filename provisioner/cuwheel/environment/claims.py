"""Find the files that two distributions both list, and the libraries that are gone."""

from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cuwheel.environment.distributions import Distribution
from cuwheel.environment.record import RecordEntry, is_unchanged


class LibraryConflict(NamedTuple):
    """Distributions that have different libraries at one path."""

    names: tuple[str, ...]
    path: Path
    """The first of the files that they share."""
    overwritten: frozenset[str]
    """Those of `names` whose copy of some file is not the one on disk."""


def find_conflicts(packages: Iterable[Distribution]) -> list[LibraryConflict]:
    """A file with the same contents in each is no conflict."""
    claims: dict[Path, dict[str, RecordEntry]] = {}
    for package in packages:
        for entry in package.libraries:
            claims.setdefault(entry.path, {})[package.name] = entry
    shared: dict[tuple[str, ...], list[Mapping[str, RecordEntry]]] = {}
    for entries in claims.values():
        digests = {entry.digest for entry in entries.values()}
        if len(entries) > 1 and (len(digests) > 1 or "" in digests):
            shared.setdefault(tuple(sorted(entries)), []).append(entries)
    return [
        LibraryConflict(names, files[0][names[0]].path, frozenset().union(*map(_overwritten, files)))
        for names, files in shared.items()
    ]


def overwritten_by(
    leaving: Iterable[Distribution], staying: Iterable[Distribution], rewritten: Container[Path] = ()
) -> list[Distribution]:
    """Return those of `staying` that list a file which holds the bytes of one of `leaving`.

    Files in `rewritten` do not count, since new ones take their place.
    """
    theirs = {entry.path: entry for package in leaving for entry in package.entries or ()}

    def is_overwritten(entry: RecordEntry) -> bool:
        other = theirs.get(entry.path) if entry.digest and entry.path not in rewritten else None
        return other is not None and other.digest != entry.digest and not is_unchanged(entry)

    return [package for package in staying if theirs and any(map(is_overwritten, package.entries or ()))]


def missing_libraries(package: Distribution) -> Sequence[Path]:
    return [entry.path for entry in package.libraries if _size(entry.path) is None]


def _overwritten(entries: Mapping[str, RecordEntry]) -> set[str]:
    """A file is hashed only if its size does not tell."""
    likely = {name for name, entry in entries.items() if entry.size in (None, _size(entry.path))}
    if len(likely) > 1:
        likely = {name for name in likely if not entries[name].digest or is_unchanged(entries[name])}
    return entries.keys() - likely


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None
