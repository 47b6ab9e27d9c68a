"""Have the builder make what nobody has published. It is a subprocess, as it may not be installed."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from cuwheel.core.cache import cache_dir, cache_errors, lease
from cuwheel.core.errors import BuildError
from cuwheel.core.process import child_process
from cuwheel.operations.options import BuildFlags

_STDERR = 2


@contextmanager
def built_wheels(python: Path) -> Iterator[Path]:
    """Hold the directory of the cache in which this environment's wheels are built."""
    directory = cache_dir() / "build" / "wheels" / hashlib.sha256(bytes(python)).hexdigest()[:12]
    with lease("build"):
        with cache_errors():
            directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_suffix(".lock")):
            (directory / ".complete").touch()
            yield directory


def build_for(
    requirements: Sequence[str], python: Path, machine: Path | None, out: Path, flags: BuildFlags
) -> None:
    """The builder prints its own progress and errors, all on standard error."""
    command: list[str | Path] = [sys.executable, "-m", "cuwheel", "build", "--for", python, "--out", out]
    command += ["--machine", machine] if machine else []
    # It starts in `out`, so that a directory of the user's cannot stand for a package's name or for cuwheel.
    with child_process([*command, *flags.words, *requirements], stdout=_STDERR, cwd=out) as child:
        if child.wait():
            raise BuildError(f"Could not build {', '.join(requirements)}.", "The cause is above.")
