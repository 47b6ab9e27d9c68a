"""The directory of an environment in which cuwheel sets aside files that it must not delete."""

import itertools
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cuwheel.core.files import remove_tree
from cuwheel.core.formatting import counted, name_list
from cuwheel.core.paths import extended_length_path, lexists, relative_path

KEPT = "cuwheel-kept"


def new_kept_path(prefix: Path) -> Path:
    """Return an unused path like `cuwheel-kept/1` in the environment's directory. Its parent is made."""
    (prefix / KEPT).mkdir(exist_ok=True)
    paths = (prefix / KEPT / str(number) for number in itertools.count(1))
    return next(path for path in paths if not lexists(path))


def kept_warning(files: list[str], kept: Path) -> str:
    count = counted(len(files), "file")
    return f"cuwheel set aside {count} that it did not write, in {kept}: {name_list(files)}."


@contextmanager
def keeping_copies(files: Sequence[Path], prefix: Path) -> Iterator[list[str]]:
    """Copy files below `prefix` that the block overwrites, and yield a warning that names them.

    If the block fails, the originals stay or are put back, so the copies are removed.
    """
    if not files:
        yield []
        return
    kept = new_kept_path(prefix)
    names = [relative_path(file, prefix) if file.is_relative_to(prefix) else file.name for file in files]
    try:
        for file, name in zip(files, names, strict=True):
            (copy := extended_length_path(kept / name)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(extended_length_path(file), copy, follow_symlinks=False)
        yield [kept_warning(names, kept)]
    except Exception:
        remove_tree(extended_length_path(kept))
        with suppress(OSError):
            kept.parent.rmdir()
        raise
