"""Stop an install at a chosen step, with no hook in the product: Python audits each change of a file.

As a program, `python -m tests.support.interruptions NAME ARGUMENTS` runs cuwheel, and kills it
just before it renames NAME.
"""

import os
import signal
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

_CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir"}
_watchers = []


def _audit(event, arguments):
    if _watchers and threading.current_thread() is threading.main_thread():
        creates = event == "open" and arguments[2] & os.O_CREAT
        if (creates or event in _CHANGES) and "__pycache__" not in str(arguments[0]):
            _watchers[-1](event, arguments)


sys.addaudithook(_audit)


@contextmanager
def watching(watcher):
    """Call `watcher(event, arguments)` before each change that the main thread makes."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.pop()


@contextmanager
def at_step(number, act, only=None):
    """Yield the list of steps so far. `only` names the one event that counts."""
    steps = []

    def count(event, arguments):
        if only in (None, event):
            steps.append((event, arguments[0]))
            if len(steps) == number:
                act()

    with watching(count):
        yield steps


def processes_with(variable):
    """The ids of the other living processes that have this `NAME=value` in their environment. Linux only."""
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if variable.encode() in file.read_bytes().split(b"\0") and int(file.parent.name) != os.getpid():
                found.append(int(file.parent.name))
    return found


def survivors(pids, seconds=10):
    """Those that have not ended by then, which are killed. A zombie has ended. Linux only."""

    def lives(pid):
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        return False

    pids, deadline = list(pids), time.monotonic() + seconds
    while (pids := list(filter(lives, pids))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    return pids


def die():
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))


def killed_at(number, work, only=None):
    """Run `work` in a forked process. Return whether it reached that step, and so was killed."""
    if (child := os.fork()) == 0:
        try:
            with at_step(number, die, only):
                work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


if __name__ == "__main__":
    from cuwheel.cli.main import main

    with watching(lambda event, args: event == "os.rename" and Path(args[0]).name == sys.argv[1] and die()):
        sys.exit(main(sys.argv[2:]))
