"""Give a user's directories names that do not depend on where they lie, and turn those names back.

The cache knows a compile by its arguments. So that a source in another directory or environment hits, the
compiler reaches it through numbered links, `via/KEY/0` and so on, which last for that one compile.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from .rewrite import Paths

_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".ipp", ".tcc")
_ENTRIES_LISTED = 5000
"""For each directory, which may be a home or hold a data set."""
_DEPENDENCY = re.compile(r"(?:\\[ #]|\S)+")


class UserPaths:
    def __init__(self, paths: Paths, key: str, is_linked: bool) -> None:
        """Without `is_linked`, the user's directories keep their absolute paths."""
        self._paths, self._top, self._is_linked = paths, f"via/{key}", is_linked
        self._directories: list[Path] = []

    def directory(self, given: str | Path) -> str:
        """The name of a directory for the compiler, which runs in the launcher's own."""
        real = Path(os.path.realpath(self._paths.cwd / given))
        if alias := self._paths.aliased(self._paths.cwd / given if ".." not in Path(given).parts else real):
            return alias
        if real not in self._directories:
            self._directories.append(real)
        return f"{self._top}/{self._directories.index(real)}" if self._is_linked else str(real)

    def file(self, given: str) -> str:
        return f"{self.directory(Path(given).parent)}/{Path(given).name}"

    @contextmanager
    def linked(self) -> Iterator[None]:
        """The caller holds the key's lock."""
        top = self._paths.root / self._top
        shutil.rmtree(top, ignore_errors=True)
        top.mkdir(parents=True)
        try:
            for number, directory in enumerate(self._directories if self._is_linked else ()):
                (top / str(number)).symlink_to(directory)
            yield
        finally:
            shutil.rmtree(top, ignore_errors=True)

    def header_names(self) -> list[str]:
        """ccache knows the headers that a unit read, not a new one that would hide one of them."""
        listed = (islice(_entries_below(directory), _ENTRIES_LISTED) for directory in self._directories)
        numbered = (f"{number}/{name}" for number, names in enumerate(listed) for name in names)
        return [name for name in numbered if name.endswith(_HEADERS)]

    def with_real_paths(self, output: str) -> str:
        """Rewrite a compiler's messages, so that an editor finds the files."""
        output = re.sub(rf"{self._top}/(\d+)", lambda match: str(self._directories[int(match[1])]), output)
        site = os.path.realpath(self._paths.root / "site")
        return re.sub(r"(?m)(^|from |file: +)site(?=[/\\])", lambda match: match[1] + site, output)

    def dependencies(self, rule: str) -> list[str]:
        """The files of a compiler's make rule, by their real paths and escaped for make.

        The toolchain's are left out. They never change, and a build system would miss them once the cache
        has been cleaned.
        """
        words = _DEPENDENCY.findall(re.sub(r"\\\r?\n", " ", re.split(r":\s", rule, maxsplit=1)[-1]))
        names = (re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words)
        real = map(self.with_real_paths, map(self._paths.unrooted, names))
        return [escaped_for_make(name) for name in dict.fromkeys(real) if Path(name).is_absolute()]


def escaped_for_make(name: str) -> str:
    return re.sub(r"[ #]", r"\\\g<0>", name).replace("$", "$$")


def _entries_below(top: Path) -> Iterator[str]:
    """The nearest first, and none that is hidden."""
    waiting = [""]
    for below in waiting:
        with suppress(OSError), os.scandir(top / below) as entries:
            for entry in sorted(islice(entries, _ENTRIES_LISTED), key=lambda entry: entry.name):
                if not entry.name.startswith("."):
                    waiting += [f"{below}{entry.name}/"] * entry.is_dir(follow_symlinks=False)
                    yield below + entry.name
