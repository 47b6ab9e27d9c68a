"""Run child processes, which end with this one however it ends, and take their own children along."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any

from cuwheel.core.cancellation import wait_for
from cuwheel.core.errors import CuwheelError

_LINES_SHOWN = 25
_ARGUMENT_SHOWN = 200


def run(
    command: Sequence[str | Path],
    *,
    error: type[CuwheelError],
    doing: str,
    fix: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    timeout: float | None = None,
    needs_terminal: bool = False,
    meanwhile: Callable[[], None] | None = None,
) -> str:
    """Return standard output, or raise `error`: "Could not <doing>", the command and its last lines."""
    argv = [str(word) for word in command]
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
    with ExitStack() as running:
        try:
            child = running.enter_context(
                child_process(argv, needs_terminal=needs_terminal, cwd=cwd, env=env, **pipes)
            )
        except OSError as failure:
            raise error(f"Could not {doing}: {argv[0]} did not start ({failure.strerror}).", fix) from failure
        try:
            stdout, stderr = wait_for(lambda: child.communicate(stdin.encode()), timeout, meanwhile)
        except TimeoutError as failure:
            raise error(f"Could not {doing}: {argv[0]} gave no answer in {timeout} s.", fix) from failure
    if child.returncode:
        shown = shlex.join(word if len(word) <= _ARGUMENT_SHOWN else "..." for word in argv)
        output = (stdout + stderr).decode(errors="replace").splitlines()[-_LINES_SHOWN:]
        report = "\n  ".join([f"Could not {doing} (exit status {child.returncode}):", f"$ {shown}", *output])
        raise error(report, fix)
    return stdout.decode(errors="replace")


_SECONDS_TO_DIE = 1
"""A process that is stuck inside the kernel's driver never does."""
# `read` returns when this process dies. SIGTERM comes first because ninja passes it on to its compilers,
# each of which has a process group of its own.
_WATCHDOG = 'read _; kill -s TERM -- "$0"; sleep 1; kill -s KILL -- "$0"'


@contextmanager
def child_process(
    argv: Sequence[str | Path], *, needs_terminal: bool = False, **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Yield the started process, and kill it if it outlives the block. `options` are those of Popen.

    One that `needs_terminal`, to ask for a passphrase, stays in this process group, so only it is killed.
    """
    child = subprocess.Popen(argv, start_new_session=not needs_terminal, **options)
    with ExitStack() as cleanup:
        cleanup.callback(_reap, child)
        if sys.platform == "win32":
            _join_job(child, cleanup)
        else:
            _watch(child, child.pid if needs_terminal else -child.pid, cleanup)
        yield child


def _reap(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    with suppress(subprocess.TimeoutExpired):
        child.wait(_SECONDS_TO_DIE)


if sys.platform == "win32":
    import ctypes
    import struct

    _EXTENDED_LIMIT_INFORMATION = 9
    # JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64 bits, with only KILL_ON_JOB_CLOSE set in its LimitFlags.
    _KILL_ON_CLOSE = struct.pack("<16xI124x", 0x2000)

    def _join_job(child: "subprocess.Popen[bytes]", cleanup: ExitStack) -> None:
        """Put the child in a job object.

        Windows ends a job's processes when its last handle closes, as it does when this process dies.
        """
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
        cleanup.callback(kernel32.CloseHandle, job)
        limits = ctypes.create_string_buffer(_KILL_ON_CLOSE)
        kernel32.SetInformationJobObject(job, _EXTENDED_LIMIT_INFORMATION, limits, len(_KILL_ON_CLOSE))
        kernel32.AssignProcessToJobObject(job, ctypes.c_void_p(int(vars(child)["_handle"])))

else:

    def _watch(child: "subprocess.Popen[bytes]", target: int, cleanup: ExitStack) -> None:
        """Start a watchdog that kills `target` when this process dies.

        `target` is as for `kill`: negative for a process group.
        """

        def kill() -> None:
            if child.poll() is None:
                os.kill(target, signal.SIGKILL)

        # A container may have no shell. The child then outlives only a SIGKILL of this process.
        with suppress(FileNotFoundError):
            watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, str(target)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            cleanup.enter_context(watchdog)
            cleanup.callback(watchdog.kill)
        cleanup.callback(kill)
