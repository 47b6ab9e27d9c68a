"""The files that were downloaded, each at `<SHA-256>/<its name>` and trusted only after hashing it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cuwheel.core.cache import cache_dir, cache_errors
from cuwheel.core.cancellation import checkpoint
from cuwheel.core.files import CHUNK, remove_tree, sha256_of
from cuwheel.core.locking import is_locked, lock_file
from cuwheel.core.paths import extended_length_path
from cuwheel.core.progress import Listener, Progress, null_listener


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def pinned(cls) -> "Store":
        return cls(cache_dir() / "store")

    @classmethod
    def dependencies(cls) -> "Store":
        """The store in which releases up to bc88540 kept ordinary dependencies. Nothing is added to it."""
        return cls(cache_dir() / "dependencies")

    def files(self, sha256: str = "*") -> list[Path]:
        """List the stored files without hashing them.

        Downloads in progress begin with a dot, and are left out.
        """
        return sorted(self.root.glob(f"{sha256}/[!.]*"))

    def find(self, sha256: str) -> Path | None:
        for path in self.files(sha256):
            with suppress(OSError):
                if sha256_of(path) == sha256:
                    mark_used(path.parent)
                    return path
        return None

    @contextmanager
    def claim(self, sha256: str, listener: Listener = null_listener) -> Iterator[Path]:
        """Yield the directory of this hash, which no other process writes to until the block ends."""
        directory = self.root / sha256
        note = Progress("note", "Waiting for another cuwheel that is downloading the same file.")
        with cache_errors():
            self.root.mkdir(parents=True, exist_ok=True)
            with lock_file(self.root / f"{sha256}.lock", lambda: listener(note)):
                try:
                    directory.mkdir(exist_ok=True)
                    yield directory
                finally:
                    with suppress(OSError):
                        directory.rmdir()

    def put(self, verified: Path, sha256: str, name: str) -> Path:
        """Move a file in, in place of any damaged one. The caller holds the claim."""
        for damaged in self.files(sha256):
            damaged.unlink()
        return verified.replace(self.root / sha256 / name)

    def copy_in(self, file: Path, sha256: str, name: str) -> Path:
        """Keep a copy of a verified file that belongs to a source."""
        with self.claim(sha256) as directory:
            if path := self.find(sha256):
                return path
            draft = directory / ".copy"
            try:
                with file.open("rb") as source, draft.open("wb") as copy:
                    while chunk := source.read(CHUNK):
                        copy.write(chunk)
                        checkpoint()
                return self.put(draft, sha256, name)
            finally:
                draft.unlink(missing_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A directory on the store's disk, because the system's temporary directory may be small."""
        for stale in self.root.glob("scratch-*"):
            if re.fullmatch(r"scratch-[0-9a-f]{12}", stale.name) and not is_locked(Path(f"{stale}.lock")):
                remove_tree(extended_length_path(stale))
        name = f"scratch-{os.urandom(6).hex()}"
        try:
            with self.claim(name) as top:
                # One level down, where `files` does not look.
                (top / ".in").mkdir()
                try:
                    yield top / ".in"
                finally:
                    remove_tree(extended_length_path(top))
        finally:
            with suppress(OSError):
                (self.root / f"{name}.lock").unlink()


def mark_used(directory: Path) -> None:
    """`cache prune` goes by this time. The cache may be read-only."""
    with suppress(OSError):
        os.utime(directory)
