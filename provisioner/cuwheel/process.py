"""The one way to run another program to its end."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE

from cuwheel.cancellation import wait_for
from cuwheel.children import child_process
from cuwheel.errors import CuwheelError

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
