"""Tell a compile from a link and a probe, and carry it out."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import rewrite, stages
from .command import Argument, parse, render, split_off_options, value_of
from .config import PLACEHOLDER, LauncherConfig, Unit, UnitStatus, short_hash
from .running import KILLED, ProcessResult, has_hit, lock_any, run_measured

_NESTED = "CUWHEEL_LAUNCHED"
_NO_OBJECT = {"-E", "-EP", "-P", "-S", "-M", "-MM", "-ptx", "-cubin", "-fatbin", "-dryrun", "-fsyntax-only"}
_CHECK_DIRECTORIES = {"CMakeFiles", "meson-private"}
_OUT = ("-o", "-Fo", "-OUT:", "-out:")
_OUT_OF_MEMORY = re.compile(
    rb"^Killed\s*$|Killed signal terminated|died due to signal 9|memory exhausted|: out of memory"
    rb"|LLVM ERROR: out of memory|Memory allocation failure|error C1060|std::bad_alloc'$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class _Call:
    tool: str
    args: list[Argument]
    config: LauncherConfig
    paths: rewrite.Paths

    @property
    def root(self) -> Path:
        return self.paths.root

    def has(self, *flags: str) -> bool:
        return any(arg.flag in flags for arg in self.args)

    @property
    def variables(self) -> dict[str, str]:
        """For the real tools."""
        path = os.pathsep.join(filter(None, [self.config.first_on_path, os.environ.get("PATH")]))
        return {**os.environ, "PATH": path, _NESTED: "1"}


def main() -> int:
    root, cwd, tool = Path(__file__).parents[2], Path.cwd(), Path(sys.argv[0]).stem.lower()
    config = LauncherConfig.read(root)
    if tool in ("ptxas", "cicc"):
        return stages.run_stage(tool, sys.argv[1:], config)
    if tool == "strip":  # pybind11 and scikit-build-core strip what they link, which may be a placeholder
        is_skipped = config.only is not None and any(_is_placeholder(cwd / each) for each in sys.argv[1:])
        return 0 if is_skipped else subprocess.call([root / config.tools[tool].path, *sys.argv[1:]])
    call = _Call(tool, parse(tool, sys.argv[1:], cwd), config, rewrite.Paths(config, root, cwd))
    if _is_probe(call):
        kept = render(tool, [arg for arg in call.args if arg.flag != "-ccbin"])
        return _run_in_place(call, [*(kept if tool == "nvcc" else sys.argv[1:]), *config.tools[tool].probe])
    if call.has("-c", "-dc"):
        statuses = (_compile(call, source, _output(call, source)) for source in _sources(call))
        return next(filter(None, statuses), 0)
    return _link(call)


def _is_probe(call: _Call) -> bool:
    """A call that asks about the compiler. The build system reads its answers, so they must be real.

    Some name a source that does not exist, as in `nvcc .c -Xcompiler --version`.
    """
    cwd, sources = call.paths.cwd, _sources(call)
    has_input = any(arg.is_object for arg in call.args) or any((cwd / each).exists() for each in sources)
    is_a_check = any(_CHECK_DIRECTORIES.intersection(path.parts) for path in (cwd, *map(Path, sources)))
    builds_program = call.tool == "cl" and not call.has("-c")
    return bool(
        os.environ.get(_NESTED) or not has_input or is_a_check or builds_program or call.has(*_NO_OBJECT)
    )


def _sources(call: _Call) -> list[str]:
    return [str(arg.value) for arg in call.args if arg.is_source]


def _output(call: _Call, source: str) -> Path:
    default = Path(source).stem + (".obj" if os.name == "nt" else ".o")
    given = call.paths.cwd / (value_of(call.args, *_OUT) or default)
    return given / default if given.is_dir() else given


def _compile(call: _Call, source: str, output: Path) -> int:
    relative = call.paths.relative(source)
    name, probe = relative.removeprefix("src/"), not relative.startswith("src/")
    flags = render(call.tool, rewrite.compile_flags(call.tool, call.args, name, call.config, call.paths))
    key = short_hash(call.tool, relative, *flags)
    is_cuda = call.tool == "nvcc" and (source.endswith(".cu") or value_of(call.args, "-x") == "cu")
    if depfile := value_of(call.args, "-MF"):
        # Every build starts from a fresh source, so its build system need not learn of any header.
        target = (value_of(call.args, "-MT", "-MQ") or value_of(call.args, "-o") or "").replace(" ", "\\ ")
        (call.paths.cwd / depfile).write_bytes(os.fsencode(f"{target}:\n"))
    if not probe and call.config.only is not None and name not in call.config.only:
        output.write_bytes(PLACEHOLDER)
        Unit(name, key, "skipped", is_cuda=is_cuda).write(call.root)
        return 0
    with lock_any([call.root / "obj" / f"{key}.lock"]):
        ended, outcome = _through_ccache(call, flags, relative, key)
        diagnostics = ended.output.decode(errors="replace") if ended.status else ""
        cost, reused = (ended.cpu_seconds, ended.peak_bytes), stages.cached_stages(call.root / "obj" / key)
        unit = Unit(name, key, outcome, probe, *cost, diagnostics, is_cuda, reused)
        if not ended.status:
            shutil.copyfile(unit.object(call.root), output)
        unit.write(call.root)
    sys.stderr.buffer.write(ended.output)
    return 1 if ended.status else 0


def _through_ccache(call: _Call, flags: list[str], source: str, key: str) -> tuple[ProcessResult, UnitStatus]:
    tool, stem = call.config.tools[call.tool], f"obj/{key}"
    # ccache notices changes in nvcc's host-only code only in depend mode, and that needs -MD.
    outputs = [f"-Fo{stem}.o"] if call.tool == "cl" else ["-MD", "-MF", f"{stem}.d", "-o", f"{stem}.o"]
    mode = [] if call.has("-dc") else ["-c"]
    compiler = (call.tool == "nvcc" and call.config.staged_nvcc) or tool.path
    command = [call.config.ccache, compiler, *flags, *tool.compile, *mode, source, *outputs]
    statistics = call.root / f"{stem}.stats"
    defines = short_hash(*(each for each in flags if each.startswith(("-D", "-U"))))
    env = call.config.for_ccache(call.variables, statistics)
    env |= {"PWD": str(call.root), stages.UNIT: stem, stages.DEFINES: defines}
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
    with lock_any([call.root / "obj" / f"slot{number}.lock" for number in range(call.config.jobs)]):
        # A cache that gives a placeholder is made to compile again, and to keep the real object.
        for healing in ({}, {"CCACHE_RECACHE": "1"}):
            statistics.write_bytes(b"")
            ended = run_measured(command, call.root, env | healing)
            if not _is_placeholder(call.root / f"{stem}.o"):
                break
    if ended.status:
        starved = ended.status in KILLED or _OUT_OF_MEMORY.search(ended.output)
        return ended, "out-of-memory" if starved else "failed"
    return ended, "cached" if has_hit(statistics) else "compiled"


def _link(call: _Call) -> int:
    args = []
    for arg in call.args:
        if arg.is_source:
            made = call.root / "tmp" / f"{short_hash(call.paths.relative(str(arg.value)))}-{os.getpid()}.o"
            if status := _compile(call, str(arg.value), made):
                return status
        args.append(Argument("", str(made)) if arg.is_source else arg)
    output = call.paths.cwd / (value_of(args, *_OUT) or "a.out")
    inputs = (call.paths.cwd / str(arg.value) for arg in args if not arg.flag)
    if placeholder := next(filter(_is_placeholder, inputs), None):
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


def _is_placeholder(file: Path) -> bool:
    return file.is_file() and file.stat().st_size == len(PLACEHOLDER) and file.read_bytes() == PLACEHOLDER


def _run_in_place(call: _Call, arguments: Sequence[str]) -> int:
    program = call.root / call.config.tools[call.tool].path
    return subprocess.call([str(program), *arguments], env=call.variables)
