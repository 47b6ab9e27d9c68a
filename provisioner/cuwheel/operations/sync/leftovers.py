"""Clear away an environment that a new one has replaced: delete what sync made, and keep the rest."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.core.files import sha256_of
from cuwheel.core.paths import children, extended_length_path, is_link, is_real_directory, relative_path
from cuwheel.environment.distributions import Distribution, find_distributions
from cuwheel.environment.kept import kept_warning, new_kept_path
from cuwheel.environment.record import is_unchanged
from cuwheel.operations.sync.record import SYNC_RECORD, SyncRecord, read_sync_record

_INTERPRETER = re.compile(r"(python|\U0001d70bthon)[\d.]*t?")


def users_packages(root: Path, record: SyncRecord) -> list[Distribution]:
    """The packages in the environment at `root` that sync did not install."""
    return [package for package in packages_in(root) if not record.has_installed(package)]


def clear_away(old: Path, directory: Path) -> list[str]:
    """Delete sync's own files in `old`, move what is left to a kept directory, and return warnings on that.

    `old` holds the replaced parts of the environment in `directory`, under the paths that they had there.
    """
    try:
        record = read_sync_record(old)
    except InputError:
        record = SyncRecord()
    theirs = users_packages(old, record)
    named = [f"{package.name}=={package.version}" for package in theirs]
    listed = {entry.path for package in theirs for entry in package.entries or ()}
    for path in list(_made_by_sync(old, record)):
        with suppress(OSError):
            extended_length_path(path).unlink()
    _remove_empty_directories(old)
    if not old.exists():
        return []
    loose = [relative_path(path, old) for path in _files(old) if path not in listed]
    kept = old.rename(new_kept_path(directory))
    warnings = [kept_warning(loose, kept)] if loose else []
    if named:
        warnings.append(f"Install your own packages again: {' '.join(named)}. Their old files are in {kept}.")
    return warnings


def packages_in(root: Path) -> list[Distribution]:
    """The packages of the virtual environment at `root`, whose Python need not work."""
    return find_distributions([*root.glob("lib/*/site-packages"), *root.glob("Lib/site-packages")])


def _made_by_sync(old: Path, record: SyncRecord) -> Iterator[Path]:
    """The files that are still as sync or `venv` wrote them, and bytecode."""
    ours = filter(record.has_installed, packages_in(old))
    entries = {entry.path: entry for package in ours for entry in package.entries or ()}
    for path in _files(old):
        if entry := entries.get(path):
            is_ours = is_unchanged(entry) if entry.digest else path.name == "RECORD"
        elif path.parent.name == "__pycache__":
            is_ours = path.suffix == ".pyc"
        elif path.parent not in (old, old / "bin", old / "Scripts"):
            is_ours = False
        elif is_link(path):
            is_ours = path.name == "lib64" or bool(_INTERPRETER.fullmatch(path.name))
        else:
            is_ours = path == old / SYNC_RECORD or (path.is_file() and sha256_of(path) in record.venv_files)
        if is_ours:
            yield path


def _files(directory: Path) -> Iterator[Path]:
    """Yield every file and link below `directory`, without following links."""
    for path in children(directory):
        yield from _files(path) if is_real_directory(path) else [path]


def _remove_empty_directories(top: Path) -> None:
    for directory in filter(is_real_directory, children(top)):
        _remove_empty_directories(directory)
    with suppress(OSError):
        extended_length_path(top).rmdir()
