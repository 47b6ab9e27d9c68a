"""One call of a compiler, as the launcher received it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from .command import Argument
from .config import PLACEHOLDER, LauncherConfig
from .rewrite import Paths

NESTED = "CUWHEEL_LAUNCHED"
"""The variable that is set while a real tool runs, which may call the launcher again."""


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
    def variables(self) -> dict[str, str]:
        """For the real tools."""
        path = os.pathsep.join(filter(None, [self.config.first_on_path, os.environ.get("PATH")]))
        return {**os.environ, "PATH": path, NESTED: "1"}


def is_placeholder(file: Path) -> bool:
    return file.is_file() and file.stat().st_size == len(PLACEHOLDER) and file.read_bytes() == PLACEHOLDER
