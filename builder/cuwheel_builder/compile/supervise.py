"""Run a long command into the build's log, watch its units, and stop it when time is up."""

import re
import shlex
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import psutil

from cuwheel.core.errors import BuildError
from cuwheel.core.process import child_process
from cuwheel_builder.compile.advice import INCOMPLETE, advice_for
from cuwheel_builder.launcher.config import Unit
from cuwheel_builder.recipe.targets import Target

_POLL_SECONDS = 1.0
_LINES_SHOWN = 12
_ERROR = re.compile(r"\berror\b[ :]|\bfatal\b *:|undefined reference|cannot find -l", re.IGNORECASE)
_BUILD_SYSTEM_ERROR = re.compile(
    r"^ninja: error:|^CMake Error|^\S*meson\.build:[\d:]+ ERROR|No rule to make target"
)
_CANNOT_GO_ON = re.compile(
    r"^ninja: error:|^-- Configuring incomplete|meson\.build:[\d:]+ ERROR", re.MULTILINE
)
_IN_THE_COPY = re.compile(r"^src[\\/](?=[^:(]+[:(]\d)")
"""The build directory's copy of the source, before `file(line)` or `file:line`. Editors need it gone."""
_NO_SUCH_INPUT = re.compile(r"^ninja: error: '(.+?)', needed by .* missing and no known rule", re.MULTILINE)
_DOES_WITHOUT_CUDA = re.compile(
    r"(?=.{,200}$)(?=.*\b(?:cuda\w*|cudnn|nccl|nvcc|gpu)\b).*\b(?:not?|without|disabl\w+|skipping)(?: .*)?",
    re.IGNORECASE,
)


class OutOfTimeError(BuildError):
    pass


class ConfigureError(BuildError):
    """The build gave up over the source's own files, which no placeholder can have caused."""


@dataclass(frozen=True)
class Supervisor:
    target: Target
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
        """The first compiler error, or the build system's own, or else the command's last lines."""
        failed = next((unit for unit in units if unit.outcome == "failed" and not unit.probe), None)
        if absent := _NO_SUCH_INPUT.search(output):
            name = re.sub(r"^.*?[\\/](cw-)?[0-9a-f]{6}[\\/]src[\\/]", "", absent[1])
            return ConfigureError(
                f"The source lacks {name}, which its build needs.",
                f"{INCOMPLETE}The whole log is {self.log}",
            )
        lines = (failed.output if failed else output).strip().splitlines()
        first = None if failed else _first(_BUILD_SYSTEM_ERROR, lines)
        if first is None and (failed or units or "Traceback" not in output):
            first = _first(_ERROR, lines)
        chosen = lines[-_LINES_SHOWN:] if first is None else lines[first : first + _LINES_SHOWN]
        if first is not None:
            chosen = list(takewhile(lambda line: not line.startswith("Traceback "), chosen))
        shown = "".join(f"\n  {_IN_THE_COPY.sub('', line)[:400]}" for line in chosen)
        title = f"{failed.name} did not compile" if failed else what
        kind = ConfigureError if failed or _CANNOT_GO_ON.search(output) else BuildError
        return kind(
            f"{title}:{shown}", f"{advice_for(shown, output, self.target)}The whole log is {self.log}"
        )

    def remarks_on_cuda(self) -> str:
        """The lines of the log that may say why the build leaves CUDA out, as the end of a message."""
        lines = self.log.read_text("utf-8", "replace").splitlines()
        remarks = dict.fromkeys(line.strip() for line in lines if _DOES_WITHOUT_CUDA.fullmatch(line))
        shown = "".join(f"\n  {line}" for line in list(remarks)[:_LINES_SHOWN])
        return shown and f" It printed:{shown}"

    def require_time_left(self) -> None:
        if self.deadline is not None and time.monotonic() >= self.deadline:
            raise OutOfTimeError(
                "The time limit came first. Every finished unit is in the cache.",
                "Run the same command again to go on.",
            )

    def _wait(self, child: subprocess.Popen[bytes], watch: Callable[[], None]) -> None:
        while child.returncode is None:
            self.require_time_left()
            with suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
            watch()


def _first(pattern: re.Pattern[str], lines: Sequence[str]) -> int | None:
    return next((place for place, line in enumerate(lines) if pattern.search(line)), None)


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
