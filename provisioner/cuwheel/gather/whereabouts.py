"""The places where a manifest's wheels may be, in the order in which they are tried."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cuwheel.fetch.fetcher import Wanted
from cuwheel.fetch.sources import Location, child, parent, resolve
from cuwheel.fetch.store import Store
from cuwheel.pins.manifest import Entry, Manifest


class Whereabouts:
    def __init__(self, manifest: Manifest, first: Sequence[str | Path] = ()) -> None:
        """`first` are the user's own sources, which come before the manifest's."""
        self._base = parent(manifest.location)
        self._first = [resolve(str(source)) for source in first]
        self._listed = [resolve(source, self._base) for source in manifest.sources]

    @property
    def folders(self) -> list[Path]:
        return [source for source in self._first + self._listed if isinstance(source, Path)]

    def has_source(self, entry: Entry) -> bool:
        """For a wheel that a recipe builds, a folder on this machine counts only if it has the file."""
        places = self.wanted(entry).locations
        counted = (place for place in places if not (entry.recipe and _is_absent(place)))
        return bool(any(counted) or entry.index or Store.pinned().files(entry.sha256))

    def locations(self, entry: Entry) -> list[Location]:
        own = [resolve(entry.url, self._base)] if entry.url else []
        first, listed = ([child(each, entry.file) for each in part] for part in (self._first, self._listed))
        return list(dict.fromkeys([*first, *own, *listed]))

    def wanted(self, entry: Entry) -> Wanted:
        locations = self.locations(entry)
        if not any(isinstance(location, Path) and location.is_file() for location in locations):
            locations[:0] = [copy for folder in self.folders for copy in _saved_copies(entry, folder)]
        return Wanted(entry.wheel.file, entry.sha256, entry.size, tuple(locations), entry.index)


def _is_absent(place: Location) -> bool:
    return isinstance(place, Path) and not place.exists()


def _saved_copies(entry: Entry, folder: Path) -> Iterator[Path]:
    """A browser saves a wheel without its variant's folder, and may spell `+` as `%2B` or add ` (1)`."""
    from cuwheel.wheel.metadata import true_name

    for path in sorted(folder.glob(f"{entry.wheel.file.partition('-')[0]}-*.whl")):
        # Variants in other folders may have the same name, and are no fault of this folder.
        if true_name(path.name, entry.wheel) == entry.wheel.file and entry.size in (
            None,
            path.stat().st_size,
        ):
            yield path
