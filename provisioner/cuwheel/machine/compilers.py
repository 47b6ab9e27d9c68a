"""Find the compilers that a package would use as it runs, in the places where torch and Triton look."""

import os
import re
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cuwheel.core import process
from cuwheel.core.errors import InputError
from cuwheel.environment.interpreter import Interpreter

_TIMEOUT = 10


@dataclass(frozen=True)
class Compilers:
    """Nothing is looked for until it is asked for."""

    interpreter: Interpreter

    @cached_property
    def c(self) -> str | None:
        return self._host_compiler("CC", "gcc", "clang")

    @cached_property
    def cxx(self) -> str | None:
        return self._host_compiler("CXX", "c++")

    @cached_property
    def ninja(self) -> str | None:
        return self._which("ninja")

    @cached_property
    def nvcc(self) -> str | None:
        if home := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
            return shutil.which("nvcc", path=Path(home, "bin"))
        return self._which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")

    @cached_property
    def cuda(self) -> str | None:
        """The version of `nvcc`, like `12.8`."""
        return _version(self.nvcc, r"release (\d+\.\d+)")

    @cached_property
    def gcc(self) -> int | None:
        """The major version of nvcc's host compiler, if that is gcc."""
        major = _version(self.c, r"(?s)\) (\d+)\.\d.*Free Software Foundation")
        return int(major) if major else None

    @property
    def has_python_headers(self) -> bool:
        """`cuwheel run` lends them to a Python that has none."""
        return self.interpreter.has_headers or _is_lent()

    def _host_compiler(self, variable: str, *usual: str) -> str | None:
        if os.name == "nt":  # torch and Triton activate Visual Studio themselves.
            studios = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio/Installer")
            return self._which("cl") or shutil.which("vswhere", path=studios)
        with suppress(ValueError):
            usual = (
                tuple(word for word in shlex.split(os.environ.get(variable, "")) if word[:1] != "-")[-1:]
                or usual
            )
        return next(filter(None, map(self._which, usual)), None)

    def _which(self, name: str) -> str | None:
        """Search as if the environment were activated."""
        own = self.interpreter.paths["scripts"]
        return shutil.which(name, path=os.pathsep.join([str(own), *os.get_exec_path()]))


def _is_lent() -> bool:
    """Whether this process has the variables of `cuwheel run`."""
    return "CUWHEEL_GENCODE" in os.environ


def _version(program: str | None, pattern: str) -> str | None:
    with suppress(InputError):
        answer = program and process.run([program, "--version"], error=InputError, doing="", timeout=_TIMEOUT)
        if match := re.search(pattern, answer or ""):
            return match[1]
    return None
