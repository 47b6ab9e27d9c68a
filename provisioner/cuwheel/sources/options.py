"""Where a command may look for a package by its name, and what it may take."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cuwheel.fetch.locations import is_url, redacted

MAX_DOWNLOADS = 3


@dataclass(frozen=True, kw_only=True)
class Policy:
    upgrade: bool = False
    offline: bool = False
    max_downloads: int = MAX_DOWNLOADS
    """For one package."""
    prereleases: bool = False
    other_origins: Collection[str] = ()
    """The installed packages that may be replaced from anywhere."""
    old_cache: bool = True
    """Offline, a dependency that an earlier release cached with no record of its source."""
    older_torch: bool = False
    """Wheels labelled for an earlier torch, if their symbols resolve."""
    no_kernels: bool = False
    """A CUDA extension's wheel that has none."""
    third_party: bool = False
    """Every third-party channel. No flag sets this or the next: a refusal uses them to find what to offer."""
    any_hash: bool = False


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    channels: Sequence[str] = ()
    indexes: Sequence[str] = ()
    find_links: Sequence[str] = ()
    no_index: bool = False
    only_sources: Mapping[str, tuple[Literal["index", "find-links"], str]] = field(default_factory=dict)
    """For a package that a project ties to one index, the kind and the URL of that."""
    refresh: bool = False
    """Ask for each listing again, however fresh the cached one is."""
    policy: Policy = Policy()

    @property
    def flags(self) -> tuple[str, ...]:
        """The flags that give another command the same sources, without their passwords."""
        named = {"--channel": self.channels, "--index": self.indexes, "--find-links": self.find_links}
        named["--allow-other-origin"] = list(self.policy.other_origins)
        words = (word for flag, values in named.items() for value in values for word in (flag, value))
        return (
            *(redacted(word) if is_url(word) else word for word in words),
            *["--no-index"] * self.no_index,
        )

    @property
    def names_a_source(self) -> bool:
        return bool(self.channels or self.indexes or self.find_links or self.only_sources)
