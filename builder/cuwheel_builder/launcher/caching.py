"""Compile one source file through ccache, in the build directory, with the headers that it needs."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from . import restore, stages
from .call import Call, is_placeholder
from .command import Argument, render, split_off_options
from .config import Restoration, short_hash, write_whole
from .running import ProcessResult, run_measured

_FULL_HEADERS = "full headers"
_CACHE_ONLY = {"CCACHE_PREFIX": "cuwheel-no-such-program"}
"""ccache starts this in place of the compiler, so the call succeeds only if the cache has the object."""


@dataclass(frozen=True)
class Compile:
    call: Call
    source: str
    """Relative to the build directory."""
    flags: list[Argument]
    key: str
    offered: Sequence[Restoration]

    @property
    def stem(self) -> str:
        """What the names of its object, its dependency file and ccache's log begin with."""
        return f"obj/{self.key}"

    def arguments(self, restored: Sequence[Restoration]) -> list[str]:
        return render(self.call.tool, restore.with_restored(self.call.tool, self.flags, restored))


class Needs(NamedTuple):
    """What a unit has to be given in order to compile."""

    restored: Sequence[Restoration] = ()
    full_headers: bool = False


def compile_cached(job: Compile, *, cache_only: bool = False) -> tuple[ProcessResult, Needs]:
    """Compile with the removed APIs that the unit needs, and with torch's full headers if it needs those.

    ccache keeps no failure, so a note says what the unit needed last time. A hit under that shows that its
    files are the same, and so are its needs.
    """
    ccache, prunes = job.call.config.ccache_variables, job.call.config.prunes_headers
    offers = [*(api.name for api in job.offered), *[_FULL_HEADERS] * prunes]
    name = short_hash(job.key, ccache["CCACHE_COMPILERCHECK"], *offers)
    note = Path(ccache["CCACHE_DIR"], "restored", f"{name}.json")
    earlier = _recall(note, job.offered)
    if any(earlier) or cache_only:
        ended = _attempt(job, earlier, cache_only=True)
        if cache_only or not ended.status:
            return ended, earlier
    ended, needs = _find_needs(job)
    if not ended.status:
        _remember(note, needs)
    return ended, needs


def _find_needs(job: Compile) -> tuple[ProcessResult, Needs]:
    first, restored = restore.attempt_until_restored(lambda apis: _attempt(job, Needs(apis)), job.offered)
    if not first.status or first.is_out_of_memory or not _pruned(job, restored):
        return first, Needs(restored)
    ended, restored = restore.attempt_until_restored(
        lambda apis: _attempt(job, Needs(apis, True)), job.offered
    )
    return ended._replace(cpu_seconds=first.cpu_seconds + ended.cpu_seconds), Needs(restored, True)


def _attempt(job: Compile, needs: Needs, cache_only: bool = False) -> ProcessResult:
    flags, pruned = job.arguments(needs.restored), _pruned(job, needs.restored)
    variables = dict(_CACHE_ONLY if cache_only else {})
    if needs.full_headers:
        # Only an object that was made because these very stubs failed may stand for that.
        check = short_hash(job.call.config.ccache_variables["CCACHE_COMPILERCHECK"], *pruned)
        variables["CCACHE_COMPILERCHECK"] = f"string:{check}"
    return _through_ccache(job, flags if needs.full_headers else pruned or flags, variables)


def _pruned(job: Compile, restored: Sequence[Restoration]) -> list[str]:
    """The flags with the stubs for torch's headers. Empty if the unit is not pruned."""
    call = job.call
    if not call.config.prunes_headers:
        return []
    from .pruning.indexing import STORE  # Late, since most calls of the launcher are no compiles.
    from .pruning.stubs import with_stubs

    store = Path(call.config.ccache_variables["CCACHE_DIR"], STORE)
    flags = restore.with_restored(call.tool, job.flags, restored)
    return render(call.tool, with_stubs(call.root, job.source, flags, store) or [])


def _recall(note: Path, offered: Sequence[Restoration]) -> Needs:
    with suppress(OSError, ValueError):
        names = json.loads(note.read_bytes())
        return Needs([api for api in offered if api.name in names], _FULL_HEADERS in names)
    return Needs()


def _remember(note: Path, needs: Needs) -> None:
    with suppress(OSError):  # Without it, the unit only fails once more before the cache serves it.
        if names := [*(api.name for api in needs.restored), *[_FULL_HEADERS] * needs.full_headers]:
            note.parent.mkdir(parents=True, exist_ok=True)
            write_whole(note, json.dumps(names))
        else:
            note.unlink(missing_ok=True)


def _through_ccache(job: Compile, flags: Sequence[str], variables: dict[str, str]) -> ProcessResult:
    call, stem = job.call, job.stem
    tool = call.config.tools[call.tool]
    # ccache notices changes in nvcc's host-only code only in depend mode, and that needs -MD.
    outputs = [f"-Fo{stem}.o"] if call.tool == "cl" else ["-MD", "-MF", f"{stem}.d", "-o", f"{stem}.o"]
    mode = [] if call.has("-dc") else ["-c"]
    compiler = (call.tool == "nvcc" and call.config.staged_nvcc) or tool.path
    command = [call.config.ccache, compiler, *flags, *tool.compile, *mode, job.source, *outputs]
    statistics = call.root / f"{stem}.stats"
    defines = short_hash(*(each for each in flags if each.startswith(("-D", "-U"))))
    env = call.config.for_ccache(call.variables, statistics)
    env |= {"PWD": str(call.root), stages.UNIT: stem, stages.DEFINES: defines}
    env |= variables
    limit = call.config.longest_command
    if call.tool == "nvcc" and limit and len(subprocess.list2cmdline(command)) > limit:
        # ccache would expand an -optf on the command line. This one it only hashes.
        options, command[2 : 2 + len(flags)] = split_off_options(flags, call.root)
        (call.root / f"{stem}.options").write_bytes(os.fsencode(options))
        earlier = env.get("NVCC_PREPEND_FLAGS", "")
        env |= {
            "NVCC_PREPEND_FLAGS": f"{earlier} -optf {stem}.options",
            "CCACHE_EXTRAFILES": f"{stem}.options",
        }
    # A cache that gives a placeholder is made to compile again, and to keep the real object.
    for healing in ({}, {"CCACHE_RECACHE": "1"}):
        statistics.write_bytes(b"")
        ended = run_measured(command, call.root, env | healing)
        if not is_placeholder(call.root / f"{stem}.o"):
            break
    return ended
