"""List the files of a source directory, without its data sets and what working in it leaves behind."""

import configparser
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from cuwheel.core.cancellation import checkpoint
from cuwheel.core.errors import InputError
from cuwheel.core.files import sha256_of

NATIVE_SUFFIXES = {".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".pyx", ".pxd"}
MOST_ENTRIES = 5000
"""A directory with more holds data."""
MOST_DATA_FILES = 2000
"""So does one in which this many files are met before any code."""
LARGEST_FILE = 32 << 20

_CODE = (*NATIVE_SUFFIXES, ".py", ".pyi", ".cmake", "CMakeLists.txt", "meson.build", "pyproject.toml")
_AFTER_DATA = 20
"""The files that a directory may hold before any code, once its siblings have shown MOST_DATA_FILES."""
# A stale build/, egg-info or extension module would find its way into the wheel.
_LITTER = re.compile(
    r"\.git|__pycache__|\..*_cache|\.venv|.*\.egg-info|\.cuwheel.*|.*\.(cpython-[\w-]+\.so|abi3\.so|cp3[\w-]+\.pyd)"
)
_LITTER_AT_TOP = ("build", "dist")
_OF_AN_ENVIRONMENT = {"pyvenv.cfg", "conda-meta"}


@dataclass
class Listing:
    top: Path
    files: list[Path] = field(default_factory=list)
    data: list[Path] = field(default_factory=list)
    """The directories that hold data, and the large files. They are neither read nor copied."""

    def name_of(self, file: Path) -> str:
        return str(file)[len(str(self.top)) + 1 :].replace(os.sep, "/")

    def digest(self, counts: Callable[[Path], bool] = lambda _: True) -> str:
        """One hash for the names and contents of the files that count. A large one goes by size and time."""
        lines = {self.name_of(file): sha256_of(file) for file in filter(counts, self.files)}
        for path in filter(counts, self.data):
            lines[self.name_of(path)] = (
                "data" if path.is_dir() else f"{path.stat().st_size} {path.stat().st_mtime}"
            )
        text = "".join(f"{lines[name]}  {name}\n" for name in sorted(lines))
        return hashlib.sha256(os.fsencode(text)).hexdigest()


def list_files(top: Path) -> Listing:
    listing = Listing(top)
    try:
        _walk(top, listing, MOST_DATA_FILES, (top.resolve(),))
    except OSError as failure:
        raise InputError(f"{top} cannot be read: {failure.strerror}.", "Check the path.") from None
    return listing


def empty_submodules(top: Path, files: Iterable[Path]) -> Iterator[Path]:
    """The directories that a .gitmodules among `files` names, and that nothing was checked out into."""
    for file in (file for file in files if file.name == ".gitmodules"):
        parser = configparser.RawConfigParser(strict=False)
        with suppress(configparser.Error, UnicodeError):
            parser.read_string("\n".join(map(str.strip, file.read_text("utf-8-sig").splitlines())))
        for directory in (
            file.parent / parser[name].get("path", ".").strip('"') for name in parser.sections()
        ):
            if directory.is_relative_to(top) and directory.is_dir() and not any(directory.iterdir()):
                yield directory


def empty_submodule_at(directory: Path) -> tuple[Path, Path] | None:
    """The repository, and its empty submodule in which a directory should lie."""
    directory = directory.resolve()
    for top in directory.parents:
        for path in empty_submodules(top, filter(Path.is_file, [top / ".gitmodules"])):
            if directory.is_relative_to(path):
                return top, path
    return None


def _walk(directory: Path, listing: Listing, allowance: int, above: tuple[Path, ...]) -> int | None:
    """Add a directory to the listing. Return None if it holds code, or else how many files it counts for."""
    checkpoint()
    is_top, start = directory == listing.top, (len(listing.files), len(listing.data))
    with os.scandir(directory) as scan:
        entries = sorted(islice(scan, None if is_top else MOST_ENTRIES + 1), key=lambda entry: entry.name)
    if not is_top and _OF_AN_ENVIRONMENT.intersection(entry.name for entry in entries):
        return 0
    is_data = not is_top and len(entries) > MOST_ENTRIES
    entries = [] if is_data else [entry for entry in entries if not _is_litter(entry, is_top)]
    files = [entry for entry in entries if entry.is_file()]
    has_code, count = is_top or any(entry.name.endswith(_CODE) for entry in files), len(files)
    is_data |= not has_code and count > allowance
    for entry in () if is_data else entries:
        path = directory / entry.name
        if entry.is_file():
            is_large = entry.stat().st_size > LARGEST_FILE and not entry.name.endswith(_CODE)
            (listing.data if is_large else listing.files).append(path)
        elif entry.is_dir() and os.access(path, os.R_OK | os.X_OK):
            real = path.resolve() if entry.is_symlink() else above[-1] / entry.name
            if any(ancestor.is_relative_to(real) for ancestor in above):
                continue  # A link that leads back up would never end.
            below = _walk(
                path, listing, MOST_DATA_FILES if count <= MOST_DATA_FILES else _AFTER_DATA, (*above, real)
            )
            has_code, count = has_code or below is None, count + (below or 0)
            if is_data := not has_code and count > allowance:
                break
    if is_data:
        listing.files[start[0] :], listing.data[start[1] :] = [], [directory]
        return MOST_DATA_FILES // 4
    return None if has_code else count


def _is_litter(entry: os.DirEntry[str], is_top: bool) -> bool:
    """Whether an entry is no part of the source, like a build directory or an editable install's link."""
    is_linked_file = entry.is_symlink() and not entry.is_dir()
    if is_linked_file and "site-packages" in os.readlink(entry):  # noqa: PTH115
        return True
    return bool(_LITTER.fullmatch(entry.name)) or (is_top and entry.name in _LITTER_AT_TOP and entry.is_dir())
