"""Hash and copy files, write them so that no reader meets half of one, and remove trees."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from typing import BinaryIO, Literal

from cuwheel.core.cancellation import checkpoint

CHUNK = 1 << 20

LinkMode = Literal["copy", "hardlink"]


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as stream:
        while chunk := stream.read(CHUNK):
            digest.update(chunk)
            checkpoint()
    return digest.hexdigest()


def create_file(path: str | Path, executable: bool) -> BinaryIO:
    """Open a file for writing, with the mode that the umask allows."""
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o777 if executable else 0o666))


def copy_file(source: str | Path, target: str | Path, executable: bool) -> None:
    with open(source, "rb", buffering=0) as original, create_file(target, executable) as copy:  # noqa: PTH123
        while chunk := original.read(CHUNK):
            copy.write(chunk)
            checkpoint()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, data: bytes, *, break_links: bool = False) -> None:
    """Write a file in one step, where that keeps its links, mode and owner.

    A pipe, a device and a file with several hard links are written in place. With `break_links`, the other
    hard links keep the old contents.
    """
    old = path.stat() if path.exists() else None
    if old and (not stat.S_ISREG(old.st_mode) or (old.st_nlink != 1 and not break_links)):
        path.write_bytes(data)
        return
    with replacing(path.resolve()) as draft, draft.open("wb") as stream:
        if old:
            draft.chmod(stat.S_IMODE(old.st_mode))
            with suppress(
                AttributeError, OSError
            ):  # Windows has no owners, and only root may give files away
                os.chown(draft, old.st_uid, old.st_gid)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def rewrite_text(path: Path, text: str) -> None:
    """Write a file that a person may have saved, with the line ends that it has."""
    head = b""
    if path.is_file():
        with path.open("rb") as stream:
            head = stream.read(CHUNK)
    first_line = head.replace(b"\0", b"").partition(b"\n")[0]  # UTF-16 pads each character with a zero
    write_text(path, text.replace("\n", "\r\n") if first_line.endswith(b"\r") else text)


def remove_tree(directory: Path) -> None:
    """Remove as much as can be removed. Links in it are not followed."""

    def retry(function: Callable[..., object], path: str, _: object) -> None:
        # Windows does not delete a read-only file, and git makes them.
        if os.name == "nt" and function in (os.unlink, os.rmdir):
            with suppress(OSError):
                Path(path).chmod(stat.S_IWRITE)
                function(path)

    rmtree(directory, onerror=retry)
