"""One library as the loader reads it: what it needs, where it looks, and what it defines."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from cuwheel.core.errors import IntegrityError
from cuwheel.wheel.binary import Binary
from cuwheel.wheel.library import open_library

_ORIGIN = re.compile(r"\$(?:ORIGIN|\{ORIGIN\})")


class LibraryFile:
    """Each part is read once, when it is first asked for."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def binary(self) -> Binary | None:
        """None if it cannot be read."""
        try:
            with open_library(self._path) as (_, reader):
                return reader.describe()
        except (IntegrityError, OSError):
            return None

    @cached_property
    def exports(self) -> frozenset[str]:
        try:
            with open_library(self._path) as (_, reader):
                return frozenset(reader.exports())
        except (IntegrityError, OSError):
            return frozenset()

    @cached_property
    def is_elf_32(self) -> bool:
        try:
            with self._path.open("rb") as stream:
                return stream.read(5) == b"\x7fELF\x01"
        except OSError:
            return False


def library_file(path: Path) -> LibraryFile:
    """The reader of a file, shared for as long as the file is unchanged."""
    status = path.stat()
    return _library_file(path, status.st_ino, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=512)
def _library_file(path: Path, *_stamp: int) -> LibraryFile:
    return LibraryFile(path)


@dataclass(frozen=True, eq=False)
class SharedLibrary:
    path: Path
    """Where it is, or will be once it is installed."""
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    is_runpath: bool = False
    imports: frozenset[str] = frozenset()
    file: LibraryFile | None = None
    """None for a library of the wheel under judgement, whose siblings' imports are settled already."""
    is_unread: bool = False
    """It is taken to load, and may define any symbol."""

    @classmethod
    def read(cls, path: Path, file: LibraryFile) -> "SharedLibrary":
        if (binary := file.binary) is None:
            return cls(path, is_unread=True)
        return cls(path, binary.needed, binary.rpath, binary.is_runpath, binary.imports, file)

    def directories(self) -> Iterator[Path]:
        for entry in filter(None, self.rpath):
            yield Path(os.path.normpath(_ORIGIN.sub(lambda _: str(self.path.parent), entry)))
