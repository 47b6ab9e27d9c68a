"""What the ELF and PE readers share: their result, and reads that a corrupt size cannot inflate."""

import io
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

MAX_TABLE = 48 << 20
"""The largest symbol or string table. libtorch_cpu's is 5 MiB."""


class CorruptError(Exception):
    """Says what is wrong with a binary. The caller knows which file it is."""


class Span(NamedTuple):
    offset: int
    size: int


@dataclass(frozen=True)
class Binary:
    platform: str
    fatbin_sections: tuple[Span, ...] = ()
    relocatable_sections: tuple[Span, ...] = ()
    """Those with the fatbins that its device link was made from."""
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    is_runpath: bool = False
    """Whether `rpath` is a RUNPATH, which comes after LD_LIBRARY_PATH and is not inherited."""
    exec_stack: bool = False
    constants: Span | None = None
    """The section that holds its string literals."""
    versions: frozenset[str] = frozenset()
    """Symbol versions that it asks for, such as `GLIBC_2.27`."""
    imports: frozenset[str] = field(default=frozenset(), repr=False)
    """The symbols without which it does not load."""
    torch_imports: frozenset[str] = field(default=frozenset(), repr=False)
    """Those of them that it expects of torch."""


def read_exactly(stream: BinaryIO, offset: int, size: int, what: str) -> bytes:
    if size > MAX_TABLE:
        raise CorruptError(f"{what} claims {size:,} bytes, past the limit of {MAX_TABLE >> 20} MiB")
    if offset + size > stream.seek(0, io.SEEK_END):
        raise CorruptError(f"the file ends before {what} does")
    stream.seek(offset)
    return stream.read(size)


class BoundedReader:
    """A view of a file that fails once `ration` bytes were read, which bounds a parser that is not ours."""

    def __init__(self, stream: BinaryIO, limit: int, excess: Exception) -> None:
        self._stream = stream
        self.limit = limit
        self._excess = excess
        self.seek = stream.seek
        self.tell = stream.tell
        self.seekable = stream.seekable

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(self.limit + 1 if size < 0 else min(size, self.limit + 1))
        self.limit -= len(data)
        if self.limit < 0:
            raise self._excess
        return data
