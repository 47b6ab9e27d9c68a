"""Read the facts of a wheel, packed or unpacked, or of one library."""

import hashlib
import io
import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from cuwheel.core.files import CHUNK, sha256_of
from cuwheel.core.paths import is_file
from cuwheel.wheel import fatbin, linked, metadata, symbols
from cuwheel.wheel.archive import Archive
from cuwheel.wheel.binary import Span
from cuwheel.wheel.facts import Contents, Fatbins, Library, WheelFacts, facts_from_name
from cuwheel.wheel.library import (
    corruption_errors,
    inspect_library,
    is_invalid_module,
    open_library,
    reader_for,
)
from cuwheel.wheel.linked import is_library_name
from cuwheel.wheel.payload import payload_of
from cuwheel.wheel.record import parse_record
from cuwheel.wheel.sources import PythonSources, read_start

_IN_MEMORY = 4 << 20
"""A larger library is inflated to a temporary file, so that memory does not grow with the wheel."""
_THREADS = 4
_BUNDLED_DIRECTORY = re.compile(r"(?:^|/)(?:[^/]*\.libs|\.dylibs)/")


class KernelFatbin(NamedTuple):
    sha256: str
    code: Fatbins
    span: Span
    is_linked: bool = False
    """Whether it is the result of a device link."""


class _Files(NamedTuple):
    origin: str
    dist_info: str
    files: Collection[str]
    read: Callable[[str], bytes]
    opened: Callable[[str], AbstractContextManager[BinaryIO]]


class _Inspected(NamedTuple):
    library: Library
    uses_python: bool
    """Whether it is a module for one version of Python."""
    defines: frozenset[str]
    """Its exports, which a sibling may import."""


def read_wheel(path: Path, *, file: str | None = None, sha256: str | None = None) -> WheelFacts:
    """Read a wheel's facts.

    Give `file` if the wheel is stored under another name, and `sha256` if it is already known.
    """
    archive = Archive(path)
    origin = file or path.name
    files = sorted(archive.members, key=lambda name: -archive.members[name].file_size)
    source = _Files(
        origin,
        metadata.find_dist_info(files, origin),
        dict.fromkeys(files),
        archive.read,
        lambda name: _inflated(archive, name),
    )
    with _threads(min(_THREADS, os.cpu_count() or 1)) as pool, _threads(1) as hasher:
        digest = hasher.submit(lambda: sha256 or sha256_of(path))
        facts = _read(source, origin, pool)
        payload = payload_of(files, archive.read)
        return replace(facts, sha256=digest.result(), size=path.stat().st_size, payload=payload)


def read_metadata(path: Path) -> bytes:
    """A wheel's METADATA file, byte for byte."""
    archive = Archive(path)
    name = f"{metadata.find_dist_info(archive.members, path.name)}/METADATA"
    if name not in archive.members:
        raise metadata.invalid_wheel(path.name, "it has no METADATA file")
    return archive.read(name)


def read_unpacked(
    dist_info: Path,
    *,
    file: str | None = None,
    sha256: str | None = None,
    size: int | None = None,
    files: Mapping[str, Path] | None = None,
) -> WheelFacts:
    """The facts of a staged or installed wheel. Without `file`, the contents give its name.

    `files` maps the wheel's paths to where they lie. By default they are those of RECORD, beside `dist_info`.
    """
    places = recorded_files(dist_info) if files is None else files
    source = _Files(
        file or dist_info.name,
        dist_info.name,
        places,
        lambda name: read_start(places[name]),
        lambda name: places[name].open("rb"),
    )
    with _threads(1) as pool:
        return replace(_read(source, file or "", pool), sha256=sha256, size=size)


def read_loose_files(name: str, files: Mapping[str, Path], origin: str) -> Contents:
    """The libraries and sources of a distribution that is not an unpacked wheel."""
    source = _Files(
        origin, "", files, lambda path: files[path].read_bytes(), lambda path: files[path].open("rb")
    )
    paths = sorted(path for path in files if is_library_name(path) and files[path].is_file())
    libraries = _as_a_whole([*filter(None, (_inspect(source, path, len(paths) > 1) for path in paths))])
    return Contents(libraries=libraries, sources=PythonSources(name, files, source.read))


def read_library(path: Path) -> Library:
    """A shared library or a relocatable ELF object, under its file name."""
    with open_library(path) as (stream, reader):
        return inspect_library(stream, path.name, reader.describe())


def kernel_fatbins(path: Path) -> list[KernelFatbin]:
    """The fatbins of a library or object that hold a kernel. Linking leaves their bytes as they are."""
    with open_library(path) as (stream, reader):
        binary = reader.describe()
        fatbins = {
            found.span: found.summary()
            for found in fatbin.walk(stream, binary.fatbin_sections)
            if fatbin.holds_kernel(stream, found)
        }
        linked_as = fatbin.as_linked(stream, fatbins.values(), binary.relocatable_sections)
        return [
            KernelFatbin(_digest(stream, span), linked_as.get(code, code), span, code in linked_as)
            for span, code in fatbins.items()
        ]


def recorded_files(dist_info: Path) -> dict[str, Path]:
    """The files of an unpacked wheel that bear on its facts: libraries, sources, metadata and licences."""
    try:
        names = [line.path.replace("\\", "/") for line in parse_record((dist_info / "RECORD").read_bytes())]
    except (OSError, ValueError):
        raise metadata.invalid_wheel(dist_info.name, "its RECORD is missing or damaged") from None
    names += [f"{dist_info.name}/{name}" for name in ("METADATA", "WHEEL", metadata.BUILD_RECORD)]
    wanted = (name for name in names if is_library_name(name) or metadata.affects_facts(name))
    places = {name: dist_info.parent / name for name in wanted}
    found = {name: place for name, place in places.items() if is_file(place)}
    if any(map(is_library_name, names)):
        found |= {name: dist_info.parent / name for name in names if name.endswith(".py")}
    return found


def _read(source: _Files, saved_name: str, pool: ThreadPoolExecutor) -> WheelFacts:
    named, contents = metadata.read_dist_info(source.dist_info, source.files, source.read, source.origin)
    paths = [name for name in source.files if is_library_name(name)]
    results = dict(
        zip(paths, pool.map(lambda name: _inspect(source, name, len(paths) > 1), paths), strict=True)
    )
    inspected = [result for _, result in sorted(results.items()) if result]
    unread = tuple(sorted(name for name, result in results.items() if not result))
    contents = replace(
        contents,
        libraries=_as_a_whole(inspected),
        sources=PythonSources(named.name, source.files, source.read),
        unread=unread,
        invalid_modules=tuple(name for name in unread if _is_invalid_module(source, name)),
    )
    file = metadata.original_name(saved_name.rpartition("/")[2], named)
    uses_python = any(read.uses_python for read in inspected)
    former = metadata.renamed_from(file, named, contents, uses_python=uses_python)
    return facts_from_name(file, replace(contents, renamed_from=former), level="binaries")


def _inspect(source: _Files, name: str, has_siblings: bool) -> _Inspected | None:
    with source.opened(name) as stream, corruption_errors(f"{name} in {source.origin}"):
        reader = reader_for(stream)
        if reader is None:
            return None
        binary = reader.describe()
        library = inspect_library(stream, name, binary)
        defines = frozenset(reader.exports() if has_siblings else ())
    is_abi3 = name.endswith(".abi3.so") or "python3.dll" in map(str.lower, binary.needed)
    is_module = any(symbol.startswith("PyModule") for symbol in binary.imports)
    return _Inspected(library, is_module and not is_abi3, defines)


def _is_invalid_module(source: _Files, name: str) -> bool:
    with source.opened(name) as stream:
        return is_invalid_module(name, stream)


def _as_a_whole(inspected: list[_Inspected]) -> tuple[Library, ...]:
    """Add what only the other libraries can tell of each."""
    with_torch = [
        read.defines
        for read in inspected
        if any(map(linked.is_torch, (*read.library.needed, read.library.name)))
    ]
    # In NVIDIA's own wheels, NVIDIA's libraries are the package.
    all_nvidia = all(linked.cuda_runtime(read.library.name) for read in inspected)
    libraries = []
    for library, _, _ in inspected:
        bundled = _BUNDLED_DIRECTORY.search(library.path) or (
            linked.cuda_runtime(library.name) and not all_nvidia
        )
        imported = library.torch_symbols.difference(*with_torch)
        libraries.append(
            replace(
                library,
                bundled=bool(bundled),
                torch_symbols=imported,
                torch_abi=symbols.torch_abi(imported),
                other_symbols=library.other_symbols.difference(*(read.defines for read in inspected)),
            )
        )
    return tuple(libraries)


def _digest(stream: BinaryIO, span: Span) -> str:
    digest = hashlib.sha256()
    stream.seek(span.offset)
    for done in range(0, span.size, CHUNK):
        digest.update(stream.read(min(CHUNK, span.size - done)))
    return digest.hexdigest()


@contextmanager
def _inflated(archive: Archive, name: str) -> Iterator[BinaryIO]:
    with (
        io.BytesIO() if archive.members[name].file_size <= _IN_MEMORY else tempfile.TemporaryFile() as stream
    ):
        stream.writelines(archive.chunks(name))
        stream.flush()
        yield stream


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that drops its waiting work on an error or Ctrl-C."""
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
