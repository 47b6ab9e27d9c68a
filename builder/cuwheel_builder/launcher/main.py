"""Tell a compile from a link and a probe, and carry it out."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from . import rewrite, stages
from .call import NESTED, Call, is_placeholder
from .command import Argument, parse, render, value_of
from .config import PLACEHOLDER, LauncherConfig, Unit, short_hash
from .units import compile_unit

_NO_OBJECT = {"-E", "-EP", "-P", "-S", "-M", "-MM", "-ptx", "-cubin", "-fatbin", "-dryrun", "-fsyntax-only"}
_CHECK_DIRECTORIES = {"CMakeFiles", "meson-private"}
_OUT = ("-o", "-Fo", "-OUT:", "-out:")


def main() -> int:
    root, cwd, tool = Path(__file__).parents[2], Path.cwd(), Path(sys.argv[0]).stem.lower()
    config = LauncherConfig.read(root)
    if tool in ("ptxas", "cicc"):
        return stages.run_stage(tool, sys.argv[1:], config)
    if tool == "strip":  # pybind11 and scikit-build-core strip what they link, which may be a placeholder
        is_skipped = config.only is not None and any(is_placeholder(cwd / each) for each in sys.argv[1:])
        return 0 if is_skipped else subprocess.call([root / config.tools[tool].path, *sys.argv[1:]])
    call = Call(tool, parse(tool, sys.argv[1:], cwd), config, rewrite.Paths(config, root, cwd))
    if _is_probe(call):
        kept = render(tool, [arg for arg in call.args if arg.flag != "-ccbin"])
        return _run_in_place(call, [*(kept if tool == "nvcc" else sys.argv[1:]), *config.tools[tool].probe])
    if call.has("-c", "-dc"):
        statuses = (compile_unit(call, source, _output(call, source)) for source in call.sources)
        return next(filter(None, statuses), 0)
    return _link(call)


def _is_probe(call: Call) -> bool:
    """A call that asks about the compiler. The build system reads its answers, so they must be real.

    Some name a source that does not exist, as in `nvcc .c -Xcompiler --version`.
    """
    cwd, sources = call.paths.cwd, call.sources
    has_input = any(arg.is_object for arg in call.args) or any((cwd / each).exists() for each in sources)
    is_a_check = any(_CHECK_DIRECTORIES.intersection(path.parts) for path in (cwd, *map(Path, sources)))
    builds_program = call.tool == "cl" and not call.has("-c")
    return bool(
        os.environ.get(NESTED) or not has_input or is_a_check or builds_program or call.has(*_NO_OBJECT)
    )


def _output(call: Call, source: str) -> Path:
    default = Path(source).stem + (".obj" if os.name == "nt" else ".o")
    given = call.paths.cwd / (value_of(call.args, *_OUT) or default)
    return given / default if given.is_dir() else given


def _link(call: Call) -> int:
    args = []
    for arg in call.args:
        if arg.is_source:
            made = call.root / "tmp" / f"{short_hash(call.paths.relative(str(arg.value)))}-{os.getpid()}.o"
            if status := compile_unit(call, str(arg.value), made):
                return status
        args.append(Argument("", str(made)) if arg.is_source else arg)
    output = call.paths.cwd / (value_of(args, *_OUT) or "a.out")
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
        sys.argv[1:]
        if call.tool == "link"
        else render(call.tool, rewrite.link_arguments(call.tool, args, call.config))
    )
    status = _run_in_place(call, [*given, *call.config.tools[call.tool].link])
    if call.has("-dlink") and not status:
        unit = Unit(output.name, short_hash(str(output)), "compiled", probe=True)
        shutil.copyfile(output, unit.object(call.root))
        unit.write(call.root)
    return status


def _run_in_place(call: Call, arguments: Sequence[str]) -> int:
    program = call.root / call.config.tools[call.tool].path
    return subprocess.call([str(program), *arguments], env=call.variables)
