"""Carry out a list of renames so that, whenever the process dies, the next run can settle it.

The list is written down first, and deleting it is the one moment at which the change counts. While it
exists, recovery reverses the renames. Once it has gone, recovery only clears the work folders.
"""

import errno
import json
import os
import shutil
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cuwheel.errors import UnchangeableError
from cuwheel.files import write_text
from cuwheel.install.places import WORK, Places, children, is_folder, is_there, joined, relative, unlimited

_FORMAT = 1
# A virus scanner on Windows holds each new file for a moment.
_PAUSES = (0.05, 0.2, 0.5, 1) if os.name == "nt" else ()


class Move(NamedTuple):
    source: Path
    target: Path


class Swap(NamedTuple):
    departures: Sequence[Move]
    """From the environment into a work folder. All of them come before the arrivals."""
    arrivals: Sequence[Move]


class Journal:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._path = places.purelib / WORK / "journal.json"

    def is_half_done(self) -> bool:
        return self._path.exists()

    def apply(self, swap: Swap) -> None:
        """Call `settle` afterwards, however this ends."""
        self._write(swap)
        for move in swap.departures:
            merge(*move)
        for move in swap.arrivals:
            _rename(*move)
        self._path.unlink()

    def settle(self) -> None:
        """Leave the old state or the new one whole, and no work folder. It may itself be cut short."""
        if self.is_half_done():
            swap = self._read()
            for source, target in reversed(swap.arrivals):
                if not is_there(source) and is_there(target):
                    _rename(target, source)
            for source, target in reversed(swap.departures):
                if is_there(target):
                    unlimited(source.parent).mkdir(parents=True, exist_ok=True)
                    merge(target, source)
            self._path.unlink()
        for root in self._places.roots:
            _clear(unlimited(root / WORK))

    def _write(self, swap: Swap) -> None:
        # Relative, so that a portable Python may be moved between the kill and the next run.
        lists = {
            name: [[relative(path, self._places.purelib) for path in move] for move in moves]
            for name, moves in zip(Swap._fields, swap, strict=True)
        }
        write_text(self._path, json.dumps({"format": _FORMAT} | lists))

    def _read(self) -> Swap:
        def moves(listed: list[list[str]]) -> list[Move]:
            return [Move(*(joined(self._places.purelib, path) for path in move)) for move in listed]

        with suppress(ValueError, KeyError, TypeError):
            journal = json.loads(self._path.read_bytes())
            if journal["format"] == _FORMAT:
                return Swap(moves(journal["departures"]), moves(journal["arrivals"]))
        raise UnchangeableError(
            f"An install was cut short, and its journal {self._path} is damaged or from a newer cuwheel.",
            f"Upgrade cuwheel. If that does not help, delete {self._path.parent} and install again.",
        )


def merge(source: Path, target: Path) -> None:
    """Move a file or folder. Into a folder that exists, move its contents."""
    if not (is_folder(source) and is_folder(target)):
        try:
            return _rename(source, target)
        except OSError as failure:
            # In a container, a folder from an earlier image layer cannot be renamed, but its files can.
            if failure.errno != errno.EXDEV or not is_folder(source):
                raise
        unlimited(target).mkdir()
    for child in children(source):
        merge(child, target / child.name)
    return unlimited(source).rmdir()


def _rename(source: Path, target: Path) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            unlimited(source).replace(unlimited(target))
            return
        time.sleep(pause)
    unlimited(source).replace(unlimited(target))


def _clear(work: Path) -> None:
    """What cannot be deleted now is harmless, and the next run tries again."""
    shutil.rmtree(work, ignore_errors=True)
    if work.exists():
        # Windows does not delete a read-only file.
        with suppress(OSError):
            for path in work.rglob("*") if os.name == "nt" else ():
                path.chmod(stat.S_IWRITE)
        shutil.rmtree(work, ignore_errors=True)
