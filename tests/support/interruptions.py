"""Stop an install at a chosen step, with no hook in the product: Python audits each change of a file.

As a program, `python -m tests.support.interruptions N ARGUMENTS` runs cuwheel and kills it at step N.
"""

import os
import signal
import sys
import threading
from contextlib import contextmanager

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
def at_step(number, act):
    """Yield the list of steps so far."""
    steps = []

    def count(event, arguments):
        steps.append((event, arguments[0]))
        if len(steps) == number:
            act()

    with watching(count):
        yield steps


def die():
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))


def killed_at(number, work):
    """Run `work` in a forked process. Return whether it reached that step, and so was killed."""
    if (child := os.fork()) == 0:
        try:
            with at_step(number, die):
                work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


if __name__ == "__main__":
    from cuwheel.cli.main import main

    with at_step(int(sys.argv[1]), die):
        sys.exit(main(sys.argv[2:]))
