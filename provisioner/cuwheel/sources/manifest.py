"""The wheels that a manifest pins."""

import os
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from cuwheel.core.errors import InputError
from cuwheel.core.progress import Listener, null_listener
from cuwheel.fetch.locations import (
    Location,
    is_url,
    join_location,
    parent_location,
    parse_location,
    public_url,
)
from cuwheel.fetch.request import DownloadRequest
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.model import Manifest, ManifestEntry, Unbuilt
from cuwheel.projects.reference import Reference
from cuwheel.sources.candidate import Candidate

if TYPE_CHECKING:
    from cuwheel.sources.requirements_file import Requirements


class ManifestSource:
    cuda: str | None = None
    """The CUDA that torch is to be built for."""
    near: Mapping[str, Version | None] = {}
    """The pins that --relax has dropped, of `python` and `torch` among others, each with its version."""

    def __init__(self, manifest: Manifest, first: Sequence[str | Path] = ()) -> None:
        """`first` are the user's own locations, which are tried before the manifest's."""
        self.manifest = manifest
        self.title = manifest.given
        place = manifest.location
        self._location = public_url(place) if isinstance(place, str) else str(place.absolute())
        self._base = parent_location(manifest.location)
        self._first = [parse_location(str(path)) for path in first]
        self._listed = [parse_location(source, self._base) for source in manifest.sources]
        self.directories = tuple(place for place in self._first + self._listed if isinstance(place, Path))
        self._learnt: dict[str, Candidate] = {}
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

    @property
    def inputs(self) -> str:
        """The digest of all that decides which packages an environment gets."""
        return self.manifest.digest(with_locks=True)

    @property
    def is_locked(self) -> bool:
        return bool(self.manifest.locks)

    def requirements(self, markers: Mapping[str, str]) -> "Requirements":
        from cuwheel.sources.requirements_file import Requirements

        given = Requirements(markers)
        for line in self.manifest.requirements:
            given.add_requirement(line)
        for project in self.manifest.projects:
            given.add_pinned(self.located(project))
        return given

    def located(self, project: Reference) -> Reference:
        """The same source with a whole path. A server's manifest has no say over this machine's files."""
        place = project.path or project.git or project.archive
        if not place or (is_url(place) and not place.lower().startswith("file:")):
            return project
        if not isinstance(self._base, Path):
            raise InputError(
                f"{self.title} is on a server, and names {place} on this computer.", "Download it first."
            )
        if project.git:
            return project
        whole = os.path.realpath(parse_location(place, self._base))
        return replace(project, path=whole) if project.path else replace(project, archive=whole)

    def candidates(self, name: str) -> list[Candidate]:
        return [
            self._learnt.get(entry.file) or self._candidate(entry) for entry in self._entries.get(name, [])
        ]

    def learn(self, candidate: Candidate) -> None:
        """From now on offer this copy of a candidate, which has more facts."""
        self._learnt[candidate.path_in_source] = candidate

    def without(self, name: str) -> "ManifestSource":
        rest = copy(self)
        rest._entries = {other: entries for other, entries in self._entries.items() if other != name}
        return rest

    def locked(self, entry: ManifestEntry) -> Candidate:
        """The candidate of a lock's entry. Only the manifest's own wheels are looked for in its sources."""
        for own in self._entries.get(entry.wheel.name, []):
            if own.sha256 == entry.sha256:
                return replace(self._candidate(own), facts=entry.wheel if entry.facts else own.wheel)
        return Candidate(entry.wheel, self._download(entry, ()), entry.file, is_pinned=bool(entry.facts))

    def _candidate(self, entry: ManifestEntry) -> Candidate:
        return Candidate(
            entry.wheel, self.download_of(entry), entry.file, entry.recipe, self._location, is_pinned=True
        )

    def unbuilt(self, name: str) -> list[Unbuilt]:
        return self._unbuilt.get(name, [])

    def download_of(self, entry: ManifestEntry) -> DownloadRequest:
        return self._download(entry, self._listed)

    def _download(self, entry: ManifestEntry, sources: Sequence[Location]) -> DownloadRequest:
        own = [parse_location(entry.url, self._base)] if entry.url else []
        first = [join_location(place, entry.file) for place in self._first]
        listed = [join_location(source, entry.file) for source in sources]
        locations = tuple(dict.fromkeys([*first, *own, *listed]))
        return DownloadRequest(
            entry.wheel.file, entry.sha256, entry.size, locations, entry.index, self.directories
        )
