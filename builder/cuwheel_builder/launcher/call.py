"""One call of a compiler, as the launcher received it."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .command import Argument, value_of
from .config import PLACEHOLDER, LauncherConfig
from .rewrite import Paths

NESTED = "CUWHEEL_LAUNCHED"
"""The variable that is set while a real tool runs, which may call the launcher again."""

_NO_OBJECT = {"-E", "-EP", "-P", "-S", "-M", "-MM", "-ptx", "-cubin", "-fatbin", "-dryrun", "-fsyntax-only"}
_CHECK_DIRECTORIES = {"CMakeFiles", "meson-private"}
_OUT = ("-o", "-Fo", "-OUT:", "-out:")


@dataclass(frozen=True)
class Call:
    tool: str
    args: list[Argument]
    config: LauncherConfig
    paths: Paths

    @property
    def root(self) -> Path:
        return self.paths.root

    @property
    def sources(self) -> list[str]:
        return [str(arg.value) for arg in self.args if arg.is_source]

    def has(self, *flags: str) -> bool:
        return any(arg.flag in flags for arg in self.args)

    @property
    def stops_before_objects(self) -> bool:
        return self.has(*_NO_OBJECT)

    @property
    def stops_at_objects(self) -> bool:
        return self.has("-c", "-dc")

    @property
    def is_probe(self) -> bool:
        """Whether the call only asks about the compiler. The build system needs the real answer.

        Some name a source that does not exist, as in `nvcc .c -Xcompiler --version`.
        """
        cwd, sources = self.paths.cwd, self.sources
        has_input = any(arg.is_object for arg in self.args) or any((cwd / name).exists() for name in sources)
        is_a_check = any(_CHECK_DIRECTORIES.intersection(path.parts) for path in (cwd, *map(Path, sources)))
        builds_program = self.tool == "cl" and not self.has("-c")
        is_nested = bool(os.environ.get(NESTED))
        return is_nested or not has_input or is_a_check or builds_program or self.stops_before_objects

    @property
    def output(self) -> str | None:
        return value_of(self.args, *_OUT)

    def object_of(self, source: str) -> Path:
        """Where the caller wants the object of a source, relative to its directory or absolute."""
        default = Path(source).stem + (".obj" if os.name == "nt" else ".o")
        given = Path(self.output or default)
        return given / default if (self.paths.cwd / given).is_dir() else given

    def run_in_place(self, arguments: Sequence[str]) -> int:
        """Run the real tool in the caller's directory, past the cache."""
        program = self.root / self.config.tools[self.tool].path
        return subprocess.call([str(program), *arguments], env=self.variables)

    @property
    def variables(self) -> dict[str, str]:
        """For the real tools."""
        path = os.pathsep.join(filter(None, [self.config.first_on_path, os.environ.get("PATH")]))
        return {**os.environ, "PATH": path, NESTED: "1"}


def is_placeholder(file: Path) -> bool:
    return file.is_file() and file.stat().st_size == len(PLACEHOLDER) and file.read_bytes() == PLACEHOLDER
