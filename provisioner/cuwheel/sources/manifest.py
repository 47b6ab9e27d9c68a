"""The wheels that a manifest pins."""

from collections.abc import Collection, Sequence
from pathlib import Path

from cuwheel.fetch.locations import join_location, parent_location, parse_location, public_url
from cuwheel.fetch.request import DownloadRequest
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.model import Manifest, ManifestEntry, Unbuilt
from cuwheel.progress import Listener, null_listener
from cuwheel.sources.candidate import Candidate


class ManifestSource:
    def __init__(self, manifest: Manifest, first: Sequence[str | Path] = ()) -> None:
        """`first` are the user's own locations, which are tried before the manifest's."""
        self.title = manifest.given
        place = manifest.location
        self._location = public_url(place) if isinstance(place, str) else str(place.absolute())
        self._base = parent_location(manifest.location)
        self._first = [parse_location(str(each)) for each in first]
        self._listed = [parse_location(each, self._base) for each in manifest.sources]
        self.directories = tuple(each for each in self._first + self._listed if isinstance(each, Path))
        self._entries: dict[str, list[ManifestEntry]] = {}
        for entry in manifest.wheels:
            self._entries.setdefault(entry.wheel.name, []).append(entry)
        self._unbuilt: dict[str, list[Unbuilt]] = {}
        for target in manifest.unbuilt:
            self._unbuilt.setdefault(target.recipe, []).append(target)
            self._entries.setdefault(target.recipe, [])

    @classmethod
    def load(
        cls,
        given: str | Path,
        first: Sequence[str | Path],
        *,
        offline: bool,
        listener: Listener = null_listener,
    ) -> "ManifestSource":
        return cls(load_manifest(given, listener, offline=offline), first)

    @property
    def names(self) -> Collection[str]:
        return self._entries.keys()

    def candidates(self, name: str) -> list[Candidate]:
        entries = self._entries.get(name, [])
        return [
            Candidate(each.wheel, self.download_of(each), each.file, each.recipe, self._location)
            for each in entries
        ]

    def unbuilt(self, name: str) -> list[Unbuilt]:
        return self._unbuilt.get(name, [])

    def download_of(self, entry: ManifestEntry) -> DownloadRequest:
        own = [parse_location(entry.url, self._base)] if entry.url else []
        first = [join_location(each, entry.file) for each in self._first]
        listed = [join_location(each, entry.file) for each in self._listed]
        locations = tuple(dict.fromkeys([*first, *own, *listed]))
        return DownloadRequest(
            entry.wheel.file, entry.sha256, entry.size, locations, entry.index, self.directories
        )
