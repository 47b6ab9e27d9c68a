"""What the user allows a search to take."""

from collections.abc import Collection
from dataclasses import dataclass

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
    offer_build: bool = False
    """A refusal may point to --build."""
    third_party: bool = False
    """Every third-party channel. No flag sets this or the next: a refusal uses them to find what to offer."""
    any_hash: bool = False
