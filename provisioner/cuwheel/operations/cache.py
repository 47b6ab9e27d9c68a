"""The parts of the cache, their sizes, and emptying them.

CUWHEEL_CACHE_DIR may name a directory that holds other things, even under cuwheel's names. So an entry
counts as cuwheel's only if it has both the name and the contents that cuwheel gives one.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from cuwheel.core.cache import Use, cache_dir
from cuwheel.core.files import remove_tree, sha256_of
from cuwheel.core.locking import is_locked
from cuwheel.core.paths import extended_length_path
from cuwheel.fetch.trees import is_tree

Part = Literal["downloads", "toolchains", "compile cache"]

USED_BY: dict[Part, Use] = {"downloads": "downloads", "toolchains": "build", "compile cache": "build"}


class _Kind(NamedTuple):
    """The entries of a directory whose names match `pattern`, and that pass `test`."""

    pattern: str
    test: Callable[[Path], bool] = Path.exists


def _holds(*patterns: str) -> Callable[[Path], bool]:
    return lambda path: any(any(path.glob(pattern)) for pattern in patterns)


def _is_made_under_lock(path: Path) -> bool:
    return _lock_of(path).is_file() or (path / ".complete").is_file()


def _is_document(path: Path) -> bool:
    with path.open("rb") as stream:
        return re.fullmatch(rb"[0-9a-f]{64}\n", stream.read(65)) is not None


def _is_download(path: Path) -> bool:
    """Whether a file in the store is cuwheel's.

    A damaged wheel counts too, if cuwheel's lock is beside its directory.
    """
    if path.name in (".partial", ".ledger", ".copy") or (
        path.suffix == ".whl" and _lock_of(path.parent).is_file()
    ):
        return True
    return path.suffix == ".whl" and sha256_of(path) == path.parent.name


def _made_under_lock(pattern: str) -> tuple[_Kind, ...]:
    return _Kind(pattern, _is_made_under_lock), _lock(pattern)


def _lock(pattern: str) -> _Kind:
    return _Kind(rf"({pattern})\.lock", lambda path: path.stat().st_size == 0)


HASH = "[0-9a-f]{64}"
_TARGET = r"\w+-cu\d+(-torch[\d.]+)?-cp\d+t?-(linux|win)_\w+"
_EVERYWHERE = (_Kind(r"\.[0-9a-f]{12}\.tmp"),)
_SCRATCH = "scratch-[0-9a-f]{12}"
_STORE = (*_made_under_lock(_SCRATCH), _Kind(HASH, Path.is_dir), _lock(HASH))
_LAYOUT: dict[Part, dict[str, tuple[_Kind, ...]]] = {
    "downloads": {
        "store": _STORE,
        "dependencies": _STORE,
        "documents": (_Kind(HASH, _is_document),),
        "unpacked": (*_made_under_lock(_SCRATCH), _Kind(f"{HASH}|{_SCRATCH}", is_tree)),
    },
    "toolchains": {
        "build/lent": _made_under_lock("[0-9a-f]{12}"),
        "build/toolchains": _made_under_lock("[0-9a-f]{12}"),
        "build/packages": (
            _Kind("conda", _holds(".cache.lock")),
            _Kind("repodata", _holds("*.lock", "*.info.json", "*shards*")),
            _Kind("uv", _holds("CACHEDIR.TAG")),
        ),
        "build/sources": (
            *_made_under_lock("([0-9a-f]{12}){1,2}"),
            _Kind(r"(units|discovery|described|commit)-[0-9a-f]{12}\.(json|txt)"),
        ),
        "build/wheels": _made_under_lock("[0-9a-f]{12}"),
        "build/work": _made_under_lock("[0-9a-f]{6}"),
        "build/logs": (_Kind(rf"{_TARGET}(-shard\d+)?\.(log|json|plan\.json|lock)"),),
    },
    "compile cache": {
        "build/ccache": (_Kind("[0-9a-f]", _holds("CACHEDIR.TAG", "stats", "?/stats")),),
        "build/ccache/headers": (_Kind(r"[0-9a-f]{12}\.(json|lock)"),),
        "build/ccache/restored": (_Kind(r"[0-9a-f]{12}\.json"),),
    },
}


def size_of(part: Part) -> int:
    """The bytes that a part takes. A file with several hard links counts once."""
    sizes = {}
    for path in (path for entry in entries(part) for path in _files(entry)):
        with suppress(OSError):
            status = path.lstat()
            sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())


def empty(part: Part) -> None:
    """Remove cuwheel's entries from a part.

    Call it within `leases.cleaning()`. An entry whose lock a process holds is left.
    """
    for entry in list(entries(part)):
        in_store = re.fullmatch(HASH, entry.parent.name)
        if is_locked(_lock_of(entry.parent if in_store else entry)):
            continue
        if entry.is_dir() and not entry.is_symlink():
            # Renamed first, so that Ctrl-C never leaves half a toolchain that looks whole.
            remove_tree(extended_length_path(entry.rename(entry.with_name(f".{os.urandom(6).hex()}.tmp"))))
        else:
            entry.unlink(missing_ok=True)
    for directory, kinds in _directories(part):
        stored = [path for path in directory.iterdir() if kinds is _STORE and re.fullmatch(HASH, path.name)]
        for path in (*stored, directory):
            with suppress(OSError):
                if not is_locked(_lock_of(path)):
                    path.rmdir()


def _directories(part: Part) -> Iterator[tuple[Path, tuple[_Kind, ...]]]:
    """List a part's directories, with the `.NAME.old` that an earlier release's interrupted clean left."""
    for name, kinds in _LAYOUT[part].items():
        path = cache_dir() / name
        yield from (
            (directory, kinds)
            for directory in (path, path.with_name(f".{path.name}.old"))
            if directory.is_dir()
        )


def entries(part: Part) -> Iterator[Path]:
    """Yield cuwheel's entries in a part of the cache, each before the lock file that identifies it."""
    for directory, kinds in _directories(part):
        for path in sorted(directory.iterdir()):
            # Another cuwheel may remove an entry meanwhile.
            with suppress(OSError):
                if any(
                    re.fullmatch(pattern, path.name) and test(path) for pattern, test in kinds + _EVERYWHERE
                ):
                    is_stored = kinds is _STORE and re.fullmatch(HASH, path.name)
                    yield from list(filter(_is_download, path.iterdir())) if is_stored else [path]


def _lock_of(path: Path) -> Path:
    return path.with_name(f"{path.name.removesuffix('.lock')}.lock")


def _files(entry: Path) -> Iterator[Path]:
    if not entry.is_dir():
        yield entry
    for parent, _, names in os.walk(entry):
        yield from (Path(parent, name) for name in names)
