"""The hidden directories that hold a transaction's staged and set-aside files.

A rename cannot cross file systems, so a transaction has one in each place that needs it, all of one random
name. Two Pythons may share such a place. So the directory in site-packages is made first and removed
last, and says which of the others are this environment's.
"""

import itertools
import os
import threading
from contextlib import suppress
from pathlib import Path

from cuwheel.files import remove_tree
from cuwheel.install.places import WORK, Places, children, is_folder, is_there, joined, relative, unlimited

_ELSEWHERE = "elsewhere"
"""Lists the places that are not roots of the environment."""


class WorkDirectories:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._name = Path(WORK, os.urandom(3).hex())
        self._numbers = itertools.count()
        self._made: set[Path] = set()
        self._making = threading.Lock()

    def new_path(self, place: Path) -> Path:
        """An unused path on the file system of the directory `place`. Threads may call this at once."""
        purelib = self._places.purelib
        with self._making:
            for directory in dict.fromkeys([purelib, place]):
                if directory not in self._made:
                    if directory not in self._places.roots:
                        with unlimited(purelib / self._name / _ELSEWHERE).open("ab") as listing:
                            listing.write(os.fsencode(relative(directory, purelib)) + b"\0")
                    unlimited(directory / self._name).mkdir(parents=True, exist_ok=True)
                    self._made.add(directory)
        return place / self._name / str(next(self._numbers))


def remove_work_directories(places: Places) -> None:
    """Remove those of every transaction in this environment. What cannot be removed now is harmless."""
    for site in places.sites:
        for own in children(site / WORK) if is_folder(site / WORK) else ():
            others = [place for place in [*_elsewhere(own, site), *places.roots] if place != site]
            for place in others:
                remove_tree(unlimited(place / WORK / own.name))
                _remove_if_empty(place / WORK)
            if not any(is_there(place / WORK / own.name) for place in others):
                remove_tree(unlimited(own))
                with suppress(OSError):
                    unlimited(own).unlink()  # the draft of a journal
    for root in places.roots:
        _remove_if_empty(root / WORK)


def _remove_if_empty(directory: Path) -> None:
    if is_there(directory):
        with suppress(OSError):
            unlimited(directory).rmdir()


def _elsewhere(own: Path, site: Path) -> list[Path]:
    try:
        listing = unlimited(own / _ELSEWHERE).read_bytes()
    except OSError:
        return []
    return [joined(site, os.fsdecode(place)) for place in listing.split(b"\0")[:-1]]
