"""Compile one source file through ccache, or give it a placeholder, and record what became of it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from . import restore, rewrite, stages
from .call import Call, is_placeholder
from .command import Argument, render, split_off_options, value_of
from .config import PLACEHOLDER, Restoration, Unit, UnitStatus, short_hash
from .diagnostics import missing_headers
from .running import KILLED, ProcessResult, has_hit, lock_any, run_measured

_OUT_OF_MEMORY = re.compile(
    rb"^Killed\s*$|Killed signal terminated|died due to signal 9|memory exhausted|: out of memory"
    rb"|LLVM ERROR: out of memory|Memory allocation failure|error C1060|std::bad_alloc'$",
    re.MULTILINE,
)
_QUOTED_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.MULTILINE)
_CACHE_ONLY = {"CCACHE_PREFIX": "cuwheel-no-such-program"}
"""ccache starts this in place of the compiler, so the call succeeds only if the cache has the object."""


@dataclass(frozen=True)
class _Compile:
    call: Call
    source: str
    """Relative to the build directory."""
    flags: list[Argument]
    unit: Unit

    @property
    def stem(self) -> str:
        return f"obj/{self.unit.key}"

    @property
    def offered(self) -> Sequence[Restoration]:
        """A build system's own probe must get the true answer."""
        return () if self.unit.probe else self.call.config.restorations

    def arguments(self, restored: Sequence[Restoration]) -> list[str]:
        return render(self.call.tool, restore.with_restored(self.call.tool, self.flags, restored))


def compile_unit(call: Call, source: str, output: Path) -> int:
    relative = call.paths.relative(source)
    name, probe = relative.removeprefix("src/"), not relative.startswith("src/")
    flags = rewrite.compile_flags(call.tool, call.args, name, call.config, call.paths)
    key = short_hash(call.tool, relative, *render(call.tool, flags))
    is_cuda = call.tool == "nvcc" and (source.endswith(".cu") or value_of(call.args, "-x") == "cu")
    dropped = rewrite.dropped_debug_flags(call.args, call.config)
    job = _Compile(call, relative, flags, Unit(name, key, "skipped", probe, is_cuda=is_cuda, dropped=dropped))
    if depfile := value_of(call.args, "-MF"):
        # Every build starts from a fresh source, so its build system need not learn of any header.
        target = (value_of(call.args, "-MT", "-MQ") or value_of(call.args, "-o") or "").replace(" ", "\\ ")
        (call.paths.cwd / depfile).write_bytes(os.fsencode(f"{target}:\n"))
    if probe or call.config.only is None or name in call.config.only:
        return _compile(job, output)
    if not call.config.only and (lacking := _without_a_header(job)):
        replace(job.unit, outcome="failed", output=lacking.decode(errors="replace")).write(call.root)
        sys.stderr.buffer.write(lacking)
        return 1
    output.write_bytes(PLACEHOLDER)
    job.unit.write(call.root)
    return 0


def _compile(job: _Compile, output: Path) -> int:
    root, config = job.call.root, job.call.config
    with lock_any([root / f"{job.stem}.lock"]):
        with lock_any([root / "obj" / f"slot{number}.lock" for number in range(config.jobs)]):
            ended, restored = _with_what_it_needs(job)
        unit = replace(
            job.unit,
            outcome=_outcome(ended, root / f"{job.stem}.stats"),
            cpu_seconds=ended.cpu_seconds,
            peak_bytes=ended.peak_bytes,
            output=ended.output.decode(errors="replace") if ended.status else "",
            cached_stages=stages.cached_stages(root / job.stem),
            restored=[api.name for api in restored],
        )
        if not ended.status:
            shutil.copyfile(unit.object(root), output)
        unit.write(root)
    sys.stderr.buffer.write(ended.output)
    return 1 if ended.status else 0


def _with_what_it_needs(job: _Compile) -> tuple[ProcessResult, list[Restoration]]:
    """Compile with the removed APIs that the unit needs.

    A hit under those that it needed last time shows that its files are the same, and so are its needs.
    """
    if not job.offered:
        return _through_ccache(job, ()), []
    ccache = job.call.config.ccache_variables
    name = short_hash(job.unit.key, ccache["CCACHE_COMPILERCHECK"], *(api.name for api in job.offered))
    needs = Path(ccache["CCACHE_DIR"], "restored", f"{name}.json")
    earlier = restore.recall(needs, job.offered)
    if earlier and not (ended := _through_ccache(job, earlier, cache_only=True)).status:
        return ended, earlier
    ended, restored = restore.attempt_until_restored(partial(_through_ccache, job), job.offered)
    if not ended.status:
        restore.remember(needs, restored)
    return ended, restored


def _through_ccache(
    job: _Compile, restored: Sequence[Restoration], cache_only: bool = False
) -> ProcessResult:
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


def _outcome(ended: ProcessResult, statistics: Path) -> UnitStatus:
    if ended.status:
        return "out-of-memory" if ended.status in KILLED or _OUT_OF_MEMORY.search(ended.output) else "failed"
    return "cached" if has_hit(statistics) else "compiled"


def _without_a_header(job: _Compile) -> bytes | None:
    """The preprocessor's error, if the unit includes a header in quotes that is nowhere.

    The preprocessor takes seconds, so it runs only where such a header is not in the unit's directories.
    The #include may be under an #if, or name one of the system's.
    """
    call, file = job.call, job.call.root / job.source
    searched = [arg.value for arg in job.flags if arg.flag in rewrite.INCLUDE_DIRECTORIES]
    directories = [file.parent, call.root / "cuda/include", *(call.root / str(name) for name in searched)]
    names = map(os.fsdecode, _QUOTED_INCLUDE.findall(file.read_bytes()))
    unfound = {name for name in names if not any((directory / name).exists() for directory in directories)}
    if not unfound:
        return None
    tool = call.config.tools[call.tool]
    output = ["-P", f"-Fi{job.stem}.i"] if call.tool == "cl" else ["-E", "-o", f"{job.stem}.i"]

    def preprocess(restored: Sequence[Restoration]) -> ProcessResult:
        command = [str(call.root / tool.path), *job.arguments(restored), *tool.compile, job.source, *output]
        return run_measured(command, call.root, call.variables)

    ended, _ = restore.attempt_until_restored(preprocess, job.offered)
    (call.root / f"{job.stem}.i").unlink(missing_ok=True)
    return ended.output if unfound & missing_headers(ended.output.decode(errors="replace")) else None
