"""Show progress: bars on a terminal, and a few plain lines in a log."""

import functools
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cuwheel.cli.output import echo_err, is_terminal, sanitize
from cuwheel.core.formatting import size_text
from cuwheel.core.progress import Listener, Progress

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 10
_VERBS = {"download": "Downloading", "unpack": "Unpacking", "warm": "Compiling"}


@contextmanager
def progress_display() -> Iterator[Listener]:
    display = _Bars() if is_terminal(sys.stderr) else _Lines()
    lock = threading.Lock()

    def listen(progress: Progress) -> None:
        with lock:
            if not (display.closed or progress.idle):
                display.show(progress)

    try:
        yield listen
    finally:
        with lock:
            display.close()


class _Lines:
    def __init__(self) -> None:
        self.closed = False
        self._last: dict[str, float] = {}
        self._say_once = functools.cache(echo_err)

    def show(self, progress: Progress) -> None:
        if progress.step == "note":
            echo_err(progress.text)
        elif progress.step == "download":
            self._download(progress)
        elif progress.step == "warm":
            self._say_once(f"Compiling {progress.text}: {10 * progress.done // (progress.total or 1) * 10}%")

    def close(self) -> None:
        self.closed = True

    def _download(self, progress: Progress) -> None:
        now, last = time.monotonic(), self._last.get(progress.text)
        if last is None or now - last >= _SECONDS_BETWEEN_LINES:
            self._last[progress.text] = now
            amounts = [None if last is None else progress.done, progress.total]
            amount = " of ".join(size_text(amount) for amount in amounts if amount is not None)
            echo_err(f"Downloading {progress.text}" + (f" ({amount})" if amount else ""))


class _Bars:
    def __init__(self) -> None:
        self.closed = False
        self._bars: rich.progress.Progress | None = None
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def show(self, progress: Progress) -> None:
        if progress.step == "note":
            if self._bars:
                self._bars.console.out(sanitize(progress.text), highlight=False)
            else:
                echo_err(progress.text)
            return
        if progress.step == "build" and self._bars:  # The builder draws its own.
            self._bars.stop()
            self._bars, self._tasks = None, {}
        if progress.step not in _VERBS:
            return
        bars = self._bars = self._bars or _start_bars()
        title = f"{_VERBS[progress.step]} {sanitize(progress.text.partition('-')[0])}"
        if title not in self._tasks:
            self._tasks[title] = bars.add_task(title, completed=progress.done, total=progress.total)
        running = progress.done != progress.total
        bars.update(self._tasks[title], completed=progress.done, total=progress.total, visible=running)

    def close(self) -> None:
        self.closed = True
        if self._bars:
            self._bars.stop()


def _start_bars() -> "rich.progress.Progress":
    """Start the progress bars.

    rich is imported late, as that is slow beside an install with nothing to do.
    """
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bars.start()
    return bars
