"""Stand in for ptxas and cicc under nvcc, and cache their results apart from the unit's.

Another torch changes a unit's headers, and so its entry in the compile cache, but seldom its device code.
The results are entries of the same ccache, so they travel with shards and remote storage: ccache is asked
to compile a file that holds only the key, with a script for a compiler that runs the stage.
"""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .config import LauncherConfig
from .running import KILLED, has_hit

UNIT = "CUWHEEL_UNIT"
"""The variable with the stem of the unit's files, which is in the names of nvcc's temporary files too."""
DEFINES = "CUWHEEL_DEFINES"
"""The variable with a digest of the unit's macros."""

_REAL = {"ptxas": "tc/bin/ptxas", "cicc": "tc/nvvm/bin/cicc"}
_NOT_ABOUT_THE_CODE = re.compile(r"--c\+\+\d+|/.*")
"""The front end's C++ standard, and the source's absolute path."""
_NUMBERED = re.compile(rb"(?<=\w)\$\d+\b")
"""The front end numbers some constants by a counter, which unrelated headers advance."""
_HINT = re.compile(rb"#pragma.*|__restrict__|__builtin_(?:assume|expect)\w*|noinline")
_LINE_MARKER = re.compile(rb'# \d+ "([^"<]+)"')
_NOT_THE_PACKAGES = (b"site/torch/", b"site/nvidia/", b"cuda/", b"tc/", b"python/", b"pruned/")


@dataclass(frozen=True)
class _Stage:
    """One call of a stage. nvcc runs it in the build directory."""

    name: str
    arguments: Sequence[str]
    config: LauncherConfig

    @property
    def command(self) -> list[str]:
        return [_REAL[self.name], *self.arguments]

    def file_after(self, flag: str) -> Path:
        return Path(self.arguments[self.arguments.index(flag) + 1])

    def inputs(self, suffix: str) -> list[Path]:
        return [Path(each) for each in self.arguments if each.endswith(suffix)]

    def key(self, flags: Iterable[str], *contents: bytes) -> str:
        stem = Path(os.environ[UNIT]).name
        named = [os.fsencode(each.replace(stem, "")) for each in (self.name, *flags)]
        return _digest(hashlib.sha256(each).digest() for each in (*named, *contents)).hex()

    def through_cache(self, key: str) -> tuple[int, bool]:
        """Make the output. Returns the status, and whether the cache had it."""
        output = self.file_after("-o")
        key_file, statistics = Path(f"{output}.i"), Path(f"{output}.stats")
        key_file.write_text(f"{key}\n")
        statistics.write_bytes(b"")
        variables = self.config.for_ccache(os.environ, statistics) | {
            "CCACHE_COMPILERCHECK": f"string:{self.config.compilers}",
            "CCACHE_COMPILERTYPE": "other",
            "CCACHE_NODIRECT": "1",
            "CUWHEEL_STAGE": shlex.join(self.command),
        }
        variables.pop("CCACHE_DEPEND", None)
        command: list[str | Path] = [self.config.ccache, "stages/run", "-c", key_file, "-o", output]
        return subprocess.call(command, env=variables), has_hit(statistics)


def run_stage(name: str, arguments: Sequence[str], config: LauncherConfig) -> int:
    stage = _Stage(name, arguments, config)
    cached = _ptxas if name == "ptxas" else _cicc
    if not (result := cached(stage) if "-o" in arguments else None):
        os.execv(stage.command[0], stage.command)
    status, was_cached = result
    if was_cached:
        Path(f"{os.environ[UNIT]}.{name}-cached").touch()
    if status in KILLED:  # nvcc then says so, and the build goes on with fewer jobs.
        os.kill(os.getpid(), signal.SIGKILL)
    return status


def cached_stages(stem: Path) -> list[str]:
    """Those that the last compile of this unit took from the cache."""
    marks = {name: Path(f"{stem}.{name}-cached") for name in _REAL}
    found = [name for name, mark in marks.items() if mark.exists()]
    for name in found:
        marks[name].unlink()
    return found


def _ptxas(stage: _Stage) -> tuple[int, bool] | None:
    """Its result follows from its flags and the files that they name."""
    output = stage.file_after("-o")
    named = (Path(each.rpartition("=")[2]) for each in stage.arguments)
    files = [each for each in named if each != output and os.path.isfile(each)]  # noqa: PTH113 (never raises)
    return stage.through_cache(stage.key(stage.arguments, *(each.read_bytes() for each in files)))


def _cicc(stage: _Stage) -> tuple[int, bool] | None:
    """Go by the PTX of a run that hardly optimises, which also writes the stubs that the host side needs.

    That PTX lacks the hints to the optimiser. So the key also has the hints that the front end lists, the
    macros, and every file that was read and is not of torch or the toolchain.
    """
    output, sources = stage.file_after("-o"), stage.inputs(".ii")
    is_usual = output.suffix == ".ptx" and len(sources) == 1 and "--gen_device_file_name" in stage.arguments
    if not (stage.config.reuse_ptx and is_usual) or "-olto" in stage.arguments:
        return None
    if subprocess.run([*stage.command, "--Ofast-compile=max"], capture_output=True).returncode:
        return None
    draft = output.read_bytes()
    hints = _HINT.findall(stage.file_after("--gen_device_file_name").read_bytes())
    context = _digest(hints), _own_files(sources[0]), os.environ[DEFINES].encode()
    flags = [each for each in stage.arguments if not _NOT_ABOUT_THE_CODE.fullmatch(each)]
    status, was_cached = stage.through_cache(stage.key(flags, _renumbered(draft), *context))
    if was_cached and _NUMBERED.search(output.read_bytes()):
        # The numbers are in the result, so they count after all.
        return stage.through_cache(stage.key([*flags, "as numbered"], draft, *context))
    return status, was_cached


def _renumbered(ptx: bytes) -> bytes:
    numbers: dict[bytes, int] = {}
    return _NUMBERED.sub(lambda match: b"$%d" % numbers.setdefault(match[0], len(numbers)), ptx)


def _own_files(preprocessed: Path) -> bytes:
    names = {os.path.normpath(each) for each in set(_LINE_MARKER.findall(preprocessed.read_bytes()))}
    own = (Path(os.fsdecode(each)) for each in sorted(names) if not each.startswith(_NOT_THE_PACKAGES))
    return _digest(each.read_bytes() for each in own if each.is_file())


def _digest(parts: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(b"%d %b" % (len(part), part))
    return digest.digest()
