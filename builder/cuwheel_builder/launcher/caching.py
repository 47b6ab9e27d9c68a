"""Compile one source file through ccache, in the build directory, with the removed APIs that it needs."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import restore, stages
from .call import Call, is_placeholder
from .command import Argument, render, split_off_options
from .config import Restoration, short_hash
from .running import ProcessResult, run_measured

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


def compile_cached(job: Compile) -> tuple[ProcessResult, list[Restoration]]:
    """Compile with the removed APIs that the unit needs.

    A hit under those that it needed last time shows that its files are the same, and so are its needs.
    """
    if not job.offered:
        return _through_ccache(job, ()), []
    ccache = job.call.config.ccache_variables
    name = short_hash(job.key, ccache["CCACHE_COMPILERCHECK"], *(api.name for api in job.offered))
    needs = Path(ccache["CCACHE_DIR"], "restored", f"{name}.json")
    earlier = restore.recall(needs, job.offered)
    if earlier and not (ended := _through_ccache(job, earlier, cache_only=True)).status:
        return ended, earlier
    ended, restored = restore.attempt_until_restored(partial(_through_ccache, job), job.offered)
    if not ended.status:
        restore.remember(needs, restored)
    return ended, restored


def _through_ccache(job: Compile, restored: Sequence[Restoration], cache_only: bool = False) -> ProcessResult:
    call, stem, flags = job.call, job.stem, job.arguments(restored)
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
    env |= _CACHE_ONLY if cache_only else {}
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
