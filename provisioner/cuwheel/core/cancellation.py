"""Make every wait cancellable.

Code that waits calls `checkpoint` several times a second. What that checks is set for each thread: in the
caller's thread it calls the application's listener, and in a worker it looks at a stop event.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TypeVar

from cuwheel.core.errors import CancelledError
from cuwheel.core.progress import Listener, Progress

T = TypeVar("T")

POLL_SECONDS = 0.1
"""Windows delivers Ctrl-C only between waits, so none is longer than this."""
IDLE_SECONDS = 0.5

_check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


class StoppedError(Exception):
    """Ends a worker whose result nobody waits for any more."""


class CancelToken:
    """Lets any thread cancel the calls that were given it."""

    def __init__(self) -> None:
        self._event = threading.Event()

    def cancel(self) -> None:
        self._event.set()

    @property
    def cancelled(self) -> bool:
        return self._event.is_set()


def checkpoint() -> None:
    """Raise if this thread's work has been cancelled."""
    _check.get()()


def sleep(seconds: float) -> None:
    end = time.monotonic() + seconds
    checkpoint()
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, POLL_SECONDS))
        checkpoint()


def wait_for(
    blocking: Callable[[], T], timeout: float | None = None, meanwhile: Callable[[], None] | None = None
) -> T:
    """Run a call that cannot be interrupted in a thread, which is abandoned on a cancel or a TimeoutError.

    This thread calls `meanwhile` before it waits.
    """
    results: list[T] = []
    failures: list[BaseException] = []
    done = threading.Event()

    def call() -> None:
        try:
            results.append(blocking())
        except BaseException as failure:
            failures.append(failure)
        done.set()

    threading.Thread(target=call, daemon=True).start()
    if meanwhile:
        meanwhile()
    start = time.monotonic()
    while not done.wait(POLL_SECONDS):
        checkpoint()
        if timeout is not None and time.monotonic() - start > timeout:
            raise TimeoutError
    if failures:
        raise failures[0]
    return results[0]


def stop_on(event: threading.Event) -> None:
    """Make this worker thread's checkpoints raise StoppedError once `event` is set."""

    def check() -> None:
        if event.is_set():
            raise StoppedError

    _check.set(check)


@contextmanager
def cancellable_by(
    listener: Listener, no_file: Progress, token: CancelToken | None = None
) -> Iterator[Listener]:
    """Yield the listener to report to. While there is nothing to report, this thread's waits call it too.

    An application cancels by raising from its listener, so it needs calls. They repeat an unfinished file's
    report, or else `no_file`, so that no file seems to end twice.
    """
    latest, heard_at = no_file, time.monotonic()
    raised: list[BaseException] = []

    def report(progress: Progress) -> None:
        nonlocal latest, heard_at
        heard_at = time.monotonic()
        if progress.step != "note":
            latest = no_file if progress.done == progress.total else progress
        try:
            listener(progress)
        except BaseException as failure:
            raised.append(failure)
            raise

    def check() -> None:
        raised.extend([CancelledError()] if token and token.cancelled else [])
        if raised:
            raise raised[0]
        if time.monotonic() - heard_at >= IDLE_SECONDS:
            report(replace(latest, idle=True))

    outer = _check.set(check)
    try:
        yield report
    except Exception:
        # An OSError of the application's own may have been taken for a failure of a disk or a server.
        if raised:
            raise raised[0] from raised[0].__cause__
        raise
    finally:
        _check.reset(outer)
