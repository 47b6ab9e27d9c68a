"""Unwind on `kill` and on a closed terminal, as on Ctrl-C. So children end, and a swap is rolled back."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_ENDING = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


class Ended(BaseException):
    """A signal asks the process to end."""


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """The process still dies of the signal, afterwards. One that is ignored, as under nohup, stays so."""
    received: list[int] = []

    def unwind(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:  # a second must not cut the cleaning up short
            raise Ended

    can_handle = threading.current_thread() is threading.main_thread()
    handled = [number for number in _ENDING if can_handle and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in handled:
            signal.signal(number, unwind)
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
            # The first process of a container is spared the default action.
            raise SystemExit(128 + received[0])
