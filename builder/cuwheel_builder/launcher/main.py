"""Tell a compile from a link and a probe, and carry it out."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from . import lent, rewrite, stages
from .call import Call, is_placeholder
from .command import Argument, parse, render
from .config import PLACEHOLDER, LauncherConfig, Unit, short_hash
from .units import compile_unit


def main(tool: str, arguments: list[str]) -> int:
    root, cwd = Path(__file__).parents[2], Path.cwd()
    config = LauncherConfig.read(root)
    if tool in ("ptxas", "cicc"):
        return stages.run_stage(tool, arguments, config)
    if tool == "replay":
        from .replay import replay

        return replay(root, config, arguments)
    if tool == "strip":  # pybind11 and scikit-build-core strip what they link, which may be a placeholder
        is_skipped = config.only is not None and any(is_placeholder(cwd / name) for name in arguments)
        return 0 if is_skipped else subprocess.call([root / config.tools[tool].path, *arguments])
    try:
        call = Call(tool, parse(tool, arguments, cwd), config, rewrite.Paths(config, root, cwd))
        return lent.serve(call, arguments, config.lending) if config.lending else _serve(call, arguments)
    except OSError as failure:
        sys.stderr.write(f"{tool}: error: {failure}\n")
        return 1


def _serve(call: Call, arguments: list[str]) -> int:
    if call.is_probe:
        kept = render(call.tool, [arg for arg in call.args if arg.flag != "-ccbin"])
        given = kept if call.tool == "nvcc" else arguments
        return call.run_in_place([*given, *call.config.tools[call.tool].probe])
    if call.stops_at_objects:
        statuses = (compile_unit(call, source, call.object_of(source)) for source in call.sources)
        return next(filter(None, statuses), 0)
    return _link(call, arguments)


def _link(call: Call, arguments: list[str]) -> int:
    args = []
    for arg in call.args:
        if arg.is_source:
            made = call.root / "tmp" / f"{short_hash(call.paths.relative(str(arg.value)))}-{os.getpid()}.o"
            if status := compile_unit(call, str(arg.value), made):
                return status
        args.append(Argument("", str(made)) if arg.is_source else arg)
    output = call.paths.cwd / (call.output or "a.out")
    inputs = (call.paths.cwd / str(arg.value) for arg in args if not arg.flag)
    if placeholder := next(filter(is_placeholder, inputs), None):
        if call.config.only is None:
            sys.stderr.write(
                f"error: {placeholder} is a placeholder from the discovery pass, not an object. The build "
                "keeps files outside its source, or has a compiler cache of its own. Turn that off.\n"
            )
            return 1
        output.write_bytes(PLACEHOLDER)
        return 0
    # link.exe keeps its response files, without which a command line may be too long for Windows.
    given = (
        arguments
        if call.tool == "link"
        else render(call.tool, rewrite.link_arguments(call.tool, args, call.config))
    )
    status = call.run_in_place([*given, *call.config.tools[call.tool].link])
    if call.has("-dlink") and not status:
        unit = Unit(output.name, short_hash(str(output)), "compiled", probe=True)
        shutil.copyfile(output, unit.object(call.root))
        unit.write(call.root)
    return status
