"""The parts of the cache, their sizes, and emptying them."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from cuwheel.fetch.store import Store
from cuwheel.folders import cache_dir

Part = Literal["downloads", "toolchains", "compile cache"]


def folders_of(part: Part) -> list[Path]:
    """Only folders that cuwheel makes, since CUWHEEL_CACHE_DIR may name one that holds other things."""
    root = cache_dir()
    if part == "downloads":
        return [Store.pinned().root, Store.dependencies().root, root / "documents"]
    if part == "compile cache":
        return [root / "build" / "ccache"]
    return [root / "build" / name for name in ("toolchains", "packages", "sources", "work", "logs")]


def size_of(part: Part) -> int:
    """A file with several hard links counts once."""
    sizes = {}
    for path in (path for folder in folders_of(part) for path in _files(folder)):
        with suppress(OSError):
            status = path.lstat()
            sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())


def empty(part: Part) -> None:
    stores = {store.root: store for store in (Store.pinned(), Store.dependencies())}
    for folder in folders_of(part):
        if folder in stores:
            stores[folder].empty()
        else:
            _remove(folder)


def _remove(folder: Path) -> None:
    """Renamed first, so that Ctrl-C never leaves half a toolchain that looks whole."""
    doomed = folder.with_name(f".{folder.name}.old")
    shutil.rmtree(doomed, ignore_errors=True)
    if folder.is_dir():
        folder.rename(doomed)
        # Windows does not delete a read-only file, and git makes them.
        for path in _files(doomed) if os.name == "nt" else ():
            with suppress(OSError):
                path.chmod(stat.S_IWRITE)
        shutil.rmtree(doomed, ignore_errors=True)


def _files(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name) for name in names)
