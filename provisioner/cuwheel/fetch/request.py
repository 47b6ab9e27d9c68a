"""A file to fetch, and the places where it may be."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cuwheel.fetch.locations import Location
from cuwheel.fetch.store import Store
from cuwheel.fetch.unhashed import last_download
from cuwheel.wheel.facts import facts_from_name


@dataclass(frozen=True)
class DownloadRequest:
    name: str
    sha256: str | None
    """None if nobody lists it. There is then one location, and what that serves is taken."""
    size: int | None
    locations: tuple[Location, ...]
    """In the order in which they are tried."""
    on_index: bool = False
    """The package index is the last source."""
    directories: tuple[Path, ...] = ()
    """Where a browser may have saved the wheel under another name."""
    on_index_at: Location | None = field(default=None, compare=False)
    """Where the package index has it, if that is known."""

    @property
    def stores(self) -> list[Store]:
        """Those that may have it. It is downloaded into the first."""
        return [Store.pinned(), Store.dependencies()]

    @property
    def server(self) -> str | None:
        """The first URL to try."""
        return next((place for place in (*self.locations, self.on_index_at) if isinstance(place, str)), None)

    def all_locations(self) -> list[Location]:
        """List `locations`, after any renamed copies if none of them is a file on this machine."""
        if any(isinstance(location, Path) and location.is_file() for location in self.locations):
            return list(self.locations)
        return [
            *(copy for directory in self.directories for copy in self._renamed_copies(directory)),
            *self.locations,
        ]

    def may_be_available(self) -> bool:
        """Whether the cache or a local directory has it, or there is a server to ask."""
        possible = (not isinstance(location, Path) or location.exists() for location in self.all_locations())
        return self.on_index or any(possible) or self.is_available_offline()

    def local_copy(self) -> Path | None:
        """The file in a directory or in the cache, which has not been hashed."""
        here = (
            path for path in (*self.locations, self.on_index_at) if isinstance(path, Path) and path.exists()
        )
        stored = (file for store in self.stores if self.sha256 for file in store.files(self.sha256))
        return next(here, None) or next(stored, None)

    def is_available_offline(self) -> bool:
        if self.local_copy():
            return True
        return not self.sha256 and any(
            isinstance(location, str) and last_download(location) for location in self.locations
        )

    def _renamed_copies(self, directory: Path) -> Iterator[Path]:
        """Find the wheel under another name.

        A browser saves a wheel without its variant's directory, and may write `%2B` or add ` (1)`.
        """
        from cuwheel.wheel.metadata import original_name

        for path in sorted(directory.glob(f"{self.name.partition('-')[0]}-*.whl")):
            is_named_so = original_name(path.name, facts_from_name(self.name)) == self.name
            # Another variant may have the same name, which is no fault of this directory.
            if is_named_so and self.size in (None, path.stat().st_size):
                yield path
