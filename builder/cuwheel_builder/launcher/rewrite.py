"""Rewrite a call so that it gives the recipe's architectures, and the same bytes in any directory.

A compile runs in the build directory and names every file by a path relative to it. So no flag varies
by Python, directory or shard, and no object holds such a path.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from .command import Argument
from .config import PACKAGE, LauncherConfig, short_hash

INCLUDE_DIRECTORIES = ("-I", "-isystem", "-iquote", "-idirafter", "-external:I")
ARCH_FLAGS = ("-gencode", "-arch", "-code")
_PATHS = {"", *INCLUDE_DIRECTORIES, "-include", "-imacros", "-FI"}
_OURS = {"-c", "-o", "-Fo", "-MF", "-MQ", "-MMD", "-MP", "-showIncludes", "-ccbin"}
_FOR_THE_LINKER = {"-l", "-L", "-shared", "-Xlinker"}
# Debug information holds absolute paths, --threads multiplies a unit's memory, and `native` means
# the build machine's processor.
_UNWANTED = re.compile(r"-Z[7iI]|-FS|-Fd|-t|-m(arch|tune|cpu)=native")
_DEBUG_INFO = re.compile(r"-g(gdb)?[0-3]?|-G|-lineinfo")
_STANDARD = re.compile(r"(--?std[=:]|)((?:c|gnu)\+\+)(\w\w|latest)")
_YEARS = {"98": 0, "0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26, "latest": 99}
_OF_THE_HOST = re.compile(r"(/usr(/local)?)?/(include|lib|lib64)(/\w+-linux-gnu)?/?")
_RPATH = re.compile(r"(?:^|,)(?:--?rpath[=,]|-R,?)/[^,]*")


class Paths:
    """Rewrites paths as the compiler will see them from the build directory."""

    def __init__(self, config: LauncherConfig, root: Path, cwd: Path) -> None:
        self.root, self.cwd = root, cwd
        self._aliases = sorted({str(root): "", **config.aliases}.items(), key=lambda pair: -len(pair[0]))

    def relative(self, given: str) -> str:
        path = Path(os.path.normpath(self.cwd / given))
        if os.path.isfile(path / "Python.h"):  # noqa: PTH113  Path.is_file raises for a closed directory
            return "python"
        return self.aliased(path) or str(path)

    def aliased(self, path: Path) -> str | None:
        """The way to an absolute path through the build directory, if there is one."""
        for candidate in (path, Path(os.path.realpath(path))):
            for directory, alias in self._aliases:
                if candidate.is_relative_to(directory):
                    return (alias / candidate.relative_to(directory)).as_posix()
        return None

    def unrooted(self, text: str) -> str:
        return text.replace(f"{self.root}{os.sep}", "")


def compile_flags(
    tool: str, args: Sequence[Argument], name: str, config: LauncherConfig, paths: Paths
) -> list[Argument]:
    """All of a compile's flags but its source and outputs."""
    kept = (arg for arg in args if shapes_the_object(tool, arg) and not _is_unwanted(arg, config))
    flags = with_standard(tool, [_relocated(arg, paths) for arg in kept], name, config.cxx_standard)
    if tool != "nvcc":
        return flags
    if not keeps_its_archs(args, name, config):
        flags = with_archs(flags, config)
    # Without these, the object holds a process id and the source's absolute path.
    label = re.sub(r"[^\w./-]", "_", name)
    same_bytes = [f"-Xcudafe=--orig_src_path_name={label}", f"-Xcicc=--orig_src_path_name={label}"]
    same_bytes.append("--objdir-as-tempdir")
    seed = [Argument(f"--frandom-seed={label}")] if config.seeded else _anchor(name, flags)
    return [*flags, *map(Argument, same_bytes), *seed]


def link_arguments(tool: str, args: Sequence[Argument], config: LauncherConfig) -> list[Argument]:
    """Objects in an order that does not depend on the file system, and no path of this machine in RPATH."""
    objects = iter(sorted(arg for arg in args if arg.is_object))
    kept: list[Argument] = []
    for arg in args:
        if arg.is_object:
            kept.append(next(objects))
        elif kept and kept[-1] in (Argument("-Wl,-rpath"), Argument("-Xlinker", "-rpath")):
            kept = [*kept, arg] if "$ORIGIN" in f"{arg.flag}{arg.value}" else kept[:-1]
        elif arg.flag.startswith("-Wl,"):
            flag = _RPATH.sub("", arg.flag)
            kept += [Argument(flag)] if flag != "-Wl" else []
        elif arg.flag == "-Xlinker":
            value = _RPATH.sub("", str(arg.value)).lstrip(",")
            kept += [Argument("-Xlinker", value)] if value else []
        elif arg.flag not in ("-ccbin", "-x") and not _is_unwanted(arg, config):
            kept.append(arg)
    return with_archs(kept, config) if tool == "nvcc" else kept


def dropped_debug_flags(args: Sequence[Argument], config: LauncherConfig) -> list[str]:
    return [arg.flag for arg in args if is_debug_flag(arg) and not config.keeps_debug_info]


def with_archs(args: Sequence[Argument], config: LauncherConfig) -> list[Argument]:
    return [*(arg for arg in args if arg.flag not in ARCH_FLAGS), *map(Argument, config.archs)]


def keeps_its_archs(args: Sequence[Argument], name: str, config: LauncherConfig) -> bool:
    """Code for `90a` alone would not compile for anything else. The gate wants it listed in the recipe."""
    values = " ".join(str(arg.value) for arg in args if arg.flag in ARCH_FLAGS)
    suffixes = re.findall(r"(?:sm|compute)_\d+([af]?)", values)
    return bool(suffixes) and (all(suffixes) or is_listed(name, config.own_arch))


def is_listed(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _anchor(name: str, flags: Sequence[Argument]) -> list[Argument]:
    """See anchor.h. The flags are in its name because a library may hold two compiles of one source."""
    symbol = f"cuwheel_{short_hash(name, *sorted(f'{flag}{value}' for flag, value in flags))}"
    return [Argument("-include", f"tools/{PACKAGE}/anchor.h"), Argument("-D", f"CUWHEEL_ANCHOR={symbol}")]


def shapes_the_object(tool: str, arg: Argument) -> bool:
    # To cl, -MD and -MT name the C runtime; to the others they are about a dependency file.
    ours = arg.flag in _OURS or (arg.flag in ("-MD", "-MT") and tool != "cl")
    linking = arg.flag in _FOR_THE_LINKER or arg.flag.startswith("-Wl,") or arg.is_object
    return not (ours or linking or arg.is_source)


def is_own(path: str) -> bool:
    """Whether a rewritten path is of the source that is being compiled, and not of torch or the toolchain."""
    return path.partition("/")[0] in ("src", "via")


def searches_the_host(arg: Argument) -> bool:
    """The host's C library must not come before that of gcc's sysroot."""
    return arg.flag in ("-I", "-isystem", "-L") and bool(_OF_THE_HOST.fullmatch(str(arg.value)))


def is_debug_flag(arg: Argument) -> bool:
    return bool(_DEBUG_INFO.fullmatch(arg.flag))


def names_a_path(arg: Argument, cwd: Path) -> bool:
    # `-include name` searches the include path, and a bare word may be some unknown flag's value.
    if arg.flag in ("", "-include", "-imacros", "-FI"):
        return os.path.exists(cwd / str(arg.value))  # noqa: PTH110 (never raises)
    return arg.flag in _PATHS


def _is_unwanted(arg: Argument, config: LauncherConfig) -> bool:
    return bool(searches_the_host(arg) or _UNWANTED.fullmatch(arg.flag) or dropped_debug_flags([arg], config))


def with_standard(tool: str, flags: Sequence[Argument], name: str, oldest: int | None) -> list[Argument]:
    """Raise the C++ standard to `oldest`. Without a flag the compilers use C++17, or C++14 with cl."""
    if not oldest or name.endswith(".c"):
        return list(flags)
    raised, is_given, option = [], False, "-std:" if tool == "cl" else "-std="
    for arg in flags:
        # nvcc also takes `-std c++17`, which is read as two arguments.
        if match := _STANDARD.fullmatch(arg.flag or str(arg.value)):
            is_given = True
            if _YEARS.get(match[3], int(match[3]) if match[3].isdigit() else 99) < oldest:
                text = f"{match[1]}{match[2]}{oldest}"
                arg = Argument(text) if arg.flag else Argument("", text)
        raised.append(arg)
    return raised if is_given or oldest <= 17 else [*raised, Argument(f"{option}c++{oldest}")]


def _relocated(arg: Argument, paths: Paths) -> Argument:
    if arg.value is None:
        return Argument(paths.unrooted(arg.flag))
    if names_a_path(arg, paths.cwd):
        return Argument(arg.flag, paths.relative(arg.value))
    return Argument(arg.flag, paths.unrooted(arg.value))
