"""Write the files that stand in for the headers that a unit does not need.

A stub has the name of such a header, in a directory that is searched first. It includes what the real one
would have led to and is still wanted: the needed headers of torch, and every header of the system.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..command import Argument
from ..config import short_hash
from ..rewrite import INCLUDE_DIRECTORIES
from .choice import Mentions, UnreadableError, needed_headers, reachable, read_mentions
from .index import API, Index
from .indexing import load_index
from .text import uses_in

TORCH = "site/torch/include"

_OF_THE_TOOLCHAIN = ("cuda", "tc", "python")
_PASSES_A_HEADER = re.compile(r"(^|[, ])-(I|isystem|iquote|include|imacros|FI)")
_PYTHONS_NAME = re.compile(r"_?(Py|PY)[A-Z_]|(METH|HAVE|SIZEOF)_")
# These change which overloads of abs() and the like the global namespace has.
_INSTEAD_OF_PYTHON = (
    "assert.h",
    "ctype.h",
    "errno.h",
    "inttypes.h",
    "limits.h",
    "math.h",
    "stdarg.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "wchar.h",
)


def with_stubs(root: Path, source: str, flags: Sequence[Argument], store: Path) -> list[Argument] | None:
    """Return the flags with a directory of stubs before torch's, or None if the unit is not to be pruned.

    Paths are relative to `root`, the build directory. `store` keeps the index of torch's headers.
    """
    searched = [arg for arg in flags if arg.flag in INCLUDE_DIRECTORIES]
    torch = next((arg for arg in searched if arg.value == TORCH), None)
    if not torch or any(
        arg.flag == "-Xcompiler" and _PASSES_A_HEADER.search(str(arg.value)) for arg in flags
    ):
        return None
    try:
        index = load_index(root / TORCH, store)
        mentions = _mentions(root, source, flags, index)
    except (UnreadableError, OSError):  # The compiler has the better message for a file that is amiss.
        return None
    if not mentions.included:
        return None
    kept = needed_headers(index, mentions)
    stubs = _Stubs(index, kept, _unneeded_python(root, mentions, index, kept)).files(mentions.included)
    place = next(place for place, arg in enumerate(flags) if str(arg.value).startswith(TORCH))
    return [*flags[:place], Argument(flags[place].flag, _write(root, stubs)), *flags[place:]]


def _mentions(root: Path, source: str, flags: Sequence[Argument], index: Index) -> Mentions:
    given = sorted(
        (arg for arg in flags if arg.flag in INCLUDE_DIRECTORIES),
        key=lambda arg: arg.flag not in ("-iquote", "-I"),
    )
    names = [str(arg.value) for arg in given if str(arg.value).partition("/")[0] not in _OF_THE_TOOLCHAIN]
    names += [
        name
        for variable in ("CPATH", "CPLUS_INCLUDE_PATH")
        for name in os.environ.get(variable, "").split(os.pathsep)
        if name
    ]
    directories = [root / name for name in names]
    forced = [str(arg.value) for arg in flags if arg.flag in ("-include", "-imacros", "-FI")]
    files = [root / source, *(place / name for name in forced for place in (root, *directories))]
    # A shadow header is reached through torch's headers, and not from the unit.
    files += [
        file for name in names if name.startswith("restored/") for file in sorted((root / name).rglob("*"))
    ]
    mentions = read_mentions(filter(Path.is_file, files), directories, root / TORCH, index)
    mentions.names |= uses_in(" ".join(str(arg.value) for arg in flags if arg.flag == "-D"))
    return mentions


def _unneeded_python(root: Path, mentions: Mentions, index: Index, kept: Collection[int]) -> Collection[str]:
    """The lines that include Python's headers, if the unit can do without. It then serves every Python."""
    lines = {f"#include <{file.name}>" for file in (root / "python").glob("*.h")}
    is_included = any(not lines.isdisjoint(index.skeletons[header]) for header in reachable(index, kept))
    return () if is_included or any(map(_PYTHONS_NAME.match, mentions.names)) else lines


class _Stubs:
    def __init__(self, index: Index, kept: Collection[int], pythons: Collection[str]) -> None:
        self._index, self._kept, self._pythons = index, kept, pythons
        self._known: dict[int, list[str]] = {}
        self._entered: set[int] = set()
        self._cut: set[int] = set()
        """The entered headers that a cycle has led back to. The parts of those on the way are incomplete."""

    def files(self, included: Collection[int]) -> dict[str, str]:
        """The text of each stub, by every name that finds its header."""
        reached = {*included, *(item for header in self._kept for item in self._index.skeletons[header])}
        files: dict[str, str] = {}
        for header in sorted(item for item in reached if isinstance(item, int) and item not in self._kept):
            path, text = self._index.paths[header], "\n".join(["#pragma once", *self._parts(header), ""])
            files |= dict.fromkeys((path, path.removeprefix(f"{API}/")), text)
        return files

    def _parts(self, header: int) -> list[str]:
        """The includes that a header leads to, each once. An #if with all that is under it is one part."""
        if header in self._known:
            return self._known[header]
        if header in self._entered:
            self._cut.add(header)
            return []
        self._entered.add(header)
        outer, self._cut = self._cut, set()
        parts = list(dict.fromkeys(self._block(iter(self._index.skeletons[header]))))
        self._entered.remove(header)
        if self._cut <= {header}:
            self._known[header] = parts
        self._cut = outer | self._cut - {header}
        return parts

    def _block(self, items: Iterator[int | str]) -> Iterator[str]:
        """Read up to the #endif of the block that `items` are in."""
        for item in items:
            if isinstance(item, int):
                yield from (
                    [f"#include <{self._index.paths[item]}>"] if item in self._kept else self._parts(item)
                )
            elif item in self._pythons:
                yield from (f"#include <{name}>" for name in _INSTEAD_OF_PYTHON)
            elif item.startswith("#if"):
                inside = list(self._block(items))
                if any("#include" in part for part in inside):
                    yield "\n".join([item, *inside, "#endif"])
            elif item == "#endif":
                return
            else:
                yield item


def _write(root: Path, stubs: Mapping[str, str]) -> str:
    """The directory is named by its contents, so that the cache and other units know it again."""
    name = f"pruned/{short_hash(*(part for pair in stubs.items() for part in pair))}"
    if not (root / name).is_dir():
        draft = root / f"{name}.{os.urandom(4).hex()}"
        for path, text in stubs.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(text.encode())
        draft.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Another unit was quicker.
            draft.rename(root / name)
        shutil.rmtree(draft, ignore_errors=True)
    return name
