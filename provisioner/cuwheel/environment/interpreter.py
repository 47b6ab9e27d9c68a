"""Ask a Python interpreter what it is and where it keeps packages."""

import ast
import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cuwheel.core import process
from cuwheel.core.errors import InputError

_TIMEOUT = 60
_FIX = "Give --python an environment's directory, or the python or python.exe in it."
_INSIDE_A_DIRECTORY = (
    "bin/python",
    "bin/python3",
    "Scripts/python.exe",
    "python.exe",
    "python_embeded/python.exe",
)
# `-c` puts the current directory first on the path, where it could shadow the standard library.
_RUN_STDIN = "import sys; sys.path[:] = filter(None, sys.path); exec(sys.stdin.read())"


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    executable: Path
    python: str
    """`3.12`, or `3.13t` if free-threaded."""
    platform: str
    glibc: str | None
    musl: bool
    libstdcxx: Path | None
    prefix: Path
    is_venv: bool
    sys_path: tuple[Path, ...]
    paths: Mapping[str, Path]
    """sysconfig's: `purelib`, `platlib`, `scripts`, `data`, `include`, `stdlib` and more."""
    markers: Mapping[str, str]
    """The environment of PEP 508."""

    @property
    def has_headers(self) -> bool:
        """Debian's Python lacks them without python3-dev, and so does Windows's embeddable one."""
        return os.path.isfile(self.paths["include"] / "Python.h")  # noqa: PTH113 (never raises)

    @property
    def glibcxx(self) -> str | None:
        return glibcxx_of(self.libstdcxx) if self.libstdcxx else None


def glibcxx_of(libstdcxx: Path) -> str | None:
    """The newest GLIBCXX version that a copy of libstdc++ has."""
    try:
        levels = re.findall(rb"GLIBCXX_3\.4\.(\d{1,3})\0", libstdcxx.read_bytes())
    except OSError:
        return None
    return f"3.4.{max(map(int, levels))}" if levels else None


def read_interpreter(
    python: str | Path | None = None, *, meanwhile: Callable[[], None] | None = None
) -> Interpreter:
    """Ask an interpreter to describe itself.

    `python` is an executable, a name on PATH or an environment's directory. By default it is our own.
    """
    executable = _executable(python)
    output = process.run(
        [executable, "-c", _RUN_STDIN],
        stdin=Path(__file__).with_name("interpreter_probe.py").read_text("utf-8"),
        error=InputError,
        doing=f"ask {executable} which Python it is",
        fix=_FIX,
        timeout=_TIMEOUT,
        meanwhile=meanwhile,
    )
    try:
        return _from_answer(ast.literal_eval(output.rpartition("\ncuwheel ")[2].splitlines()[0]))
    except (SyntaxError, ValueError, LookupError, TypeError):
        raise InputError(f"{executable} did not answer as Python does.", _FIX) from None


def package_directories(interpreter: Interpreter) -> tuple[Path, ...]:
    """An interpreter's sys.path without the standard library, for a Python of its version to import from."""
    standard = {interpreter.paths[name] for name in ("stdlib", "platstdlib")}
    return tuple(
        path
        for path in interpreter.sys_path
        if path.is_dir() and path not in standard and path.name not in ("lib-dynload", "DLLs")
    )


def _executable(python: str | Path | None) -> Path:
    if python is None:
        return Path(sys.executable)
    given = Path(python).expanduser()
    places = [given / inside for inside in _INSIDE_A_DIRECTORY] if given.is_dir() else [given]
    found = next(filter(Path.is_file, places), None) or shutil.which(given)
    if not found:
        raise InputError(f"There is no Python at {python}.", _FIX)
    # Following links would lead out of a virtual environment.
    return Path(found).absolute()


def _from_answer(answer: dict[str, Any]) -> Interpreter:
    platform = re.sub(r"^macosx-[\d.]+", "macosx", answer["platform"])
    return Interpreter(
        executable=Path(answer["executable"]),
        python=answer["markers"]["python_version"] + ("t" if answer["free_threaded"] else ""),
        platform=platform.replace("-", "_"),
        glibc=".".join(answer["glibc"].split(".")[:2]) if "glibc" in answer else None,
        musl=answer.get("musl", False),
        libstdcxx=Path(answer["libstdcxx"]) if answer.get("libstdcxx") else None,
        prefix=Path(answer["prefix"]),
        is_venv=answer["is_venv"],
        sys_path=tuple(Path(os.path.normpath(entry)) for entry in answer["sys_path"]),
        paths={name: Path(path) for name, path in answer["paths"].items()},
        markers=answer["markers"],
    )
