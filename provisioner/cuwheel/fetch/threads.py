"""Threads for work that waits on a network.

They are daemons, unlike an executor's, so that one that cannot be woken does not hold up a cancel.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from queue import Empty, SimpleQueue
from typing import TypeVar

from cuwheel.core.cancellation import POLL_SECONDS, checkpoint, stop_on

T = TypeVar("T")
R = TypeVar("R")

_SECONDS_TO_STOP = 1


class Workers:
    """A group of threads that stop together.

    Leaving the `with` block stops them, and gives them a moment to end their children and locks.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        """`wake` ends the reads in which they may be blocked."""
        self._wake = wake
        self._stopped = threading.Event()
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def stop(self) -> None:
        self._stopped.set()
        self._wake()

    def call(self, work: Callable[[], R]) -> R:
        ((_, outcome),) = self.as_done(lambda _: work(), [None], 1)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def as_done(
        self, work: Callable[[T], R], items: Sequence[T], count: int
    ) -> Iterator[tuple[T, R | BaseException]]:
        """Start on `items` in order, in `count` threads, and yield each with its result or its failure."""
        waiting = deque(items)
        outcomes: SimpleQueue[tuple[T, R | BaseException]] = SimpleQueue()

        def serve() -> None:
            stop_on(self._stopped)
            while not self._stopped.is_set():
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                try:
                    outcomes.put((item, work(item)))
                except BaseException as failure:
                    outcomes.put((item, failure))

        threads = [threading.Thread(target=serve, daemon=True) for _ in range(min(count, len(items)))]
        for thread in threads:
            thread.start()
            self._threads.append(thread)
        left = len(items)
        while left and (any(thread.is_alive() for thread in threads) or not outcomes.empty()):
            checkpoint()
            try:
                outcome = outcomes.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            left -= 1
            yield outcome
