"""What a wheel holds. Reading it from the binaries is `cuwheel.wheel.read`; this module stays light."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Literal

from packaging.tags import Tag
from packaging.utils import BuildTag, parse_wheel_filename
from packaging.version import Version

from cuwheel.core.errors import InputError
from cuwheel.variants.arch import Arch
from cuwheel.variants.names import normalize_name
from cuwheel.variants.versions import highest
from cuwheel.wheel import linked
from cuwheel.wheel.label import Label, read_label
from cuwheel.wheel.payload import Payload
from cuwheel.wheel.sources import PythonSources

Compression = Literal["lz4", "zstd"]
TorchAbi = Literal["full", "stable"]
FactsLevel = Literal["name", "metadata", "binaries"]
"""How much of a wheel has been read. The first two can refuse it early; only the third can pass it."""


_LONGEST_NAME = 255
_NAME_CHARACTERS = re.compile(r"[\w.+!-]+", re.ASCII)
"""packaging takes anything for a tag, and a name that the contents give may become a path."""
_RESERVATION = re.compile(r"place[- ]?holder|\breserv(?:e|ed|ation|ing)\b|coming soon", re.IGNORECASE)
NON_COMMERCIAL = re.compile(r"(?<![a-z])NC(?![a-z])|non[-_ ]?commercial", re.IGNORECASE)


@dataclass(frozen=True)
class Fatbins:
    """`count` fatbins that hold the same architectures. nvcc makes one fatbin of each source file."""

    cubin: tuple[Arch, ...] = ()
    ptx: tuple[Arch, ...] = ()
    ptx_isa: str | None = None
    compression: Compression | None = None
    """`zstd` if any entry is."""
    count: int = 1


@dataclass(frozen=True)
class Library:
    path: str
    platform: str | None = None
    bundled: bool = False
    """Another project's library, copied into the wheel."""
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    """The directories of its RPATH and RUNPATH."""
    is_runpath: bool = field(default=False, compare=False)
    exec_stack: bool = False
    """Whether it asks for an executable stack."""
    numpy_1_only: bool = False
    """Whether it uses NumPy's C interface, and was built with the headers of NumPy 1."""
    glibc: str | None = None
    glibcxx: str | None = None
    cuda: str | None = None
    """The CUDA major that it was built with."""
    torch_abi: TorchAbi | None = None
    """`full` if it imports torch's C++ symbols, `stable` if only its C interface."""
    cxx11abi: bool | None = None
    fatbins: tuple[Fatbins, ...] = ()
    """Those that hold a kernel."""
    kernelless: tuple[Fatbins, ...] = ()
    """Link stubs and empty units, which count neither for nor against a GPU."""
    torch_symbols: frozenset[str] = field(default=frozenset(), repr=False)
    """Imported. Empty when the facts come from a manifest."""
    other_symbols: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    """The other imports that no library of the wheel defines. Empty too when from a manifest."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def uses_cuda(self) -> bool:
        """Whether it has device code, or links a library that runs some."""
        return bool(self.fatbins) or any(map(linked.is_cuda, self.needed))

    @property
    def uses_torch(self) -> bool:
        return bool(self.torch_abi) or any(map(linked.is_torch, self.needed))

    @property
    def uses_cuda_or_torch(self) -> bool:
        """Whether it has device code, or uses CUDA or torch."""
        return bool(self.fatbins or self.torch_abi or any(map(linked.is_cuda_or_torch, self.needed)))

    def symbols_missing_from(self, torch_exports: Container[str]) -> list[str]:
        """The symbols that the library imports from torch, and that this torch does not define."""
        return [symbol for symbol in self.torch_symbols if symbol not in torch_exports]

    @property
    def cubin(self) -> tuple[Arch, ...]:
        """The architectures of its cubins, as cuobjdump lists them: with or without a kernel."""
        return _union(group.cubin for group in self.fatbins + self.kernelless)

    @property
    def ptx(self) -> tuple[Arch, ...]:
        return _union(group.ptx for group in self.fatbins + self.kernelless)


@dataclass(frozen=True)
class BuildRecord:
    """The record that cuwheel leaves in the wheels that it builds."""

    recipe: str
    platform: str
    python: str
    cuda: str
    inputs: str
    """The SHA-256 of the record's file."""
    torch: str | None = None
    commercial: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Contents:
    """The facts that a file's name does not give."""

    label: Label = field(default_factory=Label)
    summary: str | None = None
    requirements: tuple[str, ...] = ()
    """Requires-Dist, as written."""
    requires_python: str | None = None
    license: str | None = None
    has_license_text: bool = False
    libraries: tuple[Library, ...] = ()
    unread: tuple[str, ...] = ()
    """Files named like libraries that are neither 64-bit ELF nor PE."""
    invalid_modules: tuple[str, ...] = ()
    """Those of them that Python would import, and that are no kind of library at all."""
    renamed_from: str | None = None
    """The name that the contents give, if the file's own contradicts it."""
    build: BuildRecord | None = None
    sources: PythonSources | None = field(default=None, repr=False, compare=False)
    """None unless the facts come from the wheel's own files."""


@dataclass(frozen=True, kw_only=True)
class WheelFacts(Contents):
    file: str
    """Without directories."""
    name: str
    """Normalized: `flash_attn`."""
    version: Version
    tags: frozenset[Tag]
    build_tag: BuildTag = ()
    sha256: str | None = None
    size: int | None = None
    level: FactsLevel
    site: Path | None = field(default=None, compare=False)
    """Of an installed wheel, the directory that its paths start from."""
    payload: Payload = field(default="code", compare=False)
    """`code` also until its files have been listed."""

    @property
    def knows_binaries(self) -> bool:
        return self.level == "binaries"

    def with_claims_of(self, label: Label) -> "WheelFacts":
        """Add what is claimed outside the wheel: by its directory, its channel or a manifest."""
        return replace(self, label=self.label.filled_from(label))

    @property
    def is_pure(self) -> bool:
        return all(tag.platform == "any" for tag in self.tags)

    @property
    def is_placeholder(self) -> bool:
        """Whether it only reserves a name. One that has no code may be a mere list of requirements."""
        if self.payload == "code":
            return False
        if not any(self.version.release) or _RESERVATION.search(self.summary or ""):
            return True
        return not self.requirements and (self.payload == "none" or is_token_version(self.version))

    @property
    def uses_gpu(self) -> bool:
        """Whether a library is known to have device code, or to use CUDA or torch."""
        return any(library.uses_cuda_or_torch for library in self.libraries)

    @property
    def glibc(self) -> str | None:
        return highest(library.glibc for library in self.libraries)

    @property
    def glibcxx(self) -> str | None:
        return highest(library.glibcxx for library in self.libraries)

    @property
    def own_fatbins(self) -> tuple[Fatbins, ...]:
        """The kernel-bearing fatbins of the package's own libraries."""
        return tuple(group for library in self.libraries if not library.bundled for group in library.fatbins)

    @property
    def torch(self) -> str | None:
        """The torch that it says it was built for."""
        return self.build.torch if self.build else self.label.torch

    @property
    def cuda(self) -> str | None:
        """The CUDA that it says it was built with."""
        return self.build.cuda if self.build else self.label.cuda

    @property
    def non_commercial(self) -> bool:
        """Whether its build record, or else the name of its licence, forbids commercial use."""
        if self.build and self.build.commercial is not None:
            return not self.build.commercial
        return bool(NON_COMMERCIAL.search(self.license or ""))


def is_token_version(version: Version) -> bool:
    """Whether a version is below 0.1, as those of name reservations are."""
    return not any(version.release[:2])


_OF_CONTENTS = tuple(field.name for field in fields(Contents))


def facts_from_name(
    file: str,
    contents: Contents | None = None,
    *,
    level: FactsLevel | None = None,
    sha256: str | None = None,
    size: int | None = None,
) -> WheelFacts:
    """Join what the name `file` says with `contents`. Directories in `file` are dropped.

    Give the `level` if the binaries were read. Otherwise it is what `contents` show: a wheel for one
    platform that lists no library may have been described from its METADATA alone.
    """
    file = file.rpartition("/")[2]
    try:
        if len(file) > _LONGEST_NAME or not _NAME_CHARACTERS.fullmatch(file):
            raise ValueError(file)
        name, version, build_tag, tags = parse_wheel_filename(file)
    except ValueError:
        raise InputError(
            f"{file[:_LONGEST_NAME]} is not a wheel's name.",
            "A wheel is named like gsplat-1.5.3-cp312-cp312-win_amd64.whl.",
        ) from None
    known = {name: getattr(contents, name) for name in _OF_CONTENTS} if contents else {}
    normalized = normalize_name(name)
    known["label"] = known.get("label", Label()).filled_from(read_label(normalized, version.local))
    return WheelFacts(
        file=file,
        name=normalized,
        version=version,
        tags=tags,
        build_tag=build_tag,
        sha256=sha256,
        size=size,
        level=level or _level_shown(contents, tags),
        **known,
    )


def _level_shown(contents: Contents | None, tags: Iterable[Tag]) -> FactsLevel:
    if contents is None:
        return "name"
    is_pure = all(tag.platform == "any" for tag in tags)
    return "binaries" if contents.libraries or contents.unread or is_pure else "metadata"


def _union(sets: Iterable[tuple[Arch, ...]]) -> tuple[Arch, ...]:
    return tuple(sorted({arch for group in sets for arch in group}))
