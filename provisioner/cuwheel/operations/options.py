"""The options that `install`, `download` and `export` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which wheels to take, and from where."""

    manifest: str | Path
    names: Sequence[str] = ()
    sources: Sequence[str | Path] = ()
    dependencies: bool = True
    offline: bool = False
    force: bool = False


@dataclass(frozen=True, kw_only=True)
class InstallOptions:
    """The options of `install` alone."""

    dry_run: bool = False
    reinstall: bool = False
    bytecode: bool = False
    break_system_packages: bool = False
