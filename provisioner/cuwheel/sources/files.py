"""Wheels that the user names one by one: files, and URLs."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.core.files import sha256_of
from cuwheel.core.paths import is_file
from cuwheel.fetch.locations import Location, hash_in, name_of, parse_location, with_plus_quoted
from cuwheel.fetch.request import DownloadRequest
from cuwheel.manifest.model import Unbuilt
from cuwheel.sources.candidate import Candidate, Source
from cuwheel.sources.links import is_wheel_name
from cuwheel.wheel.facts import facts_from_name
from cuwheel.wheel.metadata import without_browsers_changes


class FileSource:
    """Wheels of one package count as its variants."""

    def __init__(
        self, wheels: Iterable[Candidate], directories: Sequence[Path] = (), title: str = "The command"
    ) -> None:
        self.title = title
        self.directories = directories
        self._candidates: dict[str, list[Candidate]] = {}
        for candidate in wheels:
            self._candidates.setdefault(candidate.name, []).append(candidate)

    @property
    def names(self) -> Collection[str]:
        return self._candidates.keys()

    def candidates(self, name: str) -> list[Candidate]:
        return self._candidates.get(name, [])

    def unbuilt(self, name: str) -> list[Unbuilt]:
        return []


class Amended:
    """Another source with one more wheel, in place of all that it has under some name."""

    def __init__(self, source: Source, wheel: Candidate, instead_of: str) -> None:
        self.title, self.directories = source.title, source.directories
        kept = [name for name in source.names if name != instead_of or name == wheel.name]
        self.names = dict.fromkeys([*kept, wheel.name]).keys()
        self._source, self._wheel = source, wheel

    def candidates(self, name: str) -> Sequence[Candidate]:
        if name == self._wheel.name:
            return [self._wheel]
        return self._source.candidates(name) if name in self.names else []

    def unbuilt(self, name: str) -> Sequence[Unbuilt]:
        return self._source.unbuilt(name)


def wheel_location(given: str) -> Location:
    return Path(given) if is_file(given) else parse_location(given)


def named_wheel(given: str) -> Candidate:
    """The candidate for a wheel's path or URL."""
    place = wheel_location(given)
    file = without_browsers_changes(name_of(place))
    if isinstance(place, str):
        sha256 = hash_in(given)
        download = DownloadRequest(file, sha256, None, (with_plus_quoted(place),))
        return Candidate(facts_from_name(file, sha256=sha256), download, file, is_pinned=True)
    if not place.is_file():
        raise InputError(f"There is no file {place}.", "Check the path.")
    if not is_wheel_name(file):
        from cuwheel.wheel.read import read_wheel

        facts = read_wheel(place)
    else:
        facts = facts_from_name(file, sha256=sha256_of(place))
    download = DownloadRequest(facts.file, hash_in(given) or facts.sha256, None, (place,))
    return Candidate(facts, download, facts.file, is_pinned=True)
