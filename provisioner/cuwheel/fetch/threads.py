"""Threads for work that waits on a network.

They are daemons, unlike an executor's, so that Ctrl-C need not wait for a silent server's timeout.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from queue import Empty, SimpleQueue
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Windows delivers Ctrl-C only between waits.
_POLL = 0.2


def as_done(
    work: Callable[[T], R], items: Sequence[T], workers: int, stop: threading.Event
) -> Iterator[tuple[T, R | BaseException]]:
    """Start on `items` in order, and yield each with its result or its failure as it ends."""
    waiting = deque(items)
    outcomes: SimpleQueue[tuple[T, R | BaseException]] = SimpleQueue()

    def serve() -> None:
        while not stop.is_set():
            try:
                item = waiting.popleft()
            except IndexError:
                return
            try:
                outcomes.put((item, work(item)))
            except BaseException as failure:
                outcomes.put((item, failure))

    threads = [threading.Thread(target=serve, daemon=True) for _ in range(min(workers, len(items)))]
    for thread in threads:
        thread.start()
    left = len(items)
    while left and (any(thread.is_alive() for thread in threads) or not outcomes.empty()):
        try:
            outcome = outcomes.get(timeout=_POLL)
        except Empty:
            continue
        left -= 1
        yield outcome
