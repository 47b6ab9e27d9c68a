"""Carry out a swap so that, whenever the process dies, the next run can recover.

The swap is written down first, and deleting that file is the one moment at which the change counts. While
it exists, recovery rolls the swap back. Once it has gone, recovery only removes the work directories.

The swap may have moved a library of cuwheel's own, so nothing here imports more than the standard library.
"""

import json
from contextlib import suppress

from cuwheel.core.errors import UnchangeableError
from cuwheel.core.files import write_text
from cuwheel.core.paths import join_path, relative_path
from cuwheel.environment.scheme import JOURNAL, Scheme
from cuwheel.environment.work import remove_abandoned_work
from cuwheel.installing.rollback import restore_departures, withdraw_arrivals
from cuwheel.installing.swap import Move, Swap, merge, rename

_FORMAT = 1


class Journal:
    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._path = scheme.purelib / JOURNAL

    def is_unfinished(self) -> bool:
        return self._path.exists()

    def apply(self, swap: Swap) -> None:
        """Carry out the swap. Call `recover` afterwards, however this ends."""
        self._write(swap)
        for move in swap.departures:
            merge(*move)
        for move in swap.arrivals:
            rename(*move)
        self._path.unlink()

    def recover(self) -> None:
        """Leave the old state or the new one whole, and no work directory. It may itself be interrupted."""
        if self.is_unfinished():
            swap = self._read()
            if swap.arrivals:
                withdraw_arrivals(swap, self._scheme.sites, began=self._path.stat().st_mtime)
                # A second try must not take a restored file for a new one with the same bytes.
                self._write(Swap(swap.departures, []))
            restore_departures(swap.departures, self._scheme.sites)
            self._path.unlink()
        remove_abandoned_work(self._scheme)

    def _write(self, swap: Swap) -> None:
        # Relative, so that a portable Python may be moved between the kill and the next run.
        lists = {
            name: [[relative_path(path, self._scheme.purelib) for path in move] for move in moves]
            for name, moves in zip(Swap._fields, swap, strict=True)
        }
        write_text(self._path, json.dumps({"format": _FORMAT} | lists))

    def _read(self) -> Swap:
        def moves(listed: list[list[str]]) -> list[Move]:
            return [Move(*(join_path(self._scheme.purelib, path) for path in move)) for move in listed]

        with suppress(ValueError, KeyError, TypeError):
            journal = json.loads(self._path.read_bytes())
            if journal["format"] == _FORMAT:
                return Swap(moves(journal["departures"]), moves(journal["arrivals"]))
        raise UnchangeableError(
            f"An install was interrupted, and its journal {self._path} is damaged or from a newer cuwheel.",
            f"Upgrade cuwheel. If that does not help, delete {self._path.parent} and install again.",
        )
