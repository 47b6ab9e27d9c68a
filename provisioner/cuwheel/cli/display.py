"""Show progress: bars on a terminal, and a few plain lines in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cuwheel.cli.output import harmless, is_terminal, tell
from cuwheel.progress import Listener, Progress

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 10
_VERBS = {"download": "Downloading", "unpack": "Unpacking"}


@contextmanager
def shown_progress() -> Iterator[Listener]:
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


def size_text(count: int) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class _Lines:
    def __init__(self) -> None:
        self.closed = False
        self._last: dict[str, float] = {}

    def show(self, progress: Progress) -> None:
        if progress.step == "note":
            tell(progress.text)
        elif progress.step == "download":
            self._download(progress)

    def close(self) -> None:
        self.closed = True

    def _download(self, progress: Progress) -> None:
        now, last = time.monotonic(), self._last.get(progress.text)
        if last is None or now - last >= _SECONDS_BETWEEN_LINES:
            self._last[progress.text] = now
            amounts = [None if last is None else progress.done, progress.total]
            amount = " of ".join(size_text(each) for each in amounts if each is not None)
            tell(f"Downloading {progress.text}" + (f" ({amount})" if amount else ""))


class _Bars:
    def __init__(self) -> None:
        self.closed = False
        self._bars: rich.progress.Progress | None = None
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def show(self, progress: Progress) -> None:
        if progress.step == "note":
            if self._bars:
                self._bars.console.out(harmless(progress.text), highlight=False)
            else:
                tell(progress.text)
            return
        bars = self._bars = self._bars or _start_bars()
        title = f"{_VERBS[progress.step]} {harmless(progress.text.partition('-')[0])}"
        if title not in self._tasks:
            self._tasks[title] = bars.add_task(title, completed=progress.done, total=progress.total)
        running = progress.done != progress.total
        bars.update(self._tasks[title], completed=progress.done, total=progress.total, visible=running)

    def close(self) -> None:
        self.closed = True
        if self._bars:
            self._bars.stop()


def _start_bars() -> "rich.progress.Progress":
    """Only when there is something to show: importing rich is slow beside an install with nothing to do."""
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
