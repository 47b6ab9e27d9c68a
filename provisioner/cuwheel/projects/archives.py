"""Unpack an sdist so that nothing in it can reach outside its directory.

tarfile's own filter is missing before Python 3.11.4, as on Debian 12, so its `extract` is never called.
"""

import os
import shutil
import tarfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from cuwheel.core.errors import IntegrityError
from cuwheel.wheel.archive import path_past_limits

_UNREADABLE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    RecursionError,
    ValueError,
)
_CONTRADICTORY = (FileExistsError, IsADirectoryError, NotADirectoryError)


class InvalidSdistError(IntegrityError):
    """A file is no archive, or one that cannot be unpacked safely."""


def unpack_sdist(sdist: Path, into: Path) -> None:
    """Put the contents of its one top directory in `into`, which must not exist or be empty."""
    try:
        with sdist.open("rb") as stream:
            is_zip = stream.read(4) == b"PK\x03\x04"
        if is_zip:
            _extract_zip(sdist, into)
        else:
            with tarfile.open(sdist) as archive:
                _extract(archive, into)
    except (*_UNREADABLE, *_CONTRADICTORY) as failure:
        raise InvalidSdistError(
            f"The sdist is not a valid tar or zip archive with one directory at its top: {failure}",
            "Check the file, or give its repository or an unpacked copy.",
        ) from failure


def _extract(archive: tarfile.TarFile, into: Path) -> None:
    """Write the members. Links come last, so that no file is written through one."""
    tops, links = set(), {}
    for member in archive:
        if not (parts := _parts(member.name)):
            continue
        tops.add(parts[0])
        if len(tops) > 1 or (len(parts) == 1 and not member.isdir()):
            raise ValueError(f"{member.name} lies beside that directory")
        path = into.joinpath(*parts[1:])
        (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
        if member.issym():
            links[path] = member
        elif not member.isdir():
            _write(archive, member, path)
    _link(archive, links, into)


def _extract_zip(sdist: Path, into: Path) -> None:
    with zipfile.ZipFile(sdist) as archive:
        files = {member: _parts(member.filename) for member in archive.infolist() if not member.is_dir()}
        top = next(iter(files.values()), ())[:1]
        for member, parts in files.items():
            if len(parts) < 2 or parts[:1] != top:
                raise ValueError(f"{member.filename} lies beside that directory")
            path = into.joinpath(*parts[1:])
            path.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as stream, path.open("wb") as file:
                shutil.copyfileobj(stream, file)
            path.chmod(0o755 if member.external_attr >> 16 & 0o100 else 0o644)


def _link(archive: tarfile.TarFile, links: dict[Path, tarfile.TarInfo], into: Path) -> None:
    for path, member in links.items():
        try:
            path.symlink_to(member.linkname)
        except FileExistsError:
            raise
        except OSError:  # Windows makes one only with a privilege.
            with suppress(KeyError, ValueError):
                _write(archive, member, path)
    for path, member in links.items():
        if not Path(os.path.realpath(path)).is_relative_to(into.resolve()):
            raise ValueError(f"{member.name} is a link that leads outside it")


def _parts(name: str) -> tuple[str, ...]:
    if cause := path_past_limits(name):
        raise ValueError(cause)
    parts = PurePosixPath(name).parts
    on_windows = [PureWindowsPath(part) for part in parts]
    if any(part.anchor or ".." in part.parts for part in on_windows):
        raise ValueError(f"{name} would lie outside it")
    return parts


def _write(archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    """Write a file. A link becomes a copy of the member that it names."""
    if member.isdev() or (stream := archive.extractfile(member)) is None:
        raise ValueError(f"{member.name} is not a file")
    with stream, path.open("wb") as file:
        shutil.copyfileobj(stream, file)
    path.chmod(0o755 if member.mode & 0o100 else 0o644)
    # make would regenerate files that seem older than their sources.
    with suppress(OverflowError):
        os.utime(path, (member.mtime, member.mtime))
