"""Inflate a wheel into a directory, laid out as in the archive. Members that could do harm are refused."""

import hashlib
import os
import re
import stat
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cuwheel.cancellation import checkpoint
from cuwheel.paths import extended_length_path
from cuwheel.progress import Listener, Progress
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


def unpack_wheel(
    wheel: Path, directory: Path, *, file: str, trust_record: bool, listener: Listener
) -> UnpackedWheel:
    """Unpack `wheel`, whose own name is `file`, into the new `directory`.

    With `trust_record`, a large member gets the hash that the wheel's RECORD gives it, since hashing those
    again would be an eighth of an install's work.
    """
    archive = Archive(wheel)
    _check_members(archive, file)
    dist_info = find_dist_info(archive.members, file)
    if normalize_name(held := dist_info.removesuffix(".dist-info").partition("-")[0]) != normalize_name(
        file.partition("-")[0]
    ):
        raise invalid_wheel(file, f"it holds another package, {held}")
    claims = _claimed_digests(archive, dist_info) if trust_record else {}
    # Python would run shipped bytecode in place of the source that people can read.
    members = {name: info for name, info in archive.members.items() if "/__pycache__/" not in f"/{name}"}
    total, done = sum(info.file_size for info in members.values()), 0

    def advance(count: int) -> None:
        nonlocal done
        checkpoint()
        done += count
        if done < total:
            listener(Progress("unpack", file, done, total))

    top, files = extended_length_path(directory), {}
    try:
        for parent in sorted({name.rpartition("/")[0] for name in members}):
            (top / parent).mkdir(parents=True, exist_ok=True)
        for name, info in members.items():
            claimed = claims.get((name, info.file_size))
            executable = bool(_mode(info) & 0o111)
            digest = write_file(top / name, archive.chunks(name), executable, claimed, advance)
            files[name] = RecordLine(name, digest, info.file_size)
    except (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError) as failure:
        # Windows denies permission to open a directory.
        if isinstance(failure, PermissionError) and not (
            failure.filename and Path(failure.filename).is_dir()
        ):
            raise
        raise invalid_wheel(file, "its paths are malformed: one is both a file and a directory") from failure
    listener(Progress("unpack", file, total, total))
    return UnpackedWheel(directory, dist_info, files)


def write_file(
    path: Path,
    chunks: Iterable[bytes],
    executable: bool,
    known_digest: str | None = None,
    advance: Callable[[int], None] = lambda _: None,
) -> str:
    """Write a new file with the mode that the umask allows, and return its hash as RECORD has it."""
    digest, mode = hashlib.sha256(), 0o777 if executable else 0o666
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        for chunk in chunks:
            stream.write(chunk)
            if not known_digest:
                digest.update(chunk)
            advance(len(chunk))
    return known_digest or f"sha256={record_digest(digest.digest())}"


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
    """The hashes of the large members, by name and size."""
    try:
        lines = parse_record(archive.read(f"{dist_info}/RECORD"))
    except (KeyError, ValueError):
        return {}
    return {
        (name, size): digest
        for name, digest, size in lines
        if size and size > _LARGE and _DIGEST.fullmatch(digest)
    }


def _mode(info: zipfile.ZipInfo) -> int:
    return info.external_attr >> 16
