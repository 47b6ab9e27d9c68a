"""The hidden directories that hold an install's unpacked and set-aside files.

A rename cannot cross file systems, so an install has one in each place that needs it, all of one random
name. Two Pythons may share such a place. So the directory in site-packages is made first and removed
last, and says which of the others are this environment's. A locked file in it says that they are in use.
"""

import itertools
import os
from contextlib import ExitStack, suppress
from pathlib import Path

from cuwheel.core.files import remove_tree
from cuwheel.core.locking import is_locked, lock_directory, lock_file
from cuwheel.core.paths import (
    children,
    extended_length_path,
    is_real_directory,
    join_path,
    lexists,
    relative_path,
)
from cuwheel.core.progress import Listener
from cuwheel.environment.scheme import JOURNAL, WORK, Scheme

_ELSEWHERE = "elsewhere"
"""Lists the places that are not roots of the environment."""
_IN_USE = "in-use"


class WorkDirectories:
    """The work directories of one install.

    Nothing is made until a path is asked for. Leaving the `with` block removes all that was.
    """

    def __init__(self, scheme: Scheme, listener: Listener) -> None:
        self._scheme = scheme
        self._listener = listener
        self._name = Path(WORK, os.urandom(3).hex())
        self._own = scheme.purelib / self._name
        self._numbers = itertools.count()
        self._places: set[Path] = set()
        self._in_use = ExitStack()

    def __enter__(self) -> "WorkDirectories":
        return self

    def __exit__(self, *_: object) -> None:
        self._in_use.close()
        # While a journal exists, recovery may need what was set aside.
        if self._places and not lexists(self._scheme.purelib / JOURNAL):
            _remove(self._own, self._scheme)

    def new_path(self, place: Path | None = None) -> Path:
        """An unused path on the file system of the directory `place`, by default site-packages.

        The first call takes the environment's lock for a moment, so do not hold it then.
        """
        place = place or self._scheme.purelib
        if not self._places:
            self._begin()
        if place not in self._places:
            if place not in self._scheme.roots:
                with extended_length_path(self._own / _ELSEWHERE).open("ab") as listing:
                    listing.write(os.fsencode(relative_path(place, self._scheme.purelib)) + b"\0")
            _make(place / self._name)
            self._places.add(place)
        return place / self._name / str(next(self._numbers))

    def _begin(self) -> None:
        """Make the first directory. The lock keeps another install from taking it for an abandoned one."""
        self._scheme.purelib.mkdir(parents=True, exist_ok=True)
        with lock_directory(self._scheme.purelib, self._listener):
            self._places.add(self._scheme.purelib)
            _make(self._own)
            self._in_use.enter_context(lock_file(extended_length_path(self._own / _IN_USE)))


def remove_abandoned_work(scheme: Scheme) -> None:
    """Remove this environment's work directories that are not in use. Call it under the lock."""
    for site in scheme.sites:
        with suppress(FileNotFoundError):  # The install that used them is removing them itself.
            for own in children(site / WORK) if is_real_directory(site / WORK) else ():
                if not is_locked(extended_length_path(scheme.purelib / WORK / own.name / _IN_USE)):
                    _remove(own, scheme)
    for root in scheme.roots:
        _remove_if_empty(root / WORK)


def _make(directory: Path) -> None:
    """Make a directory, trying twice since another install may remove its empty parent meanwhile."""
    with suppress(FileNotFoundError):
        return extended_length_path(directory).mkdir(parents=True, exist_ok=True)
    return extended_length_path(directory).mkdir(parents=True, exist_ok=True)


def _remove(own: Path, scheme: Scheme) -> None:
    """Remove a work directory of a site, after its namesakes. What cannot be removed now is harmless."""
    site = own.parents[1]
    others = [place for place in [*_elsewhere(own, site), *scheme.roots] if place != site]
    for place in others:
        remove_tree(extended_length_path(place / WORK / own.name))
        _remove_if_empty(place / WORK)
    if not any(lexists(place / WORK / own.name) for place in others):
        remove_tree(extended_length_path(own))
        with suppress(OSError):
            extended_length_path(own).unlink()  # It may be the draft of a journal.
    _remove_if_empty(site / WORK)


def _remove_if_empty(directory: Path) -> None:
    if lexists(directory):
        with suppress(OSError):
            extended_length_path(directory).rmdir()


def _elsewhere(own: Path, site: Path) -> list[Path]:
    try:
        listing = extended_length_path(own / _ELSEWHERE).read_bytes()
    except OSError:
        return []
    return [join_path(site, os.fsdecode(place)) for place in listing.split(b"\0")[:-1]]
