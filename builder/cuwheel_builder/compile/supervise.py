"""Run a long command into the build's log, watch its units, and stop it when time is up."""

import re
import shlex
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from cuwheel.children import child_process
from cuwheel.errors import BuildError
from cuwheel_builder.launcher.config import Unit

_POLL_SECONDS = 1.0
_LINES_SHOWN = 12
_ERROR = re.compile(r"\berror\b[ :]|\bfatal\b *:|undefined reference|cannot find -l", re.IGNORECASE)


class OutOfTimeError(BuildError):
    pass


@dataclass(frozen=True)
class Supervisor:
    log: Path
    deadline: float | None = None
    """On the clock of `time.monotonic`."""

    def run(
        self,
        command: Sequence[str | Path],
        cwd: Path,
        env: Mapping[str, str],
        watch: Callable[[], None] = lambda: None,
    ) -> str | None:
        """Return None if the command ended well, else what it printed."""
        argv = [str(word) for word in command]
        with self.log.open("ab", buffering=0) as log:
            log.write(f"\n$ {shlex.join(argv)}\n".encode(errors="replace"))
            start = log.tell()
            with child_process(
                argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            ) as child:
                try:
                    self._wait(child, watch)
                except BaseException:
                    _end_with_descendants(child)
                    raise
        return self.log.read_bytes()[start:].decode(errors="replace") if child.returncode else None

    def failure(self, what: str, output: str, units: Sequence[Unit] = ()) -> BuildError:
        """The first compiler error, or else the command's last lines."""
        failed = next((unit for unit in units if unit.outcome == "failed" and not unit.probe), None)
        lines = (failed.output if failed else output).strip().splitlines()
        first = next((place for place, line in enumerate(lines) if _ERROR.search(line)), None)
        if first is None or (not failed and "Traceback" in output and not units):
            first = max(0, len(lines) - _LINES_SHOWN)
        shown = "".join(f"\n  {line[:400]}" for line in lines[first : first + _LINES_SHOWN])
        title = f"{failed.name} did not compile" if failed else what
        absent = re.search(r"No module named '(\w+)", shown)
        advice = f"Add the package that has {absent[1]} to the recipe's build.requires.\n" if absent else ""
        return BuildError(f"{title}:{shown}", f"{advice}The whole log is {self.log}")

    def _wait(self, child: subprocess.Popen[bytes], watch: Callable[[], None]) -> None:
        while child.returncode is None:
            if self.deadline is not None and time.monotonic() >= self.deadline:
                raise OutOfTimeError(
                    "The time limit came first. Every finished unit is in the cache.",
                    "Run the same command again to go on.",
                )
            with suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
            watch()


def _end_with_descendants(child: subprocess.Popen[bytes]) -> None:
    """Kill a process and all its descendants.

    ninja puts each compiler in a process group of its own, so one signal would not reach them.
    """
    family: list[psutil.Process] = []
    with suppress(psutil.Error):
        family.append(psutil.Process(child.pid))
    # Each is halted before its children are listed, so that it starts no more.
    for process in family:
        with suppress(psutil.Error):
            process.suspend()
            family += process.children()
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    child.wait()
