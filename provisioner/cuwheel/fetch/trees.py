"""The unpacked wheels that hard links point to, each in a directory that is named by the wheel's SHA-256.

    files/      the members, as in the archive
    listing     the hash and size of each, and its mode and time when it was last known to be right
    size        their bytes in all
    facts-*     what was read from them

A tree is never needed, since its wheel can be unpacked again. So it may vanish at any time, and has no lock.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cuwheel.core.cache import cache_dir
from cuwheel.core.errors import InputError
from cuwheel.core.files import remove_tree
from cuwheel.core.formatting import parse_size
from cuwheel.core.paths import extended_length_path
from cuwheel.fetch.copies import read_checked, write_checked
from cuwheel.fetch.store import Store, mark_used

_DEFAULT_LIMIT = "20GB"


class StoredFile(NamedTuple):
    digest: str
    """As RECORD has it."""
    size: int
    mode: int
    mtime_ns: int

    @classmethod
    def of(cls, path: str, digest: str) -> "StoredFile":
        status = os.lstat(path)
        return cls(digest, status.st_size, status.st_mode, status.st_mtime_ns)


@dataclass(frozen=True)
class Tree:
    directory: Path
    dist_info: str
    files: Mapping[str, StoredFile]

    @classmethod
    def listed(cls, directory: Path, dist_info: str, digests: Mapping[str, str]) -> "Tree":
        """Describe the files as they are now."""
        top = files_in(directory)
        files = {name: StoredFile.of(str(top / name), digest) for name, digest in digests.items()}
        return cls(directory, dist_info, files)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    def save(self) -> None:
        (self.directory / "size").write_text(str(self.size))
        write_checked(
            self.directory / "listing", json.dumps({"dist_info": self.dist_info, "files": self.files})
        )

    def looks_unchanged(self) -> bool:
        """By each file's size, mode and time, which any ordinary write changes."""
        try:
            digests = {name: file.digest for name, file in self.files.items()}
            return self == self.listed(self.directory, self.dist_info, digests)
        except OSError:
            return False


def files_in(directory: Path) -> Path:
    return extended_length_path(directory / "files")


class TreeStore:
    def __init__(self) -> None:
        self.root = cache_dir() / "unpacked"
        try:
            self.limit = parse_size(os.environ.get("CUWHEEL_MAX_UNPACKED") or _DEFAULT_LIMIT)
        except ValueError as failure:
            raise InputError(f"CUWHEEL_MAX_UNPACKED: {failure}.", "Correct that variable.") from None

    def find(self, sha256: str) -> Tree | None:
        """The tree as it is listed. Its files have not been looked at."""
        directory = self.root / sha256
        if (text := read_checked(directory / "listing")) is None:
            return None
        mark_used(directory)
        data = json.loads(text)
        return Tree(
            directory,
            data["dist_info"],
            {name: StoredFile(*stored) for name, stored in data["files"].items()},
        )

    @contextmanager
    def quarantine(self) -> Iterator[Path]:
        """A directory for a tree that nothing will find. It is removed, unless `put` has taken it."""
        with Store(self.root).scratch() as directory:
            yield directory

    def put(self, tree: Tree, sha256: str) -> Tree | None:
        """Move a tree out of quarantine. None if another cuwheel was first."""
        tree.save()
        if self.find(sha256):
            return None
        remove(self.root / sha256)
        return Tree(tree.directory.rename(self.root / sha256), tree.dist_info, tree.files)

    def sizes(self) -> dict[Path, int]:
        """Of each tree, by its directory. The one that was used longest ago is first."""
        found = []
        for file in self.root.glob("*/size"):
            with suppress(OSError, ValueError):
                if re.fullmatch("[0-9a-f]{64}", file.parent.name):
                    found.append((file.parent.stat().st_mtime, file.parent, int(file.read_bytes())))
        return {directory: size for _, directory, size in sorted(found)}

    def trim(self) -> None:
        """Remove trees until the rest are within the limit."""
        sizes = self.sizes()
        left = sum(sizes.values())
        for directory, size in sizes.items():
            if left > self.limit:
                remove(directory)
                left -= size


def is_tree(directory: Path) -> bool:
    """Whether it holds any part of one."""
    return any(any(directory.glob(name)) for name in ("listing", "size", "files", "facts-*"))


def remove(directory: Path) -> None:
    """Remove a tree. It first gets the name of an abandoned quarantine, which is cleared after a kill."""
    with suppress(OSError):
        if is_tree(directory):
            aside = directory.rename(directory.with_name(f"scratch-{os.urandom(6).hex()}"))
            remove_tree(extended_length_path(aside))
