"""Carry out a list of renames so that, whenever the process dies, the next run can settle it.

The list is written down first. Renaming that file from `undo.json` to `keep.json` is the one moment at
which the change counts. Before it, recovery reverses the renames; after it, recovery only tidies up.
"""

import json
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from cuwheel.errors import UnchangeableError
from cuwheel.files import write_text
from cuwheel.install.places import WORK, Places, unlimited

_FORMAT = 1
# A virus scanner on Windows holds each new file for a moment.
_PAUSES = (0.05, 0.2, 0.5, 1) if os.name == "nt" else ()


class Move(NamedTuple):
    source: Path
    target: Path


class Journal:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._undo = places.purelib / WORK / "undo.json"
        self._keep = self._undo.with_name("keep.json")

    def is_unsettled(self) -> bool:
        """Is a change under way, or was one cut short?"""
        return self._undo.parent.exists()

    def begin(self) -> None:
        self._undo.parent.mkdir()

    def apply(self, moves: Sequence[Move], vacated: Sequence[Path]) -> None:
        """Call `settle` afterwards, however this ends. It removes those `vacated` folders that are empty."""
        base = self._places.purelib
        listed = [[_relative(path, base) for path in move] for move in moves]
        folders = [_relative(path, base) for path in vacated]
        write_text(self._undo, json.dumps({"format": _FORMAT, "moves": listed, "vacated": folders}))
        for move in moves:
            rename(*move)
        rename(self._undo, self._keep)

    def settle(self) -> Literal["undone", "finished"] | None:
        """Leave the old state or the new one whole, and no work folder. Says what became of a swap."""
        outcome: Literal["undone", "finished"] | None = None
        if self._undo.exists():
            for source, target in reversed(self._read(self._undo)[0]):
                if not os.path.lexists(unlimited(source)) and os.path.lexists(unlimited(target)):
                    rename(target, source)
            self._undo.unlink()
            outcome = "undone"
        elif self._keep.exists():
            self._prune(self._read(self._keep)[1])
            outcome = "finished"
        # purelib's goes last, because it is the sign that there is something to settle.
        for root in self._places.roots:
            shutil.rmtree(unlimited(root / WORK), ignore_errors=True)
            if (root / WORK).exists():
                break
        return outcome

    def is_committed(self) -> bool:
        return self._keep.exists()

    def _prune(self, folders: Sequence[Path]) -> None:
        for folder in sorted(folders, key=lambda path: -len(path.parts)):
            if unlimited(folder).is_dir() and not any(unlimited(folder).iterdir()):
                with suppress(PermissionError, NotADirectoryError):
                    unlimited(folder).rmdir()

    def _read(self, path: Path) -> tuple[list[Move], list[Path]]:
        def absolute(relative: str) -> Path:
            return Path(os.path.normpath(self._places.purelib / relative))

        with suppress(ValueError, KeyError, TypeError):
            journal = json.loads(path.read_bytes())
            if journal["format"] == _FORMAT:
                moves = [Move(*map(absolute, move)) for move in journal["moves"]]
                return moves, list(map(absolute, journal["vacated"]))
        raise UnchangeableError(
            f"An install was cut short, and its journal {path} is damaged or from a newer cuwheel.",
            f"Upgrade cuwheel. If that does not help, delete {path.parent} and install again.",
        )


def rename(source: Path, target: Path) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            unlimited(source).rename(unlimited(target))
            return
        time.sleep(pause)
    unlimited(source).rename(unlimited(target))


def _relative(path: Path, base: Path) -> str:
    """Relative, so that a portable Python may be moved between the kill and the next run."""
    text, prefix = str(path), f"{base}{os.sep}"
    if text.startswith(prefix):
        return text[len(prefix) :]
    return os.path.relpath(text, base) if path.drive == base.drive else text
