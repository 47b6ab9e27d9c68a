"""Small ELF, PE and fatbin files. Readers take them for real ones; no loader would."""

import struct

import lz4.block
import zstandard

from cuwheel.variants.arch import Arch

NEW_ABI_SYMBOL = (
    "_ZN3c106detail14torchCheckFailEPKcS2_jRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
)
OLD_ABI_SYMBOL = "_ZN3c106detail14torchCheckFailEPKcS2_jRKSs"
TORCH_LIBRARIES = ("libc10.so", "libc10_cuda.so", "libtorch_cpu.so", "libtorch_cuda.so")

_FLAGS = {"": 0, None: 0, "a": 0x100000, "f": 0x200000, "lz4": 0x2000, "zstd": 0x8000}
_PACKERS = {
    None: bytes,
    "lz4": lambda data: lz4.block.compress(data, store_size=False),
    "zstd": zstandard.compress,
}
_PE_PAGE = 0x1000


def fatbin(cubin=("8.6",), ptx=("8.6",), *, isa="8.7", compression=None, kernel=True, filler=b""):
    machine_code = b"\x7fELF\0.symtab" + (b"\0.text.kernel\0" if kernel else b"\0") + filler
    text = f".version {isa}\n".encode() + (b".visible .entry kernel() {}" if kernel else b"") + filler
    entries = [_entry(2, arch, "1.7", machine_code, compression) for arch in cubin]
    entries += [_entry(1, arch, isa, text, compression) for arch in ptx]
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def _entry(kind, spelled, version, payload, compression):
    arch, (major, minor) = Arch.parse(spelled), map(int, version.split("."))
    packed = _PACKERS[compression](payload)
    padded = _padded(packed, 8)
    sizes = (len(packed), len(payload)) if compression else (0, 0)
    flags = 0x11 | _FLAGS[arch.suffix] | _FLAGS[compression]
    start = struct.pack("<HHIQI4x", kind, 0x101, 64, len(padded), sizes[0])
    return (
        start
        + struct.pack("<HHI8xQ8xQ", minor, major, arch.major * 10 + arch.minor, flags, sizes[1])
        + padded
    )


def torch_extension(*fatbins, cxx11abi=True, cuda=12, imports=(), needed=(), **more):
    """An ELF library that links torch and the CUDA runtime as torch's own build does."""
    return elf(
        *(fatbins or [fatbin(isa=f"{cuda - 4}.0")]),
        needed=[*TORCH_LIBRARIES, f"libcudart.so.{cuda}", *needed],
        imports=[NEW_ABI_SYMBOL if cxx11abi else OLD_ABI_SYMBOL, *imports],
        **more,
    )


def elf(
    *fatbins, needed=(), imports=(), weak=(), exports=(), versions=(), rpath=None, machine=62, sections=()
):
    """`versions` are like GLIBC_2.27. `sections` are more pairs of name and bytes."""
    names = _Strings()
    symbols = [(name, 0x12, 0) for name in imports] + [(name, 0x22, 0) for name in weak]
    symbols += [(name, 0x12, 1) for name in exports]
    table = bytes(24) + b"".join(struct.pack("<IBxH16x", names.add(name), *rest) for name, *rest in symbols)
    tags = [(1, names.add(name)) for name in needed] + ([(29, names.add(rpath))] if rpath else []) + [(0, 0)]
    wanted = struct.pack("<HHIII", 1, len(versions), names.add("libc.so.6"), 16, 0) + b"".join(
        struct.pack("<IHHII", 0, 0, 2 + i, names.add(name), 16) for i, name in enumerate(versions)
    )
    rows = [
        (".dynstr", 3, names.data, 0, 0, 0),
        (".dynsym", 11, table, 1, 1, 24),
        (".dynamic", 6, b"".join(struct.pack("<qQ", *tag) for tag in tags), 1, 0, 16),
        *([(".gnu.version_r", 0x6FFFFFFE, wanted, 1, 1, 0)] if versions else []),
        *([(".nv_fatbin", 1, b"".join(fatbins), 0, 0, 0)] if fatbins else []),
        *((name, 1, data, 0, 0, 0) for name, data in sections),
    ]
    return _elf_file(rows, machine)


def _elf_file(rows, machine):
    names = _Strings()
    offsets = [names.add(name) for name in [*(row[0] for row in rows), ".shstrtab"]]
    rows = [*rows, (".shstrtab", 3, names.data, 0, 0, 0)]
    body, headers = b"", bytes(64)
    for name, (_, kind, data, link, info, item) in zip(offsets, rows, strict=True):
        headers += struct.pack(
            "<IIQQQQIIQQ", name, kind, 0, 0, 64 + len(body), len(data), link, info, 8, item
        )
        body += _padded(data, 8)
    fields = (3, machine, 1, 0, 0, 64 + len(body), 0, 64, 56, 0, 64, len(rows) + 1, len(rows))
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<HHIQQQIHHHHHH", *fields) + body + headers


def pe(*fatbins, imports=None, exports=()):
    """`imports` maps a DLL's name to symbols. File offsets equal addresses."""
    imported = _padded(_pe_imports(imports or {}, _PE_PAGE), _PE_PAGE)
    exported = _pe_exports(exports, _PE_PAGE + len(imported))
    sections = [(b".idata", imported), (b".edata", exported)]
    sections += [(b".nv_fatb", b"".join(fatbins))] if fatbins else []
    body = headers = b""
    for name, data in sections:
        at, raw = _PE_PAGE + len(body), _padded(data, _PE_PAGE)
        headers += struct.pack("<8sIIII12xI", name, len(data), at, len(raw), at, 0x40000040)
        body += raw
    directories = (_PE_PAGE + len(imported), len(exported), _PE_PAGE, 20 * (len(imports or {}) + 1))
    optional = struct.pack(
        "<H22xQII16xII44xI", 0x20B, 1 << 32, _PE_PAGE, 512, _PE_PAGE + len(body), _PE_PAGE, 16
    )
    optional += struct.pack("<4I112x", *directories)
    coff = struct.pack("<4sHH12xHH", b"PE", 0x8664, len(sections), len(optional), 0x2022)
    return _padded(struct.pack("<2s58xI", b"MZ", 64) + coff + optional + headers, _PE_PAGE) + body


def _pe_imports(imports, start):
    descriptors, rest = b"", _Strings(start + 20 * (len(imports) + 1))
    for dll, symbols in imports.items():
        hints = [rest.add("\0\0" + symbol) for symbol in symbols]
        thunks = rest.add(struct.pack(f"<{len(hints)}Q8x", *hints).decode("latin-1"))
        descriptors += struct.pack("<I8xII", thunks, rest.add(dll), thunks)
    return descriptors + bytes(20) + rest.data


def _pe_exports(exports, start):
    names = _Strings(start + 40 + 4 * len(exports))
    pointers = b"".join(struct.pack("<I", names.add(name)) for name in exports)
    return struct.pack("<24xI4xI4x", len(exports), start + 40) + pointers + names.data


class _Strings:
    def __init__(self, start=0):
        self.start, self.data = start, bytearray(1)

    def add(self, text):
        at = self.start + len(self.data)
        self.data += text.encode("latin-1") + b"\0"
        return at


def _padded(data, multiple):
    return bytes(data) + bytes(-len(data) % multiple)
