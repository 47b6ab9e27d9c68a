"""Serve the compiler calls of a user's own command, under `cuwheel run`.

Such a call means what it says: its architectures, debug information, RPATH and order of objects all stay.
It gains the cache, the restored APIs, a job slot, and whatever it leaves unsaid, such as an architecture.
"""

from __future__ import annotations

import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import rewrite
from .caching import Compile, compile_cached
from .call import Call
from .command import Argument, render, value_of
from .config import GENCODE, JOBS, Lending, short_hash
from .running import lock_any
from .user_paths import UserPaths, escaped_for_make

_USES_ITS_DIRECTORY = re.compile(
    r"--?(keep|save-temps|coverage|run\b|time\b|optix-ir|ltoir|cuda$)|-gsplit-dwarf|-Wp,-M|-Y[cu]|-Z[iI]"
    r"|-f(profile|test-coverage|dump|stack-usage|plugin|module|opt-info.*=)|(-I|-B|-specs=|--sysroot=)[^/]"
)
"""A flag that writes a file besides the object, or reads one by a relative path."""
_LIBRARY = re.compile(r"\.(a|lib|so(\.\d+)*)$")
_FULL_HEADERS = "CUWHEEL_FULL_HEADERS"
_NVCC_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")


def serve(call: Call, arguments: Sequence[str], lending: Lending) -> int:
    if os.environ.get(_FULL_HEADERS):
        call = replace(call, config=replace(call.config, prunes_headers=False))
    call = _completed(call)
    if call.tool == "link":  # Its response files stay, without which the line may be too long for Windows.
        return call.run_in_place([*arguments, *(lending.link_last if arguments else ())])
    if call.is_probe or not call.sources or _needs_its_directory(call):
        return call.run_in_place(arguments) if call.tool == "cl" else _run_in_place(call, lending)
    if call.stops_at_objects:
        statuses = (_compile(call, source, call.object_of(source), lending) for source in call.sources)
        return next(filter(None, statuses), 0)
    with tempfile.TemporaryDirectory() as scratch:
        objects = {source: Path(scratch, f"{number}.o") for number, source in enumerate(call.sources)}
        for source, made in objects.items():
            if status := _compile(call, source, made, lending):
                return status
        kept = (arg for arg in call.args if arg.flag not in ("-x", "-MD", "-MMD", "-MF", "-MT", "-MP"))
        args = [Argument("", str(objects[str(arg.value)])) if arg.is_source else arg for arg in kept]
        return _run_in_place(replace(call, args=args), lending)


def _completed(call: Call) -> Call:
    """Take out another host compiler and the host's C library. With no architecture, add the GPU's."""
    args = [arg for arg in call.args if arg.flag != "-ccbin" and not rewrite.searches_the_host(arg)]
    args = [_with_our_toolkit(arg, call.root) for arg in args]
    by_variable = any(re.search("arch|code", os.environ.get(name, "")) for name in _NVCC_VARIABLES)
    is_decided = call.has(*rewrite.ARCH_FLAGS) or by_variable or call.stops_before_objects
    if call.tool == "nvcc" and _inputs(call) and not is_decided:
        args += map(Argument, os.environ.get(GENCODE, "").split())
    return replace(call, args=args)


def _with_our_toolkit(arg: Argument, root: Path) -> Argument:
    """Makefiles name /usr/local/cuda, which is missing or is of another version than this nvcc."""
    if arg.flag not in ("-I", "-isystem", "-L"):
        return arg
    return Argument(arg.flag, re.sub(r"^/usr/local/cuda(?=/)", lambda _: str(root / "cuda"), str(arg.value)))


def _inputs(call: Call) -> list[Argument]:
    return [arg for arg in call.args if not arg.flag and (arg.value == "-" or Path(str(arg.value)).is_file())]


def _needs_its_directory(call: Call) -> bool:
    """Whether a call would do something else in the launcher's directory, or from the cache."""
    passed_on = (str(arg.value) for arg in call.args if arg.flag in ("-Xcompiler", "-Xpreprocessor"))
    flags = [*(arg.flag for arg in call.args), *re.split(r"[, ]", ",".join(passed_on))]
    others = [arg for arg in _inputs(call) if not (arg.is_source or arg.is_object or _is_library(arg))]
    is_missing = not all(Path(source).is_file() for source in call.sources)
    return bool(others) or is_missing or any(map(_USES_ITS_DIRECTORY.match, flags))


def _is_library(arg: Argument) -> bool:
    return not arg.flag and bool(_LIBRARY.search(str(arg.value)))


def _run_in_place(call: Call, lending: Lending) -> int:
    """nvcc calls the launcher again as its host compiler, which then adds the flags for gcc."""
    more = list(call.config.tools[call.tool].probe)
    if _inputs(call):
        more.append(f"-I{call.root / 'cuda/include'}")
    if _inputs(call) and call.tool != "nvcc":
        more += lending.search_last
        more += [] if call.stops_at_objects or call.stops_before_objects else _link_flags(call, lending)
    return call.run_in_place([*render(call.tool, call.args), *more])


def _link_flags(call: Call, lending: Lending) -> list[str]:
    """What is linked finds NVIDIA's libraries in the environment, so it outlives the cache."""
    files = [Path(str(arg.value)).name for arg in call.args if _is_library(arg)]
    files += [re.sub("^lib:", "", f"lib{arg.value}") for arg in call.args if arg.flag == "-l"]
    directories = (lending.libraries.get(file.partition(".so")[0]) for file in files)
    searched = dict.fromkeys(filter(None, directories))
    rpath = [word for directory in searched for word in ("-Xlinker", f"-rpath={directory}")]
    newer = [] if call.has("-static", "-static-libstdc++", "-r", "-nostdlib") else lending.newer_libstdcxx
    return [*rpath, *lending.link_last, *newer]


def _compile(call: Call, source: str, output: Path, lending: Lending) -> int:
    args = [arg for arg in call.args if rewrite.shapes_the_object(call.tool, arg) and not _is_library(arg)]
    plain = render(call.tool, (arg for arg in args if not rewrite.names_a_path(arg, call.paths.cwd)))
    key = short_hash(call.tool, Path(source).name, Path(source).read_bytes().hex(), *plain)
    # Debug information must name the real files.
    paths = UserPaths(
        call.paths, key, is_linked=os.name != "nt" and not any(map(rewrite.is_debug_flag, args))
    )
    relative, flags = paths.file(source), _flags(call, args, source, paths, lending)
    job = Compile(_telling_the_cache(call, paths), relative, flags, key, call.config.restorations)
    made, jobs = call.root / "obj", os.environ.get(JOBS, "")
    # The directory may be on a file system that a cluster shares.
    count = max(1, int(jobs)) if jobs.isdecimal() else 1
    slots = [made / f"slot{number}-{short_hash(platform.node())}.lock" for number in range(count)]
    with lock_any([made / f"unit-{key[:3]}.lock"]), lock_any(slots), paths.linked():
        try:
            ended, _ = compile_cached(job)
            if not ended.status:
                shutil.copyfile(call.root / f"{job.stem}.o", output)
                _write_dependencies(job, output, paths)
        finally:
            for file in made.glob(f"{key}*"):
                file.unlink()
    messages = paths.with_real_paths(ended.output.decode(errors="surrogateescape"))
    (sys.stdout if call.tool == "cl" else sys.stderr).buffer.write(messages.encode(errors="surrogateescape"))
    return 1 if ended.status else 0


def _flags(
    call: Call, args: Sequence[Argument], source: str, paths: UserPaths, lending: Lending
) -> list[Argument]:
    def renamed(arg: Argument) -> Argument:
        if not rewrite.names_a_path(arg, call.paths.cwd):
            return arg
        rename = paths.directory if arg.flag in rewrite.INCLUDE_DIRECTORIES else paths.file
        return Argument(arg.flag, rename(str(arg.value)))

    flags = list(map(renamed, args))
    if any(str(arg.value).startswith("site/torch/") for arg in flags):
        flags = rewrite.with_standard(call.tool, flags, source, call.config.cxx_standard)
    last = [flag.replace(f"{call.root}/", "") for flag in lending.search_last]
    if call.tool == "nvcc":
        # Without the first, the keys of its stages would hold the names of temporary files.
        last = ["--objdir-as-tempdir", *(f"-Xcompiler={flag}" for flag in last)]
    return [*flags, *map(Argument, last), *(arg for arg in call.args if arg.flag == "-showIncludes")]


def _telling_the_cache(call: Call, paths: UserPaths) -> Call:
    """Add to the cache's key what shapes the object and is in no argument."""
    given = [*render(call.tool, call.args), *(os.environ.get(name, "") for name in _NVCC_VARIABLES)]
    is_native = any(re.search(r"(^|=)native\b", word) for word in given)
    machine = [platform.node(), os.environ.get(GENCODE, "")] if is_native else []
    variables = call.config.ccache_variables
    check = short_hash(variables["CCACHE_COMPILERCHECK"], *given[-2:], *machine, *paths.header_names())
    config = replace(call.config, ccache_variables=variables | {"CCACHE_COMPILERCHECK": f"string:{check}"})
    return replace(call, config=config)


def _write_dependencies(job: Compile, output: Path, paths: UserPaths) -> None:
    call = job.call
    if call.tool == "cl" or not call.has("-MD", "-MMD"):
        return
    files = paths.dependencies(os.fsdecode((call.root / f"{job.stem}.d").read_bytes()))
    target = value_of(call.args, "-MT") or escaped_for_make(
        value_of(call.args, "-MQ") or call.output or str(output)
    )
    lines = [f"{target}: " + " \\\n ".join(files), *(f"{file}:" for file in files[1:] if call.has("-MP"))]
    depfile = value_of(call.args, "-MF") or Path(call.output or output).with_suffix(".d")
    Path(depfile).write_bytes(os.fsencode("".join(f"{line}\n" for line in lines)))
