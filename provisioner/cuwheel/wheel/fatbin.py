"""Walk the fatbins in a library's `.nv_fatbin` section.

NVIDIA does not document the layout. This one was worked out from public wheels, and
scripts/compare_cuobjdump.py checks it against cuobjdump. All integers are little-endian.

    fatbin: u32 magic, u16 version, u16 header size, u64 size of the entries that follow
    entry:  u16 kind, u16, u32 header size, u64 payload size, u32 compressed size, u32,
            u16 minor, u16 major, u32 architecture, u64, u64 flags, u64, u64 expanded size, options
"""

import io
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from cuwheel.variants.arch import Arch
from cuwheel.variants.versions import highest
from cuwheel.wheel.binary import CorruptError, Span, read_exactly
from cuwheel.wheel.facts import Compression, Fatbins

MAGIC = 0xBA55ED50
PTX, CUBIN = 1, 2
LZ4, ZSTD, SUFFIX_A, SUFFIX_F = 0x2000, 0x8000, 0x100000, 0x200000
HEADER = struct.Struct("<IHHQ")
ENTRY = struct.Struct("<H2xIQI4xHHI8xQ8xQ")

MAX_ENTRIES = 250_000
"""In one library. cuBLASLt, the largest known, has a few thousand."""
_MAX_ENTRIES_IN_ONE = 1000
_SURELY_A_KERNEL = 256 << 10
"""An entry that expands to more is not searched for one."""
_PADDING_STEP = 4096


@dataclass(frozen=True, slots=True)
class FatbinEntry:
    kind: int
    arch: Arch
    version: tuple[int, int]
    """Of PTX, its ISA. Of a cubin, its format."""
    compression: Compression | None
    payload: Span
    expanded_size: int


@dataclass(frozen=True, slots=True)
class Fatbin:
    span: Span
    """With its header: the bytes that the driver loads."""
    entries: tuple[FatbinEntry, ...]
    """Cubins and PTX. Link-time IR is left out, since the driver never runs it."""

    def summary(self) -> Fatbins:
        isa = max((entry.version for entry in self.entries if entry.kind == PTX), default=None)
        used = {entry.compression for entry in self.entries}
        return Fatbins(
            cubin=tuple(sorted({entry.arch for entry in self.entries if entry.kind == CUBIN})),
            ptx=tuple(sorted({entry.arch for entry in self.entries if entry.kind == PTX})),
            ptx_isa=f"{isa[0]}.{isa[1]}" if isa else None,
            compression="zstd" if "zstd" in used else "lz4" if "lz4" in used else None,
        )


def walk(stream: BinaryIO, sections: Iterable[Span]) -> Iterator[Fatbin]:
    seen = 0
    for section in sections:
        at, end = section.offset, section.offset + section.size
        if end > stream.seek(0, io.SEEK_END):
            raise CorruptError("the file ends before its device code does")
        while (at := _skip_padding(stream, at, end)) < end:
            fatbin = _fatbin(stream, at, end)
            if (seen := seen + len(fatbin.entries) + 1) > MAX_ENTRIES:
                raise CorruptError(f"its device code passes the limit of {MAX_ENTRIES:,} entries")
            yield fatbin
            at += fatbin.span.size


def as_linked(
    stream: BinaryIO, summaries: Iterable[Fatbins], relocatable: Sequence[Span]
) -> dict[Fatbins, Fatbins]:
    """Map the summary of a library's device link (`-rdc`) to one with the PTX of that link's inputs.

    A device link holds only cubins. On a GPU that none of them fits, the driver compiles the PTX of the
    `relocatable` inputs and links again, if each input has PTX. Where several fatbins lack PTX,
    the link's cannot be told from the others, and the result is empty.
    """
    without_ptx = [summary for summary in summaries if not summary.ptx]
    if not relocatable or len(without_ptx) != 1:
        return {}
    inputs = [found.summary() for found in walk(stream, relocatable)]
    shared = {arch for found in inputs for arch in found.ptx if all(arch in other.ptx for other in inputs)}
    isa = highest(found.ptx_isa for found in inputs) if shared else None
    return {without_ptx[0]: replace(without_ptx[0], ptx=tuple(sorted(shared)), ptx_isa=isa)}


def holds_kernel(stream: BinaryIO, fatbin: Fatbin) -> bool:
    if any(max(entry.expanded_size, entry.payload.size) > _SURELY_A_KERNEL for entry in fatbin.entries):
        return True
    # A cubin has a section `.text.NAME` for each function, and PTX has `.entry NAME` for each kernel.
    return any(
        (b"\0.text." if entry.kind == CUBIN else b".entry") in _expand(stream, entry)
        for entry in fatbin.entries
    )


def _skip_padding(stream: BinaryIO, at: int, end: int) -> int:
    stream.seek(at)
    while at < end:
        block = stream.read(min(_PADDING_STEP, end - at))
        rest = block.lstrip(b"\0")
        at += len(block) - len(rest)
        if rest or not block:
            break
    return at


def _fatbin(stream: BinaryIO, start: int, limit: int) -> Fatbin:
    magic, _, header_size, size = HEADER.unpack(read_exactly(stream, start, HEADER.size, "a fatbin"))
    at, end = start + header_size, start + header_size + size
    if magic != MAGIC or header_size < HEADER.size or end > limit:
        raise CorruptError(f"the fatbin at byte {start:,} has a damaged header")
    entries = []
    while at < end:
        entry, at = _entry(stream, at, end)
        entries.append(entry)
        if len(entries) > _MAX_ENTRIES_IN_ONE:
            raise CorruptError(f"the fatbin at byte {start:,} has more than {_MAX_ENTRIES_IN_ONE:,} entries")
    return Fatbin(Span(start, end - start), tuple(entry for entry in entries if entry.kind in (PTX, CUBIN)))


def _entry(stream: BinaryIO, at: int, limit: int) -> tuple[FatbinEntry, int]:
    """The entry at `at`, and where the next one begins."""
    header = read_exactly(stream, at, ENTRY.size, "a fatbin entry")
    kind, header_size, size, packed_size, minor, major, number, flags, expanded_size = ENTRY.unpack(header)
    end = at + header_size + size
    known_arch = 20 <= number < 1000 or kind not in (PTX, CUBIN)
    if header_size < ENTRY.size or end > limit or packed_size > size or not known_arch:
        raise CorruptError(f"the fatbin entry at byte {at:,} has a damaged header")
    suffix = "a" if flags & SUFFIX_A else "f" if flags & SUFFIX_F else ""
    compression: Compression | None = "zstd" if flags & ZSTD else "lz4" if flags & LZ4 else None
    payload = Span(at + header_size, packed_size if compression else size)
    arch = Arch(number // 10, number % 10, suffix)
    return FatbinEntry(
        kind, arch, (major, minor), compression, payload, expanded_size if compression else size
    ), end


def _expand(stream: BinaryIO, entry: FatbinEntry) -> bytes:
    data = read_exactly(stream, *entry.payload, "a fatbin entry")
    if entry.compression is None:
        return data
    import lz4.block
    import zstandard

    try:
        if entry.compression == "lz4":
            return bytes(lz4.block.decompress(data, uncompressed_size=entry.expanded_size))
        # Streamed, since a frame's own header may claim any size.
        return zstandard.ZstdDecompressor().stream_reader(data).read(entry.expanded_size)
    except (lz4.block.LZ4BlockError, zstandard.ZstdError, ValueError) as failure:
        raise CorruptError(f"the device code at byte {entry.payload.offset:,} does not expand") from failure
