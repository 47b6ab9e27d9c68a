"""The options of the commands that choose wheels, as the API and the command line hand them on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from cuwheel.core.errors import InputError
from cuwheel.core.files import LinkMode
from cuwheel.projects.flags import EXECUTORS, BuildFlags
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
class Lines:
    """The flags that pip and uv have beside their requirements."""

    editables: Sequence[str] = ()
    constraint_files: Sequence[Path] = ()
    extras: Sequence[str] = ()
    groups: Sequence[str] = ()
    prereleases: bool = False
    only_binary: Sequence[str] = ()
    no_binary: Sequence[str] = ()


@dataclass(frozen=True)
class BuildRequest:
    """Whether a name with CUDA code and no fitting wheel is built, and how sources are."""

    by_name: bool = False
    flags: BuildFlags = field(default_factory=BuildFlags)


def lines_among(keywords: dict[str, Any]) -> Lines:
    """Take the fields of Lines out of a function's keywords."""
    given = {key.name: keywords.pop(key.name) for key in fields(Lines) if key.name in keywords}
    texts = {key: tuple(map(str, value)) for key, value in given.items() if key != "prereleases"}
    files = tuple(map(Path, texts.get("constraint_files", ())))
    given.update(texts, constraint_files=files)
    return Lines(**given)


def builds_among(keywords: dict[str, Any]) -> BuildRequest:
    """Take the options of builds out of a function's keywords."""
    env, debug_info = keywords.pop("build_env", None) or {}, keywords.pop("debug_info", False)
    if (executor := keywords.pop("executor", "local")) not in EXECUTORS:
        raise InputError(f"There is no executor {executor!r}.", f"Choose {' or '.join(EXECUTORS)}.")
    no_kernels, network = keywords.get("allow_no_kernels", False), keywords.pop("allow_network", False)
    flags = BuildFlags(env, debug_info, no_kernels, executor, network)
    return BuildRequest(keywords.pop("build", False), flags)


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
    lines: Lines = field(default_factory=Lines)
    builds: BuildRequest = field(default_factory=BuildRequest)


@dataclass(frozen=True, kw_only=True)
class InstallOptions:
    machine: Path | None
    """A file whose GPUs and driver stand for this computer's."""
    dry_run: bool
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
    lines: Lines = field(default_factory=Lines)
    builds: BuildRequest = field(default_factory=BuildRequest)
    relax: bool = False

    @property
    def offline(self) -> bool:
        return self.search.policy.offline
