"""Rewrite a call so that it gives the recipe's architectures, and the same bytes in any folder.

A compile runs in the build root and names every file by a path relative to it. So no flag varies
by Python, folder or shard, and no object holds such a path.
"""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from .command import Word
from .plan import PACKAGE, Plan, short_hash

_ARCH = {"-gencode", "-arch", "-code"}
_PATHS = {"", "-I", "-isystem", "-iquote", "-idirafter", "-external:I", "-include", "-imacros", "-FI"}
_OURS = {"-c", "-o", "-Fo", "-MF", "-MT", "-MQ", "-MMD", "-MP", "-showIncludes", "-ccbin"}
_FOR_THE_LINKER = {"-l", "-L", "-shared", "-Xlinker"}
# Debug information holds absolute paths, --threads multiplies a unit's memory, and `native` means
# the build machine's processor.
_UNWANTED = re.compile(r"-g(gdb)?[0-3]?|-G|-lineinfo|-Z[7iI]|-FS|-Fd|-t|-m(arch|tune|cpu)=native")
_RPATH = re.compile(r"(?:^|,)(?:--?rpath[=,]|-R,?)/[^,]*")


class Paths:
    """Spells paths as the compiler will see them from the build root."""

    def __init__(self, plan: Plan, root: Path, cwd: Path) -> None:
        self.root, self.cwd = root, cwd
        self._aliases = sorted({str(root): "", **plan.aliases}.items(), key=lambda pair: -len(pair[0]))

    def spell(self, given: str) -> str:
        path = Path(os.path.normpath(self.cwd / given))
        if os.path.isfile(path / "Python.h"):  # noqa: PTH113  Path.is_file raises for a closed folder
            return "python"
        for candidate in (path, Path(os.path.realpath(path))):
            for folder, alias in self._aliases:
                if candidate.is_relative_to(folder):
                    return (alias / candidate.relative_to(folder)).as_posix()
        return str(path)

    def unrooted(self, text: str) -> str:
        return text.replace(f"{self.root}{os.sep}", "")


def compile_flags(tool: str, words: Sequence[Word], name: str, plan: Plan, paths: Paths) -> list[Word]:
    """All of a compile's flags but its source and outputs."""
    flags = [_respelled(word, paths) for word in words if _shapes_the_object(tool, word)]
    if tool != "nvcc":
        return flags
    if not keeps_its_archs(words, name, plan):
        flags = with_archs(flags, plan)
    # Without these, the object holds a process id and the source's absolute path.
    label = re.sub(r"[^\w./-]", "_", name)
    same_bytes = [f"-Xcudafe=--orig_src_path_name={label}", f"-Xcicc=--orig_src_path_name={label}"]
    same_bytes.append("--objdir-as-tempdir")
    seed = [Word(f"--frandom-seed={label}")] if plan.seeded else _anchor(name, flags)
    return [*flags, *map(Word, same_bytes), *seed]


def link_words(tool: str, words: Sequence[Word], plan: Plan) -> list[Word]:
    """Objects in an order that does not depend on the file system, and no path of this machine in RPATH."""
    objects = iter(sorted(word for word in words if word.is_object))
    kept: list[Word] = []
    for word in words:
        if word.is_object:
            kept.append(next(objects))
        elif kept and kept[-1] in (Word("-Wl,-rpath"), Word("-Xlinker", "-rpath")):
            kept = [*kept, word] if "$ORIGIN" in f"{word.flag}{word.value}" else kept[:-1]
        elif word.flag.startswith("-Wl,"):
            flag = _RPATH.sub("", word.flag)
            kept += [Word(flag)] if flag != "-Wl" else []
        elif word.flag == "-Xlinker":
            value = _RPATH.sub("", str(word.value)).lstrip(",")
            kept += [Word("-Xlinker", value)] if value else []
        elif word.flag not in ("-ccbin", "-x") and not _UNWANTED.fullmatch(word.flag):
            kept.append(word)
    return with_archs(kept, plan) if tool == "nvcc" else kept


def with_archs(words: Sequence[Word], plan: Plan) -> list[Word]:
    return [*(word for word in words if word.flag not in _ARCH), *map(Word, plan.archs)]


def keeps_its_archs(words: Sequence[Word], name: str, plan: Plan) -> bool:
    """Code for `90a` alone would not compile for anything else. The gate wants it listed in the recipe."""
    values = " ".join(str(word.value) for word in words if word.flag in _ARCH)
    suffixes = re.findall(r"(?:sm|compute)_\d+([af]?)", values)
    return bool(suffixes) and (all(suffixes) or is_listed(name, plan.own_arch))


def is_listed(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _anchor(name: str, flags: Sequence[Word]) -> list[Word]:
    """See anchor.h. The flags are in its name because a library may hold two compiles of one source."""
    symbol = f"cuwheel_{short_hash(name, *sorted(f'{flag}{value}' for flag, value in flags))}"
    return [Word("-include", f"tools/{PACKAGE}/anchor.h"), Word("-D", f"CUWHEEL_ANCHOR={symbol}")]


def _shapes_the_object(tool: str, word: Word) -> bool:
    # To cl, -MD names the C runtime; to the others it asks for a dependency file.
    ours = word.flag in _OURS or (word.flag == "-MD" and tool != "cl")
    linking = word.flag in _FOR_THE_LINKER or word.flag.startswith("-Wl,") or word.is_object
    return not (ours or linking or word.is_source or _UNWANTED.fullmatch(word.flag))


def _respelled(word: Word, paths: Paths) -> Word:
    if word.value is None:
        return Word(paths.unrooted(word.flag))
    # `-include name` searches the include path, and a bare word may be some unknown flag's value.
    is_path = word.flag not in ("", "-include", "-imacros", "-FI") or (paths.cwd / word.value).exists()
    if word.flag in _PATHS and is_path:
        return Word(word.flag, paths.spell(word.value))
    return Word(word.flag, paths.unrooted(word.value))
