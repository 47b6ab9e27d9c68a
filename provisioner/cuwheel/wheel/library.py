"""Turn one ELF or PE file into a Library."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Protocol

from cuwheel.core.errors import IntegrityError
from cuwheel.core.files import CHUNK
from cuwheel.variants.versions import CUDA_OF_PTX_MAJOR, highest, version_tuple
from cuwheel.wheel import fatbin, linked, symbols
from cuwheel.wheel.binary import Binary, CorruptError, Span
from cuwheel.wheel.facts import Fatbins, Library

# `libfoo.so` with no ABI tag is not a module, and may be a linker script or a link that was saved as text.
_MODULE_NAME = re.compile(r"(?:.*/)?(?:\w+\.(?:cpython-[\w-]+|abi3t?)\.so|(?!lib)\w+\.so|[\w.-]+\.pyd)")
_LIBRARY_MAGIC = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")  # The last two are macOS's.
_SECTION_TABLE_OFFSET = slice(40, 48)
_NUMPY_MARKS = re.compile(rb"numpy\.(_?core)\._multiarray_umath")
_LONGEST_MARK = 40
_BLACKWELL = 10
_CUDA_13_CUBIN = (1, 8)
"""The cubin format that CUDA 12.8 began for Blackwell, and CUDA 13 uses for every architecture."""


class Reader(Protocol):
    def describe(self) -> Binary: ...

    def exports(self) -> Iterator[str]: ...

    def fatbin_sections(self) -> tuple[Span, ...]: ...


def is_invalid_module(path: str, stream: BinaryIO) -> bool:
    """Whether the file is named as an extension module, and no system could load it."""
    stream.seek(0)
    return bool(_MODULE_NAME.fullmatch(path)) and not stream.read(4).startswith(_LIBRARY_MAGIC)


def reader_for(stream: BinaryIO) -> Reader | None:
    """Choose the reader for a file.

    None for a linker script, a macOS or 32-bit library, ELF without section headers, or anything else.
    """
    stream.seek(0)
    start = stream.read(_SECTION_TABLE_OFFSET.stop)
    if start.startswith(b"\x7fELF\x02\x01") and start[_SECTION_TABLE_OFFSET] != bytes(8):
        from cuwheel.wheel.elf import Elf

        return Elf(stream)
    if start.startswith(b"MZ"):
        from cuwheel.wheel.pe import Pe

        return Pe(stream)
    return None


@contextmanager
def corruption_errors(origin: str) -> Iterator[None]:
    """Report a corrupt binary to the user under the name `origin`."""
    try:
        yield
    except CorruptError as failure:
        raise IntegrityError(
            f"{origin} is an invalid library: {failure}.", "Download or build it again."
        ) from failure


@contextmanager
def open_library(path: Path) -> Iterator[tuple[BinaryIO, Reader]]:
    with path.open("rb") as stream, corruption_errors(str(path)):
        reader = reader_for(stream)
        if reader is None:
            raise CorruptError("it is neither a 64-bit ELF nor a PE file")
        yield stream, reader


def inspect_library(stream: BinaryIO, path: str, binary: Binary) -> Library:
    with_kernel: Counter[Fatbins] = Counter()
    without: Counter[Fatbins] = Counter()
    compilers: set[str | None] = set()
    for found in fatbin.walk(stream, binary.fatbin_sections):
        if found.entries:
            (with_kernel if fatbin.holds_kernel(stream, found) else without)[found.summary()] += 1
            compilers.update(map(_cuda_of_entry, found.entries))
    linked_as = fatbin.as_linked(stream, with_kernel.elements(), binary.relocatable_sections)
    with_kernel = Counter(linked_as.get(summary, summary) for summary in with_kernel.elements())
    imported = binary.torch_imports
    abi = symbols.string_abi(imported)
    return Library(
        path=path,
        platform=binary.platform,
        needed=binary.needed,
        rpath=binary.rpath,
        is_runpath=binary.is_runpath,
        exec_stack=binary.exec_stack,
        numpy_1_only=_is_numpy_1_only(stream, binary),
        glibc=_floor("GLIBC", binary.versions),
        glibcxx=_floor("GLIBCXX", binary.versions),
        cuda=_cuda_of_links(binary.needed) or highest(compilers),
        torch_abi=symbols.torch_abi(imported),
        cxx11abi=symbols.string_abi(binary.imports) if abi is None else abi,
        fatbins=_counted(with_kernel),
        kernelless=_counted(without),
        torch_symbols=imported,
        other_symbols=binary.imports - imported,
    )


def _is_numpy_1_only(stream: BinaryIO, binary: Binary) -> bool:
    """NumPy's headers put the name of its core module into each extension, and NumPy 2 renamed that."""
    if not binary.constants or not {"PyImport_ImportModule", "PyCapsule_GetPointer"} <= binary.imports:
        return False
    found, end = set(), binary.constants.offset + binary.constants.size
    for start in range(binary.constants.offset, min(end, stream.seek(0, io.SEEK_END)), CHUNK):
        stream.seek(start)
        found.update(_NUMPY_MARKS.findall(stream.read(min(CHUNK + _LONGEST_MARK, end - start))))
    return found == {b"core"}


def _counted(groups: Counter[Fatbins]) -> tuple[Fatbins, ...]:
    return tuple(replace(group, count=count) for group, count in groups.most_common())


def _floor(family: str, versions: Iterable[str]) -> str | None:
    matches = (re.fullmatch(rf"{family}_([0-9]{{1,4}}(?:\.[0-9]{{1,4}})+)", name) for name in versions)
    return max((match[1] for match in matches if match), key=version_tuple, default=None)


def _cuda_of_links(needed: Iterable[str]) -> str | None:
    runtimes = filter(None, map(linked.cuda_runtime, needed))
    return highest(str(runtime.majors[0]) for runtime in runtimes if len(runtime.majors) == 1)


def _cuda_of_entry(entry: fatbin.FatbinEntry) -> str | None:
    """Tell the CUDA major from device code, for a library that links its runtime statically."""
    if entry.kind == fatbin.PTX:
        return str(entry.version[0] + CUDA_OF_PTX_MAJOR)
    return "13" if entry.version >= _CUDA_13_CUBIN and entry.arch.major < _BLACKWELL else None
