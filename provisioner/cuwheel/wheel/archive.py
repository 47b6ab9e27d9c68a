"""Open a wheel's zip within stated limits, and inflate its members fast."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.core.files import CHUNK
from cuwheel.wheel.binary import BoundedReader
from cuwheel.wheel.sources import MAX_METADATA

MAX_MEMBERS = 100_000
"""torch has 12,000."""
MAX_UNPACKED = 16 << 30
MAX_DIRECTORY = 16 << 20
"""The zip's list of members, which has to be read before they can be counted."""
MAX_DEPTH = 100
MAX_PATH = 2048
MAX_NAME = 255
"""Bytes in one part of a path: the limit of file systems."""

_LOCAL_HEADER = struct.Struct("<4s22xHH")
"""The signature, and the lengths of the name and extra field that lie before a member's data."""
_ENCRYPTED = 0x1
_AGAIN = "Download or build it again."
_LFS_POINTER = b"version https://git-lfs"


class Archive:
    """A wheel's zip. It holds no file open, so that threads may read members at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.members = {info.filename: info for info in self._list() if not info.filename.endswith("/")}

    def read(self, name: str) -> bytes:
        """A small member, whole."""
        if self.members[name].file_size > MAX_METADATA:
            raise self._too_large(f"{name} passes the limit of {MAX_METADATA >> 20} MiB")
        return b"".join(self.chunks(name))

    def chunks(self, name: str) -> Iterator[bytes]:
        """A member's bytes, never more than it declares. Its size and CRC are checked at the end."""
        info, codec = self.members[name], _codec()
        size = crc = 0
        try:
            with self.path.open("rb", buffering=0) as stream:
                stored = self._stored(stream, info)
                for chunk in _inflated(stored) if info.compress_type == zipfile.ZIP_DEFLATED else stored:
                    size += len(chunk)
                    if size > info.file_size:
                        break
                    crc = codec.crc32(chunk, crc)
                    yield chunk
        except codec.error as failure:
            raise self._invalid(f"{name} does not inflate") from failure
        if (size, crc) != (info.file_size, info.CRC):
            raise self._invalid(f"{name} is damaged")

    def _stored(self, stream: BinaryIO, info: zipfile.ZipInfo) -> Iterator[bytes]:
        stream.seek(info.header_offset)
        header = stream.read(_LOCAL_HEADER.size).ljust(_LOCAL_HEADER.size)
        signature, name_size, extra_size = _LOCAL_HEADER.unpack(header)
        if signature != b"PK\x03\x04":
            raise self._invalid(f"{info.filename} is not where the zip says")
        stream.seek(name_size + extra_size, 1)
        left = info.compress_size
        while left and (chunk := stream.read(min(left, CHUNK // 8))):
            left -= len(chunk)
            yield chunk

    def _list(self) -> list[zipfile.ZipInfo]:
        if not self.path.is_file():
            raise InputError(f"{self.path} is not a file.", "Give the path of a .whl file.")
        crowded = self._too_large(
            f"its list of files passes the limit of {MAX_MEMBERS:,} or {MAX_DIRECTORY >> 20} MiB"
        )
        with self.path.open("rb", buffering=0) as stream:
            start, size = stream.read(256), stream.seek(0, io.SEEK_END)
            try:
                infos = zipfile.ZipFile(
                    cast(BinaryIO, BoundedReader(stream, MAX_DIRECTORY, crowded))
                ).infolist()
            except (
                zipfile.BadZipFile,
                NotImplementedError,
                ValueError,
                OSError,
                OverflowError,
                struct.error,
            ):
                raise self._invalid(_what_instead(start)) from None
        if len(infos) > MAX_MEMBERS:
            raise crowded
        self._check(infos, size)
        return infos

    def _check(self, infos: list[zipfile.ZipInfo], size: int) -> None:
        if sum(info.file_size for info in infos) > MAX_UNPACKED:
            raise self._too_large(f"it unpacks to more than the limit of {MAX_UNPACKED >> 30} GiB")
        if sum(info.compress_size for info in infos) > size:
            raise self._invalid("its files overlap, or it is truncated")
        seen = set()
        for info in infos:
            if info.filename in seen and not info.filename.endswith("/"):
                raise self._invalid(f"it holds {info.filename} twice")
            seen.add(info.filename)
            if cause := path_past_limits(info.filename):
                raise self._too_large(cause)
            if not 0 <= info.header_offset < size:
                raise self._invalid(f"{info.filename} lies outside the file")
            if info.flag_bits & _ENCRYPTED or info.compress_type not in (
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            ):
                raise self._invalid(
                    f"{info.filename} is encrypted, or compressed by another method than deflate"
                )

    def _invalid(self, cause: str) -> IntegrityError:
        return IntegrityError(f"{self.path.name} is an invalid wheel: {cause}.", _AGAIN)

    def _too_large(self, cause: str) -> IntegrityError:
        return IntegrityError(f"{self.path.name} is refused: {cause}.", "Check that it is the right file.")


def path_past_limits(path: str) -> str | None:
    """Say which limit the path of an archive's member passes, if any."""
    encoded = path.encode(errors="replace")
    if encoded.count(b"/") > MAX_DEPTH:
        return f"{path[:60]}... passes the limit of {MAX_DEPTH} nested directories"
    if len(encoded) > MAX_PATH or max(map(len, encoded.split(b"/"))) > MAX_NAME:
        return f"{path[:60]}... passes the limit of {MAX_PATH:,} bytes for a path or {MAX_NAME} for a name"
    return None


def _what_instead(start: bytes) -> str:
    if start.startswith(b"PK"):
        return "the zip is truncated or damaged"
    if start.startswith(_LFS_POINTER):
        return "it is a Git LFS pointer, not the file itself"
    if start.lstrip().startswith(b"<"):
        return "it is a web page, not the file itself"
    return "it is not a zip file" if start else "it is empty"


def _codec() -> Any:
    try:
        from isal import isal_zlib
    except ImportError:
        return zlib
    return isal_zlib


def _inflated(stored: Iterator[bytes]) -> Iterator[bytes]:
    inflater = _codec().decompressobj(-zlib.MAX_WBITS)
    for data in stored:
        # A full chunk may leave output behind although all the input was taken.
        while chunk := inflater.decompress(data, CHUNK // 2):
            yield chunk
            data = inflater.unconsumed_tail
            if inflater.eof:
                return
