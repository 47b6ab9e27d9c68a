"""Read a Windows DLL or .pyd.

pefile reads the headers and imports. The export names are unpacked here, by the layout in Microsoft's
"PE Format", because it stops after 8,192 of them and torch has more.
"""

import io
import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import pefile

from cuwheel.wheel import linked
from cuwheel.wheel.binary import MAX_TABLE, Binary, CorruptError, Span, read_exactly

_PLATFORMS = {0x8664: "win_amd64", 0xAA64: "win_arm64", 0x14C: "win32"}
_EXPORTS, _IMPORTS = 0, 1
_FATBINS = b".nv_fatb"
_HINT_SIZE = 2
_EMPTY_IMPORTS = 20
"""The size of the entry that ends the import table."""
_EXPORT_NAMES = struct.Struct("<24xI4xI")
"""The export directory: NumberOfNames and AddressOfNames."""
_LONGEST_SYMBOL = 4096
"""MSVC's limit. pefile's own names are cut at 512, which many of torch's pass."""


class Pe:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def describe(self) -> Binary:
        with self._opened() as image:
            image.parse_data_directories(directories=[_IMPORTS])
            imports = _imports(image)
            if not imports and _directory(image, _IMPORTS).size > _EMPTY_IMPORTS:
                raise CorruptError("its import table is damaged")
            return Binary(
                platform=_PLATFORMS.get(image.FILE_HEADER.Machine, "other"),
                fatbin_sections=_sections(image, _FATBINS),
                relocatable_sections=_sections(image, b"__nv_rel"),
                constants=next(iter(_sections(image, b".rdata\0\0")), None),
                needed=tuple(imports),
                imports=frozenset().union(*(imports[dll] for dll in imports if not linked.is_api_set(dll))),
                torch_imports=frozenset().union(*(imports[dll] for dll in filter(linked.is_torch, imports))),
            )

    def exports(self) -> Iterator[str]:
        with self._opened() as image:
            directory = _directory(image, _EXPORTS)
            if not directory.size:
                return
            count, table = _EXPORT_NAMES.unpack(image.get_data(directory.offset, _EXPORT_NAMES.size))
            if not count:
                return
            pointers = read_exactly(
                self._stream, image.get_offset_from_rva(table), 4 * count, "the export table"
            )
            budget = MAX_TABLE
            for (address,) in struct.iter_unpack("<I", pointers):
                name = _name(image, address)
                if (budget := budget - len(name) - 64) < 0:
                    raise CorruptError("its export table never ends")
                yield name

    def fatbin_sections(self) -> tuple[Span, ...]:
        with self._opened() as image:
            return _sections(image, _FATBINS)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with self._mapped() as data:
            try:
                image = pefile.PE(data=data, fast_load=True)
                _check_whole(image, len(data))
                yield image
            except CorruptError:
                raise
            # On damaged input pefile raises almost any built-in error beside its own.
            except Exception as failure:
                raise CorruptError(f"its PE headers are damaged ({str(failure)[:100]})") from failure

    @contextmanager
    def _mapped(self) -> Iterator[bytes | mmap.mmap]:
        if isinstance(self._stream, io.BytesIO):
            yield self._stream.getvalue()
        else:
            with mmap.mmap(self._stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
                yield data


def _imports(image: Any) -> dict[str, set[str]]:
    """The names that it imports from each DLL."""
    found: dict[str, set[str]] = {}
    for library in getattr(image, "DIRECTORY_ENTRY_IMPORT", []):
        by_name = (symbol for symbol in library.imports if not symbol.import_by_ordinal)
        names = (_name(image, symbol.hint_name_table_rva + _HINT_SIZE) for symbol in by_name)
        found.setdefault(library.dll.decode("latin-1"), set()).update(names)
    return found


def _sections(image: Any, name: bytes) -> tuple[Span, ...]:
    """Find sections. A name is cut or padded to eight bytes, and the data is padded in the file."""
    return tuple(
        Span(section.PointerToRawData, min(section.Misc_VirtualSize, section.SizeOfRawData))
        for section in image.sections
        if section.Name == name
    )


def _check_whole(image: Any, size: int) -> None:
    """Refuse a truncated file, of which pefile only warns."""
    ends = [
        section.PointerToRawData + section.SizeOfRawData
        for section in image.sections
        if section.SizeOfRawData
    ]
    if len(image.sections) < image.FILE_HEADER.NumberOfSections or max(ends, default=0) > size:
        raise CorruptError("the file ends before its sections do")


def _directory(image: Any, index: int) -> Span:
    """Its offset is a relative virtual address."""
    directories = image.OPTIONAL_HEADER.DATA_DIRECTORY
    return (
        Span(directories[index].VirtualAddress, directories[index].Size)
        if index < len(directories)
        else Span(0, 0)
    )


def _name(image: Any, address: int) -> str:
    name: bytes = image.get_string_at_rva(address, _LONGEST_SYMBOL)
    return name.decode("latin-1")
