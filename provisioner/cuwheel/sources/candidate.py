"""What every source of wheels yields, and the protocol that the resolver asks it by."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from cuwheel.fetch.locations import public_url
from cuwheel.fetch.request import DownloadRequest
from cuwheel.manifest.model import Unbuilt
from cuwheel.wheel.facts import WheelFacts

if TYPE_CHECKING:
    from cuwheel.projects.checkout import Checkout
    from cuwheel.projects.reference import Reference
    from cuwheel.sources.channel import Channel
    from cuwheel.sources.channels import ListedWheel
    from cuwheel.wheel.unpack import UnpackedWheel


@dataclass(frozen=True)
class Candidate:
    """One wheel that might be installed. Loading it gives a copy with more fields set and more facts."""

    facts: WheelFacts
    download: DownloadRequest
    path_in_source: str = ""
    recipe: str | None = None
    """The recipe that builds it."""
    manifest: str | None = None
    """The path or URL of the manifest that lists it."""
    file: Path | None = None
    """A copy on this machine whose hash has been checked, unless `unpacked` was linked without reading it."""
    unpacked: "UnpackedWheel | None" = None
    listed: "ListedWheel | None" = None
    """Where a channel lists it."""
    is_pinned: bool = False
    """The user chose this very wheel, or an earlier install recorded that it is no ordinary package."""
    is_installed: bool = False
    """It stands for a distribution that the environment has, whole."""
    project: "Reference | None" = None
    """The source that it is built from on this machine."""
    checkout: "Checkout | None" = None
    """That source, where the wheel is not installed."""
    sdist_channel: "Channel | None" = None
    """Where that source was found by its name."""

    @classmethod
    def of_file(cls, path: Path, facts: WheelFacts) -> "Candidate":
        """A wheel on this machine, whose `facts` have its verified hash."""
        assert facts.sha256 is not None
        return cls(
            facts, DownloadRequest(facts.file, facts.sha256, facts.size, (path,)), file=path, is_pinned=True
        )

    @property
    def name(self) -> str:
        return self.facts.name

    @property
    def sha256(self) -> str:
        """Of a pinned or loaded candidate."""
        assert self.facts.sha256 is not None
        return self.facts.sha256

    @property
    def channel(self) -> "Channel | None":
        return self.listed.channel if self.listed else self.sdist_channel

    @property
    def is_unbuilt(self) -> bool:
        """Whether it stands for a source, whose facts are only what its files let one guess."""
        return self.checkout is not None and self.file is None

    @property
    def is_local(self) -> bool:
        """Whether its source is on this machine."""
        return not any(isinstance(location, str) for location in self.download.locations)

    @property
    def is_unhashed(self) -> bool:
        """Whether it comes from a server that lists no hash, so that the download fixes one."""
        return self.download.sha256 is None and not self.is_local

    @property
    def url(self) -> str | None:
        """Where it can be had again: its first server or existing file, with no password or query."""
        places = [] if self.project else self.download.all_locations()
        return next(
            (public_url(place) for place in places if isinstance(place, str) or place.is_file()), None
        )

    @property
    def is_unpublished(self) -> bool:
        """Whether no source has it. Unless a recipe builds it, a missing local file is a failed download."""
        is_elsewhere = bool(self.recipe or not self.download.locations) and not self.project
        return is_elsewhere and not self.download.may_be_available()


class Source(Protocol):
    """Wheels that are known without a search."""

    @property
    def title(self) -> str:
        """What the user called it."""

    @property
    def names(self) -> Collection[str]:
        """The normalized names of the packages that it offers, or would once they are built."""

    @property
    def directories(self) -> Sequence[Path]:
        """Its places on this machine, which may hold dependencies too."""

    def candidates(self, name: str) -> Sequence[Candidate]:
        """Every variant of that package."""

    def unbuilt(self, name: str) -> Sequence[Unbuilt]:
        """The targets of that package that nobody has built yet."""
