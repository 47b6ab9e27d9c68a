"""The options of the commands that choose wheels, as the API and the command line hand them on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cuwheel.core.files import LinkMode
from cuwheel.sources.options import MAX_DOWNLOADS, Policy, SearchOptions


def search_options(
    *,
    channels: Sequence[str] = (),
    indexes: Sequence[str] = (),
    find_links: Sequence[str | Path] = (),
    no_index: bool = False,
    offline: bool = False,
    refresh: bool = False,
    upgrade: bool = False,
    max_downloads: int = MAX_DOWNLOADS,
    allow_other_origin: Sequence[str] = (),
    allow_older_torch: bool = False,
    allow_no_kernels: bool = False,
) -> SearchOptions:
    """Gather the keywords that every function which finds packages by name takes."""
    policy = Policy(
        upgrade=upgrade,
        offline=offline,
        max_downloads=max_downloads,
        other_origins=tuple(allow_other_origin),
        older_torch=allow_older_torch,
        no_kernels=allow_no_kernels,
    )
    return SearchOptions(
        channels=channels,
        indexes=indexes,
        find_links=list(map(str, find_links)),
        no_index=no_index,
        refresh=refresh or upgrade,
        policy=policy,
    )


@dataclass(frozen=True, kw_only=True)
class Request:
    """Which wheels the user asks for, and from where."""

    arguments: Sequence[str] = ()
    """Requirements and wheels, or a manifest and some of its packages."""
    manifest: str | Path | None = None
    """With this, all the arguments are packages of it."""
    requirement_files: Sequence[Path] = ()
    sources: Sequence[str | Path] = ()
    search: SearchOptions = field(default_factory=SearchOptions)
    dependencies: bool = True
    force: bool = False


@dataclass(frozen=True)
class BuildFlags:
    """What the user asks of every source that is built."""

    env: Mapping[str, str] = field(default_factory=dict)
    debug_info: bool = False

    @property
    def words(self) -> list[str]:
        """The same as arguments of `cuwheel build`."""
        variables = [f"--build-env={name}={value}" for name, value in sorted(self.env.items())]
        return [*variables, *["--debug-info"] * self.debug_info]


@dataclass(frozen=True, kw_only=True)
class InstallOptions:
    machine: Path | None
    """A file whose GPUs and driver stand for this computer's."""
    dry_run: bool
    build: bool
    build_flags: BuildFlags = field(default_factory=BuildFlags)
    reinstall: bool
    bytecode: bool
    break_system_packages: bool
    link_mode: LinkMode | None


@dataclass(frozen=True, kw_only=True)
class SyncOptions:
    python: str | Path | None
    machine: Path | None
    sources: Sequence[str | Path]
    search: SearchOptions
    dry_run: bool
    link_mode: LinkMode | None

    @property
    def offline(self) -> bool:
        return self.search.policy.offline
