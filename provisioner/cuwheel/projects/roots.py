"""Find a place for a build directory, and clear away those of builds that have ended."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cuwheel.core.files import remove_tree

KEEP = ".keep"

_OWNER = ".cache"
"""Names the cache of the build, since all the caches of a drive share its short places."""
_SHORT_NAMES = [f"{number:06x}" for number in range(16)]


def usual_short_root(work: Path) -> Path:
    return _short(work, _SHORT_NAMES[0])


@contextmanager
def claim_root(work: Path, *, windows: bool) -> Iterator[Path]:
    """Yield a new directory, which no other build touches until the block ends.

    On Windows it is the first free one of C:\\cw-000000, C:\\cw-000001 and so on. Paths there end at 260
    characters, of which CUTLASS alone takes 150, and the path is in the objects, so it has to repeat.
    """
    _sweep(work, windows)
    for name in _SHORT_NAMES if windows else ():
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(work / f"{name}.lock", timeout=0))
                _short(work, name).mkdir(mode=0o700)
            except (Timeout, OSError):
                continue
            (_short(work, name) / _OWNER).write_bytes(os.fsencode(work))
            yield _short(work, name)
            return
    name = os.urandom(3).hex()
    with FileLock(work / f"{name}.lock"):
        (work / name).mkdir()
        yield work / name


@contextmanager
def scratch_root(work: Path) -> Iterator[Path]:
    """One that is removed when the block ends, or after a kill by the next build."""
    with claim_root(work, windows=False) as root:
        try:
            yield root
        finally:
            with suppress(OSError):
                remove_tree(root)


def _short(work: Path, name: str) -> Path:
    return Path(work.anchor) / f"cw-{name}"


def _is_ours(work: Path, name: str) -> bool:
    """A short place with a random name is known by its lock alone."""
    with suppress(OSError):
        return name not in _SHORT_NAMES or (_short(work, name) / _OWNER).read_bytes() == os.fsencode(work)
    return False


def _sweep(work: Path, windows: bool) -> None:
    locked = (lock.stem for lock in work.glob("*.lock") if re.fullmatch(r"[0-9a-f]{6}", lock.stem))
    for name in {*locked, *(each for each in _SHORT_NAMES if windows and _is_ours(work, each))}:
        places = [work / name, *([_short(work, name)] if windows and _is_ours(work, name) else [])]
        if not any((each / KEEP).exists() for each in places):
            with suppress(Timeout, OSError):
                with FileLock(work / f"{name}.lock", timeout=0):
                    for each in places:
                        remove_tree(each)
                (work / f"{name}.lock").unlink()
