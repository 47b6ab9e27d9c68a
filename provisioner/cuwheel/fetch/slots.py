"""Limit the number of open connections, and choose who gets the next."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cuwheel.core.cancellation import POLL_SECONDS, checkpoint

Rank = tuple[int, ...]
"""The lowest goes first, and so the empty one before all."""


class Slots:
    def __init__(self, count: int) -> None:
        self._free = count
        self._lock = threading.Lock()
        self._waiting: dict[threading.Event, Rank] = {}

    @contextmanager
    def one(self, rank: Rank) -> Iterator[None]:
        granted = threading.Event()
        try:
            with self._lock:
                self._waiting[granted] = rank
                self._grant()
            while not granted.wait(POLL_SECONDS):
                checkpoint()
            yield
        finally:
            with self._lock:
                self._waiting.pop(granted, None)
                self._free += granted.is_set()
                self._grant()

    def _grant(self) -> None:
        while self._free and self._waiting:
            first = min(self._waiting, key=self._waiting.__getitem__)
            del self._waiting[first]
            self._free -= 1
            first.set()
