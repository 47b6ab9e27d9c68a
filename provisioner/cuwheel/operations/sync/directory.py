"""The directory of an environment. A new environment is made inside it, and moved into place when whole.

One rename, from `_NEW` to `_READY`, decides. The next sync deletes what a kill leaves before it, and
finishes what a kill leaves after it.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from cuwheel import process
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.errors import InputError, UnchangeableError
from cuwheel.files import remove_tree
from cuwheel.locking import LOCK_NAME, lock_directory
from cuwheel.paths import children, extended_length_path, lexists
from cuwheel.progress import Listener

_NEW, _READY, _OLD = ".cuwheel-new", ".cuwheel-ready", ".cuwheel-old"
_SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_OF_A_VENV = ("lib", "lib64", "include", _SCRIPTS.lower())
"""The directories that a new environment replaces. Any other may hold the user's files too."""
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
            for missing in reversed([each for each in (directory, *directory.parents) if not each.exists()]):
                missing.mkdir(exist_ok=True)
                held.callback(_remove_if_empty, missing)
            # Who may not write there cannot change anything either, and may find nothing to do.
            with suppress(PermissionError):
                held.enter_context(lock_directory(directory, listener))
                _settle(directory)
        yield


def interpreter_of(directory: Path, *, is_own: bool) -> Interpreter | None:
    """None where an environment has to be made: there is none, or its Python is gone."""
    _require_directory(directory)
    if not directory.exists() or all(each.name in _LITTER for each in directory.iterdir()):
        return None
    try:
        return read_interpreter(directory)
    except InputError as error:
        if is_own:
            return None
        message = f"{directory} is neither empty nor a working environment. {error.message}"
        raise InputError(message, "Give --env a new or empty directory.") from None


@contextmanager
def new_environment(directory: Path, base: Interpreter) -> Iterator[Interpreter]:
    """Yield an empty environment, which takes the place of any in `directory` if the block ends well.

    Its `executable` is the one that it will have then, so that scripts are written for that.
    """
    new = directory / _NEW
    try:
        argv: list[str | Path] = [base.executable, "-I", "-m", "venv", "--without-pip"]
        argv += [f"--prompt={directory.name}", new]
        process.run(argv, error=UnchangeableError, doing=f"make an environment in {directory}", fix=_FIX)
        with _errors(directory):
            _point_to_parent(new)
        yield replace(read_interpreter(new), executable=python_in(directory))
        with _errors(directory):
            _refuse_if_in_use(directory)
            new.rename(directory / _READY)
    finally:
        with _errors(directory):
            _settle(directory)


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
    from cuwheel.install.moves import refuse_if_loaded

    refuse_if_loaded(path for name in (_SCRIPTS, "Lib") for path in (directory / name).rglob("*"))


def _settle(directory: Path) -> None:
    if (directory / _READY).is_dir():
        _move_into_place(directory)
    for name in (_NEW, _OLD):
        if lexists(directory / name):
            remove_tree(extended_length_path(directory / name))


def _move_into_place(directory: Path) -> None:
    """Python leaves first and arrives last, so that half an environment never runs."""
    ready, old = directory / _READY, directory / _OLD / os.urandom(3).hex()
    arriving = sorted(children(ready), key=lambda path: path.name == _SCRIPTS)
    for name in (each.name for each in reversed(arriving) if each.name.lower() in _OF_A_VENV):
        if lexists(directory / name):
            old.mkdir(parents=True, exist_ok=True)
            (directory / name).rename(old / name)
    for path in arriving:
        if (directory / path.name).is_dir():
            shutil.copytree(path, directory / path.name, symlinks=True, dirs_exist_ok=True)
            remove_tree(path)
        else:
            path.replace(directory / path.name)
    ready.rmdir()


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
