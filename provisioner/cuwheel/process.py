"""The one way to run another program to its end."""

import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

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
) -> str:
    """Return standard output, or raise `error`: "Could not <doing>", the command and its last words."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, cwd=cwd, env=env, input=stdin.encode(), capture_output=True, timeout=timeout
        )
    except OSError as failure:
        raise error(f"Could not {doing}: {words[0]} did not start ({failure.strerror}).", fix) from failure
    except subprocess.TimeoutExpired as failure:
        raise error(f"Could not {doing}: {words[0]} gave no answer in {timeout:g} s.", fix) from failure
    if done.returncode:
        shown = shlex.join(word if len(word) <= _ARGUMENT_SHOWN else "..." for word in words)
        said = (done.stdout + done.stderr).decode(errors="replace").splitlines()[-_LINES_SHOWN:]
        report = "\n  ".join([f"Could not {doing} (exit status {done.returncode}):", f"$ {shown}", *said])
        raise error(report, fix)
    return done.stdout.decode(errors="replace")
