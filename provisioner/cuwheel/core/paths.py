"""Path operations that hold on Windows too, past 260 characters and with junctions."""

import os
import stat
from pathlib import Path

_JUNCTION = 0xA0000003


def extended_length_path(path: Path) -> Path:
    """The same absolute path, in the form that Windows does not limit to 260 characters."""
    if os.name != "nt" or (text := str(path)).startswith("\\\\?\\"):
        return path
    return Path("\\\\?\\UNC" + text[1:] if text.startswith("\\\\") else "\\\\?\\" + text)


def lexists(path: Path) -> bool:
    """Whether the path exists, if only as a broken link."""
    return os.path.lexists(extended_length_path(path))


def is_link(path: Path) -> bool:
    """Whether it is a symbolic link, or a junction on Windows."""
    try:
        status = extended_length_path(path).lstat()
    except OSError:
        return False
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def is_real_directory(path: Path) -> bool:
    """Whether it is a directory, and not a link to one."""
    return extended_length_path(path).is_dir() and not is_link(path)


def children(directory: Path) -> list[Path]:
    return sorted(directory / child.name for child in extended_length_path(directory).iterdir())


def relative_path(path: Path, base: Path) -> str:
    """Write `path` relative to `base`, with `/`. A path on another drive stays absolute."""
    text, prefix = str(path), f"{base}{os.sep}"
    if text.startswith(prefix):
        text = text[len(prefix) :]
    elif path.drive.lower() == base.drive.lower():
        text = os.path.relpath(text, base)
    return text.replace(os.sep, "/")


def join_path(base: Path, path: str) -> Path:
    """The reverse of `relative`."""
    return Path(os.path.normpath(f"{base}/{path}" if not os.path.isabs(path) else path))  # noqa: PTH117


def is_file(path: str | Path) -> bool:
    """Unlike Path.is_file, this is false for a name that the system refuses, such as one that is too long."""
    return os.path.isfile(path)  # noqa: PTH113
