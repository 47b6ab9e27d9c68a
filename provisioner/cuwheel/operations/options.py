"""The options that the commands share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cuwheel.core.files import LinkMode
from cuwheel.resolve.policy import Policy
from cuwheel.sources.options import SourceOptions


@dataclass(frozen=True, kw_only=True)
class SearchOptions(SourceOptions):
    """Where to look for a package by its name, and what to take."""

    refresh: bool = False
    policy: Policy = field(default_factory=Policy)


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which wheels to take, and from where."""

    manifest: str | Path | None = None
    names: Sequence[str] = ()
    """Some of the manifest's packages."""
    requirements: Sequence[str] = ()
    """Also wheels, by path or URL."""
    arguments: Sequence[str] = ()
    """A command's, which are either a manifest and names, or requirements."""
    requirement_files: Sequence[Path] = ()
    sources: Sequence[str | Path] = ()
    search: SearchOptions = field(default_factory=SearchOptions)
    dependencies: bool = True
    offline: bool = False
    force: bool = False


@dataclass(frozen=True, kw_only=True)
class SyncOptions:
    python: str | Path | None = None
    machine: Path | None = None
    """A file whose GPUs and driver stand for this computer's."""
    sources: Sequence[str | Path] = ()
    search: SearchOptions = field(default_factory=SearchOptions)
    offline: bool = False
    dry_run: bool = False
    warm: bool = False
    link_mode: LinkMode | None = None

    @property
    def upgrade(self) -> bool:
        return self.search.policy.upgrade


@dataclass(frozen=True, kw_only=True)
class InstallOptions:
    """The options of `install` alone."""

    dry_run: bool = False
    reinstall: bool = False
    bytecode: bool = False
    break_system_packages: bool = False
    link_mode: LinkMode | None = None
    machine: Path | None = None
    """A file whose GPUs and driver stand for this computer's."""
