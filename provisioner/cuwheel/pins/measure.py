"""Find and measure the wheels that `cuwheel pin` is pointed at."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cuwheel.documents.spellings import RELATIVE_PATH
from cuwheel.errors import InputError, IntegrityError
from cuwheel.fetch.documents import read_if_there
from cuwheel.fetch.fetcher import Fetcher, Wanted
from cuwheel.fetch.index import download_release
from cuwheel.fetch.sources import Location, child, name_of, resolve, shown
from cuwheel.gather.resolver import DEPENDENCIES
from cuwheel.gather.whereabouts import Whereabouts
from cuwheel.pins.manifest import Entry, Manifest
from cuwheel.pins.sums import SUMS_NAME, parse_sums
from cuwheel.progress import Listener, Progress
from cuwheel.wheel.read import read_wheel

_RELEASE = re.compile(r"[a-z0-9][\w.-]*==[\w.!+-]+", re.IGNORECASE | re.ASCII)
_HASH_IN_ADDRESS = re.compile(r"#sha256=([0-9a-f]{64})$", re.IGNORECASE)


class Found(NamedTuple):
    entries: Sequence[Entry]
    source: str | None = None
    """What the manifest must list among its sources for them."""


@dataclass(frozen=True)
class Measurer:
    manifest: Manifest
    """As it was before, at a path on this machine."""
    fetcher: Fetcher
    listener: Listener
    targets: Sequence[Sequence[str]] = ((),)
    """pip's flags for each machine that `NAME==VERSION` is looked up for."""

    def find(self, given: str) -> Found:
        if _RELEASE.fullmatch(given) and not Path(given).exists():
            return Found([self._on_index(given, flags) for flags in self.targets])
        place = resolve(given)
        if isinstance(place, Path):
            return self._on_this_machine(place)
        if name_of(place).lower().endswith(".whl"):
            return Found([self._at_address(place, given)])
        source = re.sub(rf"/({re.escape(SUMS_NAME)})?$", "", given)
        return Found(self._in_dataset(resolve(source)), source)

    def _on_index(self, release: str, flags: Sequence[str]) -> Entry:
        self.listener(Progress("note", f"Fetching {release} from the package index."))
        return replace(Entry.of(read_wheel(download_release(release, flags))), index=True)

    def _at_address(self, address: str, given: str) -> Entry:
        if claimed := _HASH_IN_ADDRESS.search(given):
            wanted = Wanted(name_of(address), claimed[1].lower(), None, (address,))
            ((_, path),) = self.fetcher.fetch_all([wanted])
        else:
            path = self.fetcher.fetch_unpinned(address)
        return replace(Entry.of(read_wheel(path, file=name_of(address))), url=given.partition("#")[0])

    def _in_dataset(self, source: Location) -> list[Entry]:
        sums = {file: sha256 for file, sha256 in self._sums(source).items() if _is_pinned_kind(file)}
        if not sums:
            raise InputError(
                f"{shown(source)} has no {SUMS_NAME} that lists a wheel.",
                "Give the address of each wheel, or download them and pin the folder.",
            )
        known = {entry.file: entry for entry in self.manifest.wheels if entry.facts}
        entries = {file: known[file] for file in sums if file in known and known[file].sha256 == sums[file]}
        files = {
            Wanted(PurePosixPath(file).name, sha256, None, (child(source, file),)): file
            for file, sha256 in sums.items()
            if file not in entries
        }
        for wanted, path in self.fetcher.fetch_all(list(files)):
            entries[files[wanted]] = _entry(path, files[wanted], wanted.sha256, shown(wanted.locations[0]))
        return [entries[file] for file in sums]

    def _on_this_machine(self, place: Path) -> Found:
        if not place.exists():
            raise InputError(
                f"There is no file or folder {place}.",
                "Give a wheel, a folder, an address, hf://datasets/OWNER/NAME or NAME==VERSION.",
            )
        place = place.resolve() if place.is_dir() else place.parent.resolve() / place.name
        listed = (folder.resolve() for folder in Whereabouts(self.manifest).folders)
        known = next((folder for folder in listed if place.is_relative_to(folder)), None)
        source = known or (place if place.is_dir() else place.parent)
        entries = list(self._below(source, _wheels_in(place) if place.is_dir() else [place]))
        if not entries:
            raise InputError(f"{place} holds no wheel.", "Check the folder.")
        return Found(entries, None if known else self._from_manifest(source))

    def _below(self, source: Path, wheels: Sequence[Path]) -> Iterator[Entry]:
        sums = self._sums(source)
        for path in wheels:
            file = path.relative_to(source).as_posix()
            entry = _entry(path, file, None, self._from_manifest(path))
            if sums.get(file, entry.sha256) != entry.sha256:
                message = f"{path} does not have the hash that {source / SUMS_NAME} gives it."
                raise IntegrityError(message, "Get the file again, or correct that line.")
            yield entry

    def _sums(self, source: Location) -> Mapping[str, str]:
        file = child(source, SUMS_NAME)
        return parse_sums(read_if_there(file, self.listener) or "", shown(file))

    def _from_manifest(self, path: Path) -> str:
        folder = Path(self.manifest.location).parent.resolve()
        return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def _entry(path: Path, saved_as: str, sha256: str | None, address: str) -> Entry:
    """`saved_as` is its path in its source. If that is not the wheel's true name, it needs its `address`."""
    folder, _, name = saved_as.rpartition("/")
    try:
        entry = Entry.of(read_wheel(path, file=name, sha256=sha256), folder and RELATIVE_PATH.parse(folder))
    except ValueError as failure:
        raise InputError(f"{failure}.", "Rename that folder.") from None
    return entry if entry.file == saved_as else replace(entry, url=address)


def _wheels_in(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*.whl") if path.is_file())
    return [path for path in paths if _is_pinned_kind(path.relative_to(folder).as_posix())]


def _is_pinned_kind(file: str) -> bool:
    """Hidden folders hold environments and caches, and macOS leaves a `._name.whl` beside each file."""
    hidden = "/." in f"/{file}"
    return file.lower().endswith(".whl") and not hidden and not file.startswith(f"{DEPENDENCIES}/")
