"""Inflate a wheel into a directory, laid out as in the archive. Members that could do harm are refused."""

import hashlib
import os
import re
import stat
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cuwheel.core.cancellation import checkpoint
from cuwheel.core.files import create_file
from cuwheel.core.paths import extended_length_path
from cuwheel.core.progress import Listener, Progress
from cuwheel.variants.names import normalize_name
from cuwheel.wheel.archive import Archive, path_past_limits
from cuwheel.wheel.metadata import find_dist_info, invalid_wheel
from cuwheel.wheel.record import RecordLine, parse_record, record_digest

_LARGE = 4 << 20
_DIGEST = re.compile(r"sha256=[\w-]{43}", re.ASCII)
_UNSAFE = re.compile(r"[\x00-\x1f\\]|^[a-z]:" + ("|:" if os.name == "nt" else ""), re.IGNORECASE)


@dataclass(frozen=True)
class UnpackedWheel:
    directory: Path
    dist_info: str
    files: Mapping[str, RecordLine]
    """The hash and size of each member that was written."""

    def path_of(self, member: str) -> Path:
        return extended_length_path(self.directory / member)


class Member(NamedTuple):
    name: str
    size: int
    is_executable: bool
    claimed: str
    """The hash that the wheel's RECORD gives it, or empty."""


class WheelContents:
    """The members that an install takes from the wheel whose own name is `file`."""

    def __init__(self, archive: Archive, file: str) -> None:
        _check_members(archive, file)
        self._archive, self.file = archive, file
        self.dist_info = find_dist_info(archive.members, file)
        require_package(self.dist_info, file)
        claims = _claimed_digests(archive, self.dist_info)
        self.members = [
            Member(name, info.file_size, bool(_mode(info) & 0o111), claims.get((name, info.file_size), ""))
            for name, info in archive.members.items()
            # Python would run shipped bytecode in place of the source that people can read.
            if "/__pycache__/" not in f"/{name}"
        ]
        self.size = sum(member.size for member in self.members)

    def unpack(self, directory: Path, advance: Callable[[int], None], trust_record: bool) -> UnpackedWheel:
        """Unpack into the new `directory`.

        With `trust_record`, a large member gets the hash that RECORD gives it, since hashing those again
        would be an eighth of an install's work.
        """
        top, files = extended_length_path(directory), {}
        try:
            make_parents(top, (member.name for member in self.members))
            for member in self.members:
                known = member.claimed if trust_record and member.size > _LARGE else None
                digest = self.write(member, top / member.name, advance, known)
                files[member.name] = RecordLine(member.name, digest, member.size)
        except (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError) as failure:
            # Windows denies permission to open a directory.
            if isinstance(failure, PermissionError) and not (
                failure.filename and Path(failure.filename).is_dir()
            ):
                raise
            cause = "its paths are malformed: one is both a file and a directory"
            raise invalid_wheel(self.file, cause) from failure
        return UnpackedWheel(directory, self.dist_info, files)

    def write(
        self, member: Member, path: Path, advance: Callable[[int], None], known_digest: str | None = None
    ) -> str:
        return write_file(
            path, self._archive.chunks(member.name), member.is_executable, known_digest, advance
        )

    def digest(self, member: Member) -> str:
        """The true hash of a member, as RECORD would have it."""
        digest = hashlib.sha256()
        for chunk in self._archive.chunks(member.name):
            digest.update(chunk)
            checkpoint()
        return as_in_record(digest.digest())


def reporting(file: str, total: int, listener: Listener) -> Callable[[int], None]:
    """A function to call with each count of bytes. The end is the caller's to report."""
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        checkpoint()
        done += count
        if done < total:
            listener(Progress("unpack", file, done, total))

    return advance


def make_parents(top: Path, names: Iterable[str]) -> None:
    for parent in sorted({name.rpartition("/")[0] for name in names}):
        (top / parent).mkdir(parents=True, exist_ok=True)


def write_file(
    path: Path,
    chunks: Iterable[bytes],
    executable: bool,
    known_digest: str | None = None,
    advance: Callable[[int], None] = lambda _: None,
) -> str:
    """Write a new file, and return its hash as RECORD has it."""
    digest = hashlib.sha256()
    with create_file(path, executable) as stream:
        for chunk in chunks:
            stream.write(chunk)
            if not known_digest:
                digest.update(chunk)
            advance(len(chunk))
    return known_digest or as_in_record(digest.digest())


def as_in_record(sha256: bytes) -> str:
    return f"sha256={record_digest(sha256)}"


def require_package(dist_info: str, file: str) -> None:
    held = dist_info.removesuffix(".dist-info").partition("-")[0]
    if normalize_name(held) != normalize_name(file.partition("-")[0]):
        raise invalid_wheel(file, f"it holds another package, {held}")


def check_path(name: str, file: str) -> None:
    """Refuse a member or script of the wheel `file` whose name could lead out of its directory."""
    if cause := path_past_limits(name):
        raise invalid_wheel(file, cause)
    if _UNSAFE.search(name) or not all(part.strip(". ") for part in name.split("/")):
        raise invalid_wheel(file, f"{name[:200]!r} is not a plain path inside the environment")


def _check_members(archive: Archive, file: str) -> None:
    for name, info in archive.members.items():
        check_path(name, file)
        if stat.S_IFMT(_mode(info)) not in (0, stat.S_IFREG):
            raise invalid_wheel(file, f"{name} is a link or a device, not a file")


def _claimed_digests(archive: Archive, dist_info: str) -> dict[tuple[str, int], str]:
    """The hashes that RECORD gives, by name and size."""
    try:
        lines = parse_record(archive.read(f"{dist_info}/RECORD"))
    except (KeyError, ValueError):
        return {}
    return {
        (name, size): digest for name, digest, size in lines if size is not None and _DIGEST.fullmatch(digest)
    }


def _mode(info: zipfile.ZipInfo) -> int:
    return info.external_attr >> 16
