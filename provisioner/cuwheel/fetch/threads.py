"""Threads for work that waits on a network.

They are daemons, unlike an executor's, so that one that cannot be woken does not hold up a cancel.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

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
        for thread in list(self._threads):
            thread.join(max(0, deadline - time.monotonic()))

    def stop(self) -> None:
        self._stopped.set()
        self._wake()

    def start(self, work: Callable[[], None]) -> None:
        def run() -> None:
            stop_on(self._stopped)
            work()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._threads.append(thread)

    def call(self, work: Callable[[], R]) -> R:
        return result_of(Tasks[R](self, 1).start(None, work))

    def as_done(
        self, work: Callable[[T], R], items: Sequence[T], count: int
    ) -> Iterator[tuple[T, R | BaseException]]:
        """Start on `items` in order, in `count` threads, and yield each with its result or its failure."""
        tasks, done = Tasks[R](self, count), SimpleQueue[Future[R]]()
        futures = {tasks.start(number, partial(work, item)): item for number, item in enumerate(items)}
        for future in futures:
            future.add_done_callback(done.put)
        while futures:
            checkpoint()
            with suppress(Empty):
                future = done.get(timeout=POLL_SECONDS)
                yield futures.pop(future), future.exception() or future.result()


class Tasks(Generic[R]):
    """Work that is done once for each key, in the order of asking, by at most `count` threads."""

    def __init__(self, workers: Workers, count: int) -> None:
        self.futures: dict[Hashable, Future[R]] = {}
        self._workers = workers
        self._idle = count
        self._waiting: deque[tuple[Future[R], Callable[[], R]]] = deque()
        self._lock = threading.Lock()

    def start(self, key: Hashable, work: Callable[[], R]) -> Future[R]:
        with self._lock:
            if key not in self.futures:
                self.futures[key] = Future()
                self._waiting.append((self.futures[key], work))
                if self._idle:
                    self._idle -= 1
                    self._workers.start(self._serve)
            return self.futures[key]

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._idle += 1
                    return
                future, work = self._waiting.popleft()
            try:
                checkpoint()
                future.set_result(work())
            except BaseException as failure:
                future.set_exception(failure)


def result_of(future: Future[R]) -> R:
    """Wait for a result in a way that can be cancelled."""
    while not future.done() and wait([future], POLL_SECONDS).not_done:
        checkpoint()
    return future.result()
