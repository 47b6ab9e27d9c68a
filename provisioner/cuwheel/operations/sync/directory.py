"""The directory of an environment. A new environment is made inside it, and moved into place when whole.

One rename, from `_NEW` to `_READY`, decides. The next sync deletes what a kill leaves before it, and
finishes what a kill leaves after it. Of the old environment, only what sync made is deleted.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.core import process
from cuwheel.core.errors import InputError, UnchangeableError
from cuwheel.core.files import remove_tree, sha256_of
from cuwheel.core.locking import LOCK_NAME, lock_directory
from cuwheel.core.paths import children, extended_length_path, is_real_directory, lexists
from cuwheel.core.progress import Listener, Progress
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.operations.sync.leftovers import clear_away

_NEW, _READY, _OLD = ".cuwheel-new", ".cuwheel-ready", ".cuwheel-old"
_SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_OF_A_VENV = ("lib", "lib64", "include", _SCRIPTS.lower())
"""The directories that a new environment replaces whole. Into any other it only adds its files."""
_LITTER = (_NEW, _READY, _OLD, LOCK_NAME, ".DS_Store", "desktop.ini", "Thumbs.db", "lost+found")
_FIX = "Check that you may write there and that the disk has space, or name another Python with --python."


def python_in(directory: Path) -> Path:
    return directory / _SCRIPTS / ("python.exe" if os.name == "nt" else "python")


@contextmanager
def locked_directory(directory: Path, listener: Listener) -> Iterator[None]:
    """Hold its lock, and settle what a killed sync left. If it is made here, a failure removes it again."""
    _require_directory(directory)
    with ExitStack() as held:
        with _errors(directory):
            for missing in reversed([path for path in (directory, *directory.parents) if not path.exists()]):
                missing.mkdir(exist_ok=True)
                held.callback(_remove_if_empty, missing)
            # Who may not write there cannot change anything either, and may find nothing to do.
            with suppress(PermissionError):
                held.enter_context(lock_directory(directory, listener))
                for warning in _settle(directory):
                    listener(Progress("note", warning))
        yield


def interpreter_of(directory: Path, *, is_own: bool, has_other_python: bool) -> Interpreter | None:
    """Return the environment's Python, or None if there is no environment or sync may make it anew.

    That takes certain evidence, since a Python that fails now may work in a minute. Its file must be missing
    from a directory that holds other files, and so is mounted. Or it is missing, and the user names another.
    """
    _require_directory(directory)
    if not directory.exists() or all(path.name in _LITTER for path in directory.iterdir()):
        return None
    missing = _missing_python(directory) if is_own else None
    if missing and (has_other_python or _is_mounted(missing.parent, directory)):
        return None
    try:
        interpreter = read_interpreter(directory)
        if not interpreter.prefix.resolve().is_relative_to(directory):
            raise InputError(f"Its Python keeps its packages in {interpreter.prefix}.")
    except InputError as error:
        if not is_own:
            message = f"{directory} is neither empty nor a working environment. {error.message}"
            raise InputError(message, "Give --env a new or empty directory.") from None
        cause = f"It needs {missing}, which is not there." if missing else error.message
        raise InputError(
            f"The Python of {directory} does not work, so nothing was changed. {cause}",
            "If that is for now, as with a disk that is not mounted, sync again later. If it is for good, "
            f"delete {python_in(directory)}: sync then makes the environment anew, and keeps your files.",
        ) from None
    return interpreter


def _missing_python(directory: Path) -> Path | None:
    """The file that the environment's Python stands for, if the system says that there is no such file."""
    python = Path(os.path.realpath(python_in(directory)))
    try:
        python.stat()
        if os.name == "nt" and (home := re.search(rb"(?m)^home = (.*\S)", _configuration(directory))):
            (python := Path(os.fsdecode(home[1]), python.name)).stat()
    except FileNotFoundError:
        return python
    except OSError:
        pass
    return None


def _is_mounted(place: Path, directory: Path) -> bool:
    return place.is_relative_to(directory) or (place.is_dir() and any(place.iterdir()))


def _configuration(directory: Path) -> bytes:
    path = directory / "pyvenv.cfg"
    return path.read_bytes() if path.is_file() else b""


@dataclass
class NewEnvironment:
    interpreter: Interpreter
    """The new Python, with the `executable` that it will have in the end, for which scripts are written."""
    venv_files: tuple[str, ...]
    """The hashes of the files that `venv` wrote."""
    warnings: list[str]
    """Once it is in place, these name what was kept of the old one."""


@contextmanager
def new_environment(directory: Path, base: Interpreter) -> Iterator[NewEnvironment]:
    """Yield an empty environment, which takes the place of any in `directory` if the block ends well."""
    new, warnings = directory / _NEW, list[str]()
    try:
        argv: list[str | Path] = [base.executable, "-I", "-m", "venv", "--without-pip"]
        argv += [f"--prompt={directory.name}", new]
        process.run(argv, error=UnchangeableError, doing=f"make an environment in {directory}", fix=_FIX)
        with _errors(directory):
            _point_to_parent(new)
            (new / ".gitignore").write_text("*\n")  # As venv does from Python 3.13 on.
            files = [path for path in new.rglob("*") if path.is_file() and not path.is_symlink()]
            hashes = tuple(sorted(map(sha256_of, files)))
        yield NewEnvironment(
            replace(read_interpreter(new), executable=python_in(directory)), hashes, warnings
        )
        with _errors(directory):
            _refuse_if_in_use(directory)
            new.rename(directory / _READY)
    finally:
        with _errors(directory):
            warnings += _settle(directory)


def _require_directory(directory: Path) -> None:
    for path in (directory, *directory.parents):
        if path.is_file():
            raise InputError(f"{path} is not a directory.", "Give --env the environment's directory.")


def _point_to_parent(new: Path) -> None:
    """The activation scripts and pyvenv.cfg hold the environment's path."""
    for path in [new / "pyvenv.cfg", *(new / _SCRIPTS).glob("[Aa]ctivate*")]:
        text = path.read_bytes()
        path.write_bytes(text.replace(f"/{_NEW}".encode(), b"").replace(f"\\{_NEW}".encode(), b""))


def _refuse_if_in_use(directory: Path) -> None:
    from cuwheel.installing.moves import refuse_if_loaded

    refuse_if_loaded(path for name in (_SCRIPTS, "Lib") for path in (directory / name).rglob("*"))


def _settle(directory: Path) -> list[str]:
    """Finish or drop a new environment. Return warnings that name what was kept of an old one."""
    if (directory / _READY).is_dir():
        _move_into_place(directory)
    if lexists(directory / _NEW):
        remove_tree(extended_length_path(directory / _NEW))
    warnings = [warning for old in _old_environments(directory) for warning in clear_away(old, directory)]
    _remove_if_empty(directory / _OLD)
    return warnings


def _old_environments(directory: Path) -> list[Path]:
    return list(filter(is_real_directory, children(directory / _OLD))) if (directory / _OLD).is_dir() else []


def _move_into_place(directory: Path) -> None:
    """Python leaves first and arrives last, so that half an environment never runs."""
    ready, old = directory / _READY, next(iter(_old_environments(directory)), directory / _OLD / "0")
    arriving = sorted(children(ready), key=lambda path: path.name == _SCRIPTS)
    for name in (path.name for path in reversed(arriving) if path.name.lower() in _OF_A_VENV):
        _move_away(directory / name, old / name)
    for path in arriving:
        _merge(path, directory / path.name, old / path.name)
    ready.rmdir()


def _merge(source: Path, target: Path, aside: Path) -> None:
    """Move a file, or the contents of a directory. A file that is in the way goes to `aside`."""
    if is_real_directory(source) and target.is_dir():
        for child in children(source):
            _merge(child, target / child.name, aside / child.name)
        source.rmdir()
    else:
        _move_away(target, aside)
        shutil.move(source, target)


def _move_away(path: Path, aside: Path) -> None:
    if lexists(path):
        aside.parent.mkdir(parents=True, exist_ok=True)
        path.rename(aside)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()


@contextmanager
def _errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        cause = f"{failure.filename or directory}: {failure.strerror or failure}."
        raise UnchangeableError(
            f"The environment {directory} cannot be made or changed.\n{cause}", _FIX
        ) from failure
