"""Find and fetch Pythons with uv."""

import json
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from cuwheel.core import process
from cuwheel.core.errors import TransferError
from cuwheel.core.progress import Progress
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.store import Store
from cuwheel.machine.read import bare_machine
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.planner import plan
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.sources.options import SearchOptions

_FILE = "uv.exe" if os.name == "nt" else "uv"
_OLDEST = "0.8"
"""The first with `python install --no-bin`."""
_FIND = ("python", "find", "--no-config", "--no-project", "--system", "--no-python-downloads")


def installed_pythons() -> list[tuple[str, Path]]:
    """The version and path of each CPython that uv knows, if there is a uv."""
    if not (uv := next(_installed_uvs(), None)):
        return []
    argv = [uv, "python", "list", "--no-config", "--only-installed", "--output-format=json"]
    with suppress(TransferError, ValueError, LookupError, TypeError):
        listed = json.loads(process.run(argv, error=TransferError, doing="list the Pythons", timeout=60))
        return [
            (python["version"], Path(python["path"]))
            for python in listed
            if python["implementation"] == "cpython"
        ]
    return []


def fetch_python(minor: str, specifier: str, connection: Connection) -> Interpreter:
    """uv checks its hash, and keeps it in its own directory. Nothing is put on PATH."""
    request = "cpython" + ",".join(filter(None, [f"=={minor}.*", specifier]))
    fix = f"Check the connection and uv's settings, or install Python {minor} and name it with --python."

    def uv_says(*words: str | Path) -> str:
        try:
            return process.run(
                [*words, request], error=TransferError, doing=f"get Python {minor}", fix=fix
            ).strip()
        except TransferError as error:
            raise error.about("python") from None

    connection.listener(Progress("python", f"Python {minor}"))
    with _any_uv(connection) as uv:
        with suppress(TransferError):
            return read_interpreter(uv_says(uv, *_FIND))
        connection.listener(Progress("note", f"No Python {minor} is installed, so uv fetches one."))
        uv_says(uv, "python", "install", "--no-bin", "--no-registry")
        return read_interpreter(uv_says(uv, *_FIND))


def _installed_uvs() -> Iterator[str]:
    yield from filter(None, [shutil.which("uv")])
    with suppress(ImportError, FileNotFoundError):
        from uv import find_uv_bin

        yield find_uv_bin()


def _is_too_old(uv: str) -> bool:
    with suppress(TransferError, IndexError, InvalidVersion):
        answer = process.run([uv, "--version"], error=TransferError, doing="ask uv its version", timeout=60)
        return Version(answer.split()[1]) < Version(_OLDEST)
    return False


@contextmanager
def _any_uv(connection: Connection) -> Iterator[str | Path]:
    """The user's if it is new enough, or else the package index's, which stays in the cache."""
    if uv := next((uv for uv in _installed_uvs() if not _is_too_old(uv)), None):
        yield uv
        return
    state = State(bare_machine(read_interpreter()))
    with (
        Session(connection.listener, connection.settings, SearchOptions(), ()) as session,
        WheelLoader(session) as loader,
    ):
        wheels = plan(Goal(dependencies=False).requiring(f"uv>={_OLDEST}"), state, session, loader).wheels
    if not (wheels and (file := wheels[0].candidate.file)):
        raise TransferError(
            f"The package index has no uv {_OLDEST} or later for this machine.",
            "Install or update uv, or name a Python with --python.",
        )
    with Store.pinned().scratch() as directory:
        with zipfile.ZipFile(file) as wheel:
            member = next(name for name in wheel.namelist() if name.endswith(f".data/scripts/{_FILE}"))
            (directory / _FILE).write_bytes(wheel.read(member))
        (directory / _FILE).chmod(0o755)
        yield directory / _FILE
