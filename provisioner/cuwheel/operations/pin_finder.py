"""Find and inspect the wheels that `cuwheel pin` is pointed at."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.core.paths import relative_path
from cuwheel.core.progress import Listener, Progress
from cuwheel.documents.validators import RELATIVE_PATH
from cuwheel.fetch.documents import read_document
from cuwheel.fetch.fetcher import Fetcher
from cuwheel.fetch.locations import (
    Location,
    hash_in,
    is_url,
    join_location,
    name_of,
    parse_location,
    redacted,
)
from cuwheel.fetch.request import DownloadRequest
from cuwheel.machine.model import Machine
from cuwheel.manifest.model import Manifest, ManifestEntry
from cuwheel.manifest.sums import SUMS_NAME, is_wheel_to_pin, parse_sums
from cuwheel.operations.arguments import is_path
from cuwheel.operations.download import downloaded_plan
from cuwheel.operations.options import Request
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.channel import PACKAGE_INDEX
from cuwheel.sources.manifest import ManifestSource
from cuwheel.sources.options import SearchOptions
from cuwheel.wheel.read import read_wheel


class FoundWheels(NamedTuple):
    entries: Sequence[ManifestEntry]
    source: str | None = None
    """What the manifest must list among its sources for them."""


class NameSearch(NamedTuple):
    """How requirements are looked up."""

    machines: Callable[[], Sequence[Machine]]
    search: SearchOptions


@dataclass(frozen=True)
class WheelFinder:
    manifest: Manifest
    """As it was before, at a path on this machine."""
    fetcher: Fetcher
    listener: Listener
    lookup: NameSearch

    def find(self, given: str) -> FoundWheels:
        if not (is_url(given) or is_path(given) or os.path.exists(given) or given.lower().endswith(".whl")):  # noqa: PTH110
            return FoundWheels([self._by_name(given, machine) for machine in self.lookup.machines()])
        place = parse_location(given)
        if isinstance(place, Path):
            return self._on_this_machine(place)
        if name_of(place).lower().endswith(".whl"):
            return FoundWheels([self._at_url(place, given)])
        source = re.sub(rf"/({re.escape(SUMS_NAME)})?$", "", given)
        return FoundWheels(self._in_dataset(parse_location(source)), source)

    def _by_name(self, requirement: str, machine: Machine) -> ManifestEntry:
        """A machine without torch sets no limit, since `sync` chooses the torch that the pins need."""
        machine = machine if machine.has_torch else replace(machine, torch=None)
        request = Request(arguments=[requirement], search=self.lookup.search, dependencies=False)
        with downloaded_plan(request, machine, self.listener, may_take_torch=True) as plan:
            if not plan.changes:
                raise InputError(
                    f"{requirement} asks for no wheel on {machine.platform}.", "Check its marker."
                )
        for warning in plan.warnings:
            self.listener(Progress("note", warning))
        return self._listed_entry(plan.changes[0].candidate)

    def _listed_entry(self, wheel: Candidate) -> ManifestEntry:
        entry = replace(ManifestEntry.of(wheel.facts), file=wheel.path_in_source)
        if wheel.channel and wheel.channel.name == PACKAGE_INDEX:
            return replace(entry, index=True)
        if wheel.is_unhashed:
            self.listener(
                Progress("note", f"No hash is listed for {wheel.facts.file}. This download fixed it.")
            )
        (place,) = wheel.download.locations
        return replace(
            entry, url=self._from_manifest(place.resolve()) if isinstance(place, Path) else wheel.url
        )

    def _at_url(self, url: str, given: str) -> ManifestEntry:
        path = self.fetcher.fetch(DownloadRequest(name_of(url), hash_in(given), None, (url,)))
        return replace(ManifestEntry.of(read_wheel(path, file=name_of(url))), url=given.partition("#")[0])

    def _in_dataset(self, source: Location) -> list[ManifestEntry]:
        sums = {file: sha256 for file, sha256 in self._sums(source).items() if is_wheel_to_pin(file)}
        if not sums:
            raise InputError(
                f"{redacted(source)} has no {SUMS_NAME} that lists a wheel.",
                "Give the URL of each wheel, or download them and pin the directory.",
            )
        known = {entry.file: entry for entry in self.manifest.wheels if entry.facts}
        entries = {file: known[file] for file in sums if file in known and known[file].sha256 == sums[file]}
        files = {
            DownloadRequest(PurePosixPath(file).name, sha256, None, (join_location(source, file),)): file
            for file, sha256 in sums.items()
            if file not in entries
        }
        for wanted, path in self.fetcher.fetch_all(list(files)):
            entries[files[wanted]] = _entry(path, files[wanted], wanted.sha256, redacted(wanted.locations[0]))
        return [entries[file] for file in sums]

    def _on_this_machine(self, place: Path) -> FoundWheels:
        if not place.exists():
            raise InputError(
                f"There is no file or directory {place}.",
                "Give a wheel, a directory, a URL, hf://datasets/OWNER/NAME or a requirement.",
            )
        place = place.resolve() if place.is_dir() else place.parent.resolve() / place.name
        listed = (directory.resolve() for directory in ManifestSource(self.manifest).directories)
        known = next((directory for directory in listed if place.is_relative_to(directory)), None)
        source = known or (place if place.is_dir() else place.parent)
        entries = list(self._below(source, _wheels_in(place) if place.is_dir() else [place]))
        if not entries:
            raise InputError(f"{place} holds no wheel.", "Check the directory.")
        return FoundWheels(entries, None if known else self._from_manifest(source))

    def _below(self, source: Path, wheels: Sequence[Path]) -> Iterator[ManifestEntry]:
        sums = self._sums(source)
        for path in wheels:
            file = path.relative_to(source).as_posix()
            entry = _entry(path, file, None, self._from_manifest(path))
            if sums.get(file, entry.sha256) != entry.sha256:
                message = f"{path} does not have the hash that {source / SUMS_NAME} gives it."
                raise IntegrityError(message, "Get the file again, or correct that line.")
            yield entry

    def _sums(self, source: Location) -> Mapping[str, str]:
        file = join_location(source, SUMS_NAME)
        return parse_sums(read_document(file, self.listener) or "", redacted(file))

    def _from_manifest(self, path: Path) -> str:
        return relative_path(path, Path(self.manifest.location).parent.resolve())


def _entry(path: Path, saved_as: str, sha256: str | None, url: str) -> ManifestEntry:
    """Inspect a wheel and make its entry.

    `saved_as` is its path in its source. If that is not the wheel's true name, it needs its `url`.
    """
    directory, _, name = saved_as.rpartition("/")
    try:
        entry = ManifestEntry.of(
            read_wheel(path, file=name, sha256=sha256), directory and RELATIVE_PATH.parse(directory)
        )
    except ValueError as failure:
        raise InputError(f"{failure}.", "Rename that directory.") from None
    return entry if entry.file == saved_as else replace(entry, url=url)


def _wheels_in(directory: Path) -> list[Path]:
    paths = sorted(path for path in directory.rglob("*.whl") if path.is_file())
    return [path for path in paths if is_wheel_to_pin(path.relative_to(directory).as_posix())]
