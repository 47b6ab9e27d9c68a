"""Look into an sdist for CUDA code, without which the builder makes no wheel of it. None of it is run."""

import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO

from cuwheel.core.cancellation import checkpoint
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import SourceError
from cuwheel.fetch.pages import get_page
from cuwheel.sources.links import Link

NATIVE_SUFFIXES = {".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".pyx", ".pxd"}
CUDA_HEADERS = {"cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "nvrtc.h"}
READ_OF_A_FILE = 1 << 20

_INCLUDE = re.compile(rb'(?:#\s*include|extern from)\s*[<"](?:[\w.-]+/)*([\w.-]+)[>"]')
_MOST_INFLATED = 256 << 20


def included_headers(source: bytes) -> set[str]:
    """The base names of the headers that a C, C++, CUDA or Cython source includes."""
    return {name.decode() for name in _INCLUDE.findall(source)}


def lacks_cuda(sdist: Link, connection: Connection) -> bool:
    """Whether it is known to have no CUDA code. False too if it is large or cannot be read."""
    with suppress(
        SourceError, OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, zlib.error
    ):
        place, inflated = sdist.location, 0
        stream = (
            place.open("rb") if isinstance(place, Path) else io.BytesIO(get_page(connection.client, place)[1])
        )
        with stream:
            for suffix, size, source in _members(stream, sdist.file):
                checkpoint()
                if (inflated := inflated + size) > _MOST_INFLATED or suffix == ".cu":
                    return False
                if (
                    source
                    and suffix in NATIVE_SUFFIXES
                    and included_headers(source.read(READ_OF_A_FILE)) & CUDA_HEADERS
                ):
                    return False
        return True
    return False


def _members(stream: IO[bytes], file: str) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """The suffix, the size and the contents of each file of an archive."""
    if file.endswith(".zip"):
        with zipfile.ZipFile(stream) as zipped:
            for info in zipped.infolist():
                yield PurePosixPath(info.filename).suffix.lower(), info.file_size, zipped.open(info)
        return
    with tarfile.open(fileobj=stream, mode="r|gz") as tarred:
        for member in (member for member in tarred if member.isfile()):
            yield PurePosixPath(member.name).suffix.lower(), member.size, tarred.extractfile(member)
