"""Compile one unit of a build, or give it a placeholder, and record what became of it."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from . import restore, rewrite, stages
from .caching import Compile, Needs, compile_cached
from .call import Call
from .command import render, value_of
from .config import PLACEHOLDER, Restoration, Unit, UnitStatus, short_hash, write_whole
from .diagnostics import missing_headers
from .running import ProcessResult, has_hit, lock_any, run_measured

_QUOTED_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.MULTILINE)


def compile_unit(call: Call, source: str, output: Path) -> int:
    relative = call.paths.relative(source)
    name, probe = relative.removeprefix("src/"), not relative.startswith("src/")
    flags = rewrite.compile_flags(call.tool, call.args, name, call.config, call.paths)
    key = short_hash(call.tool, relative, *render(call.tool, flags))
    is_cuda = call.tool == "nvcc" and (source.endswith(".cu") or value_of(call.args, "-x") == "cu")
    dropped = rewrite.dropped_debug_flags(call.args, call.config)
    unit = Unit(name, key, "skipped", probe, is_cuda=is_cuda, dropped=dropped, has_depfile=call.has("-MF"))
    # A build system's own probe must get the true answer.
    job = Compile(call, relative, flags, key, () if probe else call.config.restorations)
    if depfile := value_of(call.args, "-MF"):
        # Every build starts from a fresh source, so its build system need not learn of any header.
        target = (value_of(call.args, "-MT", "-MQ") or value_of(call.args, "-o") or "").replace(" ", "\\ ")
        (call.paths.cwd / depfile).write_bytes(os.fsencode(f"{target}:\n"))
    if probe or call.config.only is None or name in call.config.only:
        return _compile(job, unit, output)
    if not call.config.only and (lacking := _without_a_header(job)):
        replace(unit, outcome="failed", output=lacking.decode(errors="replace")).write(call.root)
        sys.stderr.buffer.write(lacking)
        return 1
    output.write_bytes(PLACEHOLDER)
    saved = {
        "tool": call.tool,
        "source": relative,
        "flags": flags,
        "unit": asdict(unit),
        "variables": dict(os.environ),
    }
    write_whole(call.root / f"{job.stem}.call", json.dumps(saved))  # For replay.py.
    unit.write(call.root)
    return 0


def _compile(job: Compile, unit: Unit, output: Path) -> int:
    root, config = job.call.root, job.call.config
    with lock_any([root / f"{job.stem}.lock"]):
        with lock_any([root / "obj" / f"slot{number}.lock" for number in range(config.jobs)]):
            ended, needs = compile_cached(job)
        if not ended.status:
            shutil.copyfile(unit.object(root), output)
        finished(job, unit, ended, needs).write(root)
    sys.stderr.buffer.write(ended.output)
    return 1 if ended.status else 0


def finished(job: Compile, unit: Unit, ended: ProcessResult, needs: Needs) -> Unit:
    return replace(
        unit,
        outcome=_outcome(ended, job.call.root / f"{job.stem}.stats"),
        cpu_seconds=ended.cpu_seconds,
        peak_bytes=ended.peak_bytes,
        output=ended.output.decode(errors="replace") if ended.status else "",
        cached_stages=stages.cached_stages(job.call.root / job.stem),
        restored=[api.name for api in needs.restored],
        needed_full_headers=needs.full_headers,
    )


def _outcome(ended: ProcessResult, statistics: Path) -> UnitStatus:
    if ended.status:
        return "out-of-memory" if ended.is_out_of_memory else "failed"
    return "cached" if has_hit(statistics) else "compiled"


def _without_a_header(job: Compile) -> bytes | None:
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
