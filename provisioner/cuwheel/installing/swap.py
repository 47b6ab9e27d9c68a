"""The renames that take old packages out of an environment and bring new ones in."""

import errno
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cuwheel.core.paths import children, extended_length_path, is_real_directory

# A virus scanner on Windows holds each new file for a moment.
_PAUSES = (0.05, 0.2, 0.5, 1) if os.name == "nt" else ()


class Move(NamedTuple):
    source: Path
    target: Path


class Swap(NamedTuple):
    departures: Sequence[Move]
    """From the environment into a work directory. All of them come before the arrivals."""
    arrivals: Sequence[Move]


def merge(source: Path, target: Path) -> None:
    """Move a file or directory. Into a directory that exists, move its contents."""
    if not (is_real_directory(source) and is_real_directory(target)):
        try:
            return rename(source, target)
        except OSError as failure:
            # In a container, a directory from an earlier image layer cannot be renamed, but its files can.
            if failure.errno != errno.EXDEV or not is_real_directory(source):
                raise
        extended_length_path(target).mkdir()
    for child in children(source):
        merge(child, target / child.name)
    return extended_length_path(source).rmdir()


def rename(source: Path, target: Path) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            extended_length_path(source).replace(extended_length_path(target))
            return
        time.sleep(pause)
    extended_length_path(source).replace(extended_length_path(target))
