"""`--json` on the commands that change something: one JSON object on each line of standard output.

docs/schemas/events.json describes them.
"""

import argparse
import json
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from cuwheel.cli.output import without_credentials
from cuwheel.core.progress import Listener, Progress
from cuwheel.resolve.outcome import Outcome, PlanListener
from cuwheel.variants.wheel_names import project_of_wheel

_COMMANDS = ("install", "sync", "download", "uninstall")
_SECONDS_BETWEEN_REPORTS = 0.1
"""Of one file."""
_LONGEST_SILENCE = 0.5


class Reporter(NamedTuple):
    listener: Listener
    on_plan: PlanListener | None


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print the plan, progress and result as JSON Lines"
    )


def wants_events(arguments: Sequence[str]) -> bool:
    """It is known before the arguments are parsed, so that a fault in them is an event too."""
    return bool(arguments) and arguments[0] in _COMMANDS and "--json" in arguments


def emit(event: str, data: Mapping[str, Any]) -> None:
    sys.stdout.write(json.dumps(_cleaned({"event": event, **data})) + "\n")
    sys.stdout.flush()


@contextmanager
def reporting(*, as_json: bool) -> Iterator[Reporter]:
    """Show progress to a program or to a person."""
    if not as_json:
        from cuwheel.cli.display import progress_display

        with progress_display() as listener:
            yield Reporter(listener, None)
        return
    stream = _Stream()
    try:
        yield Reporter(stream.report, stream.plan)
    finally:
        stream.close()


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_cleaned, value))
    return without_credentials(value) if isinstance(value, str) else value


class _Stream:
    """A thread of its own repeats the state during a silence, whatever the others are busy with."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._between_files = self._state = Progress("resolve", "")
        self._written_at = 0.0
        self._reported_at: dict[tuple[str, str], float] = {}
        self._progress(self._state, idle=False)
        threading.Thread(target=self._keep_alive, daemon=True).start()

    def plan(self, outcome: Outcome) -> None:
        with self._lock:
            self._between_files = self._state = Progress("install", "")
            self._write("plan", outcome.as_json())

    def report(self, progress: Progress) -> None:
        with self._lock:
            if progress.idle:
                # In the caller's thread, a reader that has gone ends the command.
                self._repeat()
            elif progress.step in ("note", "warning"):
                self._write("note", {"message": progress.text})
            else:
                key, is_finished = (progress.step, progress.text), progress.done == progress.total
                self._state = self._between_files if is_finished else progress
                if (
                    is_finished
                    or time.monotonic() - self._reported_at.get(key, 0) >= _SECONDS_BETWEEN_REPORTS
                ):
                    self._reported_at[key] = time.monotonic()
                    self._progress(progress, idle=False)

    def close(self) -> None:
        with self._lock:
            self._closed.set()

    def _keep_alive(self) -> None:
        with suppress(OSError):
            while not self._closed.wait(_SECONDS_BETWEEN_REPORTS):
                with self._lock:
                    self._repeat()

    def _repeat(self) -> None:
        if time.monotonic() - self._written_at >= _LONGEST_SILENCE:
            self._progress(self._state, idle=True)

    def _progress(self, progress: Progress, *, idle: bool) -> None:
        about = {"phase": progress.step, "package": project_of_wheel(progress.text), "text": progress.text}
        self._write("progress", about | {"done": progress.done, "total": progress.total, "idle": idle})

    def _write(self, event: str, data: Mapping[str, Any]) -> None:
        if not self._closed.is_set():
            emit(event, data)
            self._written_at = time.monotonic()
