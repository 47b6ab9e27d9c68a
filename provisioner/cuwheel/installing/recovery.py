"""Lock an environment for a change, and recover from an install that was interrupted in it.

This runs before anything else, and imports only the standard library.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cuwheel.core.errors import UnchangeableError
from cuwheel.core.locking import lock_directory
from cuwheel.core.paths import is_file
from cuwheel.core.progress import Listener, Progress
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.environment.scheme import JOURNAL, Scheme
from cuwheel.installing.journal import Journal

CLOSE_IT = "Close the program that uses this environment (ComfyUI, a notebook), and run the command again."


def recover(interpreter: Interpreter, listener: Listener) -> None:
    """Roll back an interrupted install in this environment, and in the one that cuwheel itself runs from."""
    own = [read_interpreter()] if is_own_environment_interrupted() else []
    for python in [*own, interpreter]:
        if Journal(Scheme.of(python)).is_unfinished():
            with locked_environment(python, listener):
                pass


def is_own_environment_interrupted() -> bool:
    return any(is_file(Path(entry, JOURNAL)) for entry in sys.path)


def interruption_warnings(interpreter: Interpreter) -> list[str]:
    """What a command that changes nothing should say of an unfinished swap."""
    if not Journal(Scheme.of(interpreter)).is_unfinished():
        return []
    return [
        f"An install into {interpreter.executable} is under way or was interrupted, so packages may be "
        "missing or incomplete. The next `cuwheel install` rolls the unfinished swap back first."
    ]


@contextmanager
def locked_environment(interpreter: Interpreter, listener: Listener) -> Iterator[Journal]:
    """Hold the environment's lock, and recover both before and after the block."""
    scheme = Scheme.of(interpreter)
    journal = Journal(scheme)
    with environment_errors(interpreter), ExitStack() as cleanup:
        for site in scheme.sites:
            site.mkdir(parents=True, exist_ok=True)
        # Who may not write the lock's file cannot change anything either, and may find nothing to do.
        with suppress(PermissionError):
            cleanup.enter_context(lock_directory(scheme.purelib, listener))
        was_unfinished = journal.is_unfinished()
        journal.recover()
        if was_unfinished:
            listener(Progress("note", "An earlier install was interrupted, and has been rolled back."))
        cleanup.callback(journal.recover)
        yield journal


@contextmanager
def environment_errors(interpreter: Interpreter) -> Iterator[None]:
    """Report an OSError as the environment's, with the state that it is left in."""
    try:
        yield
    except OSError as failure:
        raise _unchangeable(failure, interpreter) from failure


def _unchangeable(failure: OSError, interpreter: Interpreter) -> UnchangeableError:
    cause = f"{failure.filename or 'A file'}: {failure.strerror or failure}."
    if failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        fix = "Free some space on the environment's disk. `cuwheel cache clean` helps if the cache is there."
    elif isinstance(failure, PermissionError) and os.name == "nt":
        fix = f"{CLOSE_IT} If none does, check that you may write there."
    else:
        fix = "Check that you may write there, or choose an environment of your own with --python."
    if Journal(Scheme.of(interpreter)).is_unfinished():
        state = "It is half changed, and the next `cuwheel install` puts it back first."
    else:
        state = "It is unchanged."
    python = interpreter.executable
    return UnchangeableError(f"The environment of {python} cannot be changed. {state}\n{cause}", fix)
