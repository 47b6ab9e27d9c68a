"""Read a 64-bit little-endian ELF file.

pyelftools reads the headers and the dynamic section. Symbol tables are unpacked here, by the layout in the
System V ABI, because it takes seconds over torch's.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple, cast

from elftools.elf.elffile import ELFFile

from cuwheel.wheel import linked, symbols
from cuwheel.wheel.binary import MAX_TABLE, Binary, BoundedReader, CorruptError, Span, read_exactly

_PLATFORMS = {"EM_X86_64": "linux_x86_64", "EM_AARCH64": "linux_aarch64", "EM_PPC64": "linux_ppc64le"}
_SYMBOL = struct.Struct("<IBxH16x")
"""Elf64_Sym: st_name, st_info and st_shndx."""
_SEGMENT = struct.Struct("<II48x")
"""Elf64_Phdr: p_type and p_flags."""
_GNU_STACK, _EXECUTE = 0x6474E551, 1
_UNDEFINED = 0
_LOCAL, _GLOBAL = 0, 1
_HEADER_BYTES = 8 << 20
"""Enough for the 100,000 sections of an object file with one for each function."""
_LINK_BYTES = 256 << 10


class _Section(NamedTuple):
    number: int
    name: bytes
    kind: str
    span: Span
    link: int


class Elf:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._bounded = BoundedReader(stream, _HEADER_BYTES, CorruptError("its headers never end"))
        with _as_corrupt():
            self._file = ELFFile(cast(BinaryIO, self._bounded))
            self._sections = self._read_sections()

    def describe(self) -> Binary:
        self._bounded.limit = _LINK_BYTES
        with _as_corrupt():
            tags = [tag for section in self._parsed("SHT_DYNAMIC") for tag in section.iter_tags()]
            versions = {
                version.name
                for section in self._parsed("SHT_GNU_verneed")
                for _, wanted in section.iter_versions()
                for version in wanted
            }
            exec_stack = self._has_exec_stack()
        needed, imports = tuple(_values(tags, "needed")), frozenset(self._symbols(defined=False))
        return Binary(
            platform=_PLATFORMS.get(self._file["e_machine"], "other"),
            fatbin_sections=self.fatbin_sections(),
            relocatable_sections=self._spans(b"__nv_relfatbin"),
            needed=needed,
            rpath=tuple(
                directory
                for path in _values(tags, "rpath") + _values(tags, "runpath")
                for directory in path.split(":")
            ),
            is_runpath=bool(_values(tags, "runpath")),
            exec_stack=exec_stack,
            constants=next((section.span for section in self._sections if section.name == b".rodata"), None),
            versions=frozenset(versions),
            imports=imports,
            torch_imports=symbols.torch_symbols(imports, links_torch=any(map(linked.is_torch, needed))),
        )

    def exports(self) -> Iterator[str]:
        return self._symbols(defined=True)

    def fatbin_sections(self) -> tuple[Span, ...]:
        return self._spans(b".nv_fatbin")

    def _spans(self, name: bytes) -> tuple[Span, ...]:
        held = (section for section in self._sections if section.kind != "SHT_NOBITS")
        return tuple(section.span for section in held if section.name == name)

    def _has_exec_stack(self) -> bool:
        """On x86-64 a library that does not say gets an executable stack."""
        count = self._file["e_phnum"]
        table = read_exactly(self._stream, self._file["e_phoff"], count * _SEGMENT.size, "the segment table")
        stacks = [flags for kind, flags in _SEGMENT.iter_unpack(table) if kind == _GNU_STACK]
        return bool(stacks[0] & _EXECUTE if stacks else count and self._file["e_machine"] == "EM_X86_64")

    def _read_sections(self) -> list[_Section]:
        layout, start, count = self._file.structs.Elf_Shdr, self._file["e_shoff"], self._file.num_sections()
        if count * layout.sizeof() > _HEADER_BYTES:
            raise CorruptError(f"it claims {count:,} sections")
        # ELFFile.iter_sections would also parse every hash table.
        table = read_exactly(self._stream, start, count * layout.sizeof(), "the section table")
        headers = [
            layout.parse(table[at : at + layout.sizeof()]) for at in range(0, len(table), layout.sizeof())
        ]
        spans = [Span(header["sh_offset"], header["sh_size"]) for header in headers]
        names = read_exactly(self._stream, *spans[self._file.get_shstrndx()], "the table of section names")
        return [
            _Section(i, _short_name(names, raw["sh_name"]), raw["sh_type"], spans[i], raw["sh_link"])
            for i, raw in enumerate(headers)
        ]

    def _first(self, kind: str) -> list[_Section]:
        return [section for section in self._sections if section.kind == kind][:1]

    def _parsed(self, kind: str) -> list[Any]:
        return [self._file.get_section(section.number) for section in self._first(kind)]

    def _symbols(self, *, defined: bool) -> Iterator[str]:
        """Exports, or else the imports that are not weak."""
        for section in self._first("SHT_DYNSYM"):
            if section.span.size % _SYMBOL.size or section.link >= len(self._sections):
                raise CorruptError("its symbol table is malformed")
            table = read_exactly(self._stream, *section.span, "the symbol table")
            names = read_exactly(
                self._stream, *self._sections[section.link].span, "the table of symbol names"
            )
            budget = MAX_TABLE
            for at, info, home in _SYMBOL.iter_unpack(table):
                binding = info >> 4
                if (
                    (home != _UNDEFINED and binding != _LOCAL)
                    if defined
                    else (home, binding) == (_UNDEFINED, _GLOBAL)
                ):
                    end = names.find(b"\0", at)
                    budget -= end - at
                    if end < 0 or budget < 0:
                        raise CorruptError("a symbol's name lies outside the table of names")
                    yield names[at:end].decode("latin-1")


@contextmanager
def _as_corrupt() -> Iterator[None]:
    try:
        yield
    except CorruptError:
        raise
    # On damaged input pyelftools raises almost any built-in error beside its own.
    except Exception as failure:
        raise CorruptError(f"its ELF headers are damaged ({str(failure)[:100]})") from failure


def _values(tags: list[Any], kind: str) -> list[str]:
    return [getattr(tag, kind) for tag in tags if hasattr(tag, kind)]


def _short_name(names: bytes, at: int) -> bytes:
    """Enough of a section's name to tell the fatbins' sections from every other."""
    return names[at : at + 16].partition(b"\0")[0]
