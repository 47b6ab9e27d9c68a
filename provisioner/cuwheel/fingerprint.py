"""Record what a command depends on, so that a later run can tell cheaply that none of it has changed.

Python's audit events give each file that is opened, each directory that is listed and each connection. There
is no event for a test of a path, so code that decides by one calls `is_file` or `note_path`.

An audit hook cannot be removed, so only the command line records, and never the API.
"""

import functools
import hashlib
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SECONDS_TO_SETTLE = 2.0
"""Some file systems keep times this coarsely, so a newer file could change again and keep its time."""

_READS = frozenset({"open", "os.listdir", "os.scandir"})


@dataclass
class Fingerprint:
    paths: dict[str, str] = field(default_factory=dict)
    """The stamp of each, taken before it was read."""
    probes: dict[str, str] = field(default_factory=dict)
    """The hash of what each child process answered. Whoever compares fingerprints has to ask again."""
    is_complete: bool = True
    """False if the command also depended on something that cannot be recorded."""

    def is_current(self) -> bool:
        return all(_stamp(path)[0] == stamp for path, stamp in self.paths.items())


_recording: list[Fingerprint] = []


@contextmanager
def recording() -> Iterator[Fingerprint]:
    """Fill a fingerprint with what the block reads in any thread, and with the code that runs it."""
    _add_audit_hook()
    _recording.append(fingerprint := Fingerprint())
    try:
        yield fingerprint
        for module in list(sys.modules.values()):
            if file := getattr(module, "__file__", None):
                note_path(file)
    finally:
        _recording.clear()


def note_path(path: str | Path) -> None:
    for fingerprint in _recording:
        if (name := os.fspath(path)) not in fingerprint.paths:
            fingerprint.paths[name] = ""  # Listing it comes here again.
            fingerprint.paths[name], is_reliable = _stamp(name)
            if not is_reliable:
                note_volatile()


def is_file(path: str | Path) -> bool:
    """Note the path and test it. Unlike Path.is_file, this is false for a name that the system refuses."""
    note_path(path)
    return os.path.isfile(path)  # noqa: PTH113


def note_probe(name: str, answer: object) -> None:
    for fingerprint in _recording:
        fingerprint.probes[name] = digest(answer)


def note_volatile() -> None:
    """Give up, since the result depends on a server, a pipe, the time or the like."""
    for fingerprint in _recording:
        fingerprint.is_complete = False
    _recording.clear()


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


@functools.cache
def _add_audit_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if not _recording:
            return
        if event in _READS and not isinstance(arguments[0], int):
            note_path(os.fsdecode(arguments[0] or os.curdir))
        elif event.startswith("socket."):
            note_volatile()

    sys.addaudithook(hook)


def _stamp(path: str) -> tuple[str, bool]:
    """A text that changes with the path's contents, and whether that can be relied on."""
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path would take longer)
        if stat.S_ISDIR(status.st_mode):  # Not by its time, which a lock file changes on Windows.
            return digest(sorted(os.listdir(path))), True  # noqa: PTH208
    except (OSError, ValueError) as failure:
        return type(failure).__name__, True
    if path == os.devnull:
        return path, True
    is_settled = time.time() - max(status.st_mtime, status.st_ctime) >= SECONDS_TO_SETTLE
    stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return stamp, is_settled and stat.S_ISREG(status.st_mode)
