"""Give the cores to the largest wheels first.

One thread hashes, inflates and copies a wheel, so the largest ends last. If it shared the cores evenly with
the others, it would still be running, on one core, long after they had ended.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cuwheel.cancellation import POLL_SECONDS, pausing_with

CORES = os.cpu_count() or 1

_sizes: dict[int, int] = {}
"""Of each thread's work, while it can use a core."""
_changed = threading.Condition()


@contextmanager
def sharing_cores(size: int) -> Iterator[None]:
    """Make this thread wait at its checkpoints while every core has larger work."""
    with _working_on(size), pausing_with(_wait_for_core):
        yield


@contextmanager
def leaving_core() -> Iterator[None]:
    """Let smaller work run while this thread waits for something else."""
    with _working_on(0):
        yield


def _wait_for_core() -> bool:
    """Goes by the size that the others see, so the thread with the largest never waits."""
    with _changed:
        size = _sizes.get(threading.get_ident(), 0)
        if must_wait := sum(other > size for other in _sizes.values()) >= CORES:
            _changed.wait(POLL_SECONDS)
        return must_wait


@contextmanager
def _working_on(size: int) -> Iterator[None]:
    before = _set_size(size)
    try:
        yield
    finally:
        _set_size(before)


def _set_size(size: int) -> int:
    with _changed:
        before = _sizes.pop(threading.get_ident(), 0)
        if size:
            _sizes[threading.get_ident()] = size
        if size < before:
            _changed.notify_all()
        return before
