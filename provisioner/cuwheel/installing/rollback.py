"""Undo a swap that was interrupted, although pip, uv or a person may have changed the environment since.

A file is deleted only if a RECORD of the swap lists it, it still has those bytes, and no installed
distribution claims it. Nothing is ever overwritten. Each of the two steps may be interrupted and repeated.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from cuwheel.core.paths import children, extended_length_path, is_link, is_real_directory, lexists
from cuwheel.environment.record import (
    RecordEntry,
    cached_bytecode,
    find_metadata,
    is_installed_by_cuwheel,
    is_unchanged,
    project_of,
    read_record,
)
from cuwheel.installing.swap import Move, Swap, merge, rename


def withdraw_arrivals(swap: Swap, sites: Sequence[Path], began: float) -> None:
    """Remove the new packages. `began` is the time at which the journal was written."""
    metadata = [move for move in swap.arrivals if project_of(move.target)]
    for staged, installed in metadata:
        if not lexists(staged) and is_installed_by_cuwheel(installed):
            rename(installed, staged)
    arrived = {target for source, target in swap.arrivals if not lexists(source)}
    entries = [
        entry for staged, installed in metadata for entry in read_record(installed, stored_at=staged) or ()
    ]
    overwritten = {source for source, target in swap.departures if lexists(target)}
    claims = _claims(sites)

    def is_ours(entry: RecordEntry) -> bool:
        if entry.path in claims:
            # A neighbour's file that the swap overwrote, unless the neighbour has its own back already.
            return (
                entry.path in overwritten
                and is_unchanged(entry)
                and not any(map(is_unchanged, claims[entry.path]))
            )
        return _is_untouched(entry, began) or is_unchanged(entry)

    inside = [entry for entry in entries if _lies_in(entry.path, arrived)]
    _delete([entry.path for entry in inside if is_ours(entry)], inside, arrived, claims)


def restore_departures(departures: Sequence[Move], sites: Sequence[Path]) -> None:
    """Put the old packages back, except those that another tool has installed again."""
    departed = [move for move in departures if lexists(move.target)]
    superseded = [move for move in departed if _is_superseded(move, departures, sites)]
    for move in reversed(departed):
        if move not in superseded:
            _put_back(move.target, move.source)
        elif lexists(move.source) and not _overlap(*move):
            merge(*move)  # It was moved file by file, and only in part.
    if superseded:
        leaving, claims = {move.source for move in departures}, _claims(sites)
        entries = [
            entry for source, target in superseded for entry in read_record(source, stored_at=target) or ()
        ]
        inside = [entry for entry in entries if entry.path not in claims and _lies_in(entry.path, leaving)]
        _delete([entry.path for entry in inside if is_unchanged(entry)], entries, leaving, claims)


def _claims(sites: Sequence[Path]) -> dict[Path, list[RecordEntry]]:
    claims: dict[Path, list[RecordEntry]] = {}
    for _, metadata in find_metadata(sites):
        for entry in read_record(metadata) or ():
            claims.setdefault(entry.path, []).append(entry)
    return claims


def _is_untouched(entry: RecordEntry, since: float) -> bool:
    """Whether a file's size and time are unchanged.

    A large file's hash is the wheel's claim, and may be wrong.
    """
    try:
        status = extended_length_path(entry.path).lstat()
    except OSError:
        return False
    return status.st_size == entry.size and status.st_mtime < since


def _lies_in(path: Path, tops: Collection[Path]) -> bool:
    """Whether `path` is one of `tops`, or below one with no link on the way."""
    way = []
    while path not in tops:
        if path == path.parent:
            return False
        path = path.parent
        way.append(path)
    return not any(map(is_link, way))


def _delete(
    files: Iterable[Path], entries: Sequence[RecordEntry], tops: Collection[Path], claims: Collection[Path]
) -> None:
    """Delete `files`. Within `tops`, then delete the bytecode of `rows` and the directories left empty."""
    listed = {entry.path for entry in entries}
    bytecode = [
        cached
        for cached, source in cached_bytecode(listed)
        if source in listed and cached not in claims and _lies_in(cached, tops)
    ]
    for path in [*files, *bytecode]:
        extended_length_path(path).unlink(missing_ok=True)
    directories = {parent for path in listed for parent in (path.parent / "__pycache__", *path.parents)}
    for directory in sorted(directories, key=lambda path: -len(path.parts)):
        if _lies_in(directory, tops) and is_real_directory(directory):
            with suppress(OSError):
                extended_length_path(directory).rmdir()


def _is_superseded(move: Move, departures: Sequence[Move], sites: Sequence[Path]) -> bool:
    """Whether this is the metadata of a distribution that has been installed since it was set aside."""
    if not (name := project_of(move.source)):
        return False
    before = {source for source, _ in departures}
    return _overlap(*move) or any(
        found == name and path not in before for found, path in find_metadata(sites)
    )


def _overlap(one: Path, other: Path) -> bool:
    """Whether both exist, and are not two parts of one directory."""
    if is_real_directory(one) and is_real_directory(other):
        return any(lexists(other / child.name) for child in children(one))
    return lexists(one) and lexists(other)


def _put_back(aside: Path, path: Path) -> None:
    if not lexists(path):
        # Somebody's file may have taken the place of a parent.
        with suppress(FileExistsError, NotADirectoryError):
            extended_length_path(path.parent).mkdir(parents=True, exist_ok=True)
            merge(aside, path)
    elif is_real_directory(aside) and is_real_directory(path):
        for child in children(aside):
            _put_back(child, path / child.name)
