"""The releases that an ordinary package may be installed from, each with its requirements."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cuwheel.core.errors import InputError
from cuwheel.fetch.errors import NotCachedError, SourceError, all_failed
from cuwheel.fetch.request import DownloadRequest
from cuwheel.fetch.store import Store
from cuwheel.fetch.unhashed import last_download
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.bundles import bundled_dependencies
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.metadata import with_metadata
from cuwheel.sources.releases import best_first, listed_wheels, matching
from cuwheel.variants.wheel_names import project_of_wheel
from cuwheel.wheel.facts import facts_from_name

_AT_ONCE = 12
_READ_AHEAD = 8
"""Once a package's best release is turned down, more are likely to be."""


class Releases:
    def __init__(self, finder: Finder, state: InstalledState, directories: Sequence[Path]) -> None:
        """`directories` are a manifest's, in which `download` may have put its dependencies."""
        self._finder = finder
        self._state = state
        self._bundled = bundled_dependencies(directories)
        self._read: dict[DownloadRequest, Candidate | SourceError] = {}
        self._all_listed = cache(self._search)
        self._listed = cache(lambda name, specifier: self._matching(self._all_listed(name), specifier))

    def bundled(self, name: str, specifier: SpecifierSet) -> Iterator[Candidate]:
        wheels = (_local_candidate(*pair) for pair in self._bundled.items() if _is_of(name, pair[1]))
        ranked = best_first(filter(None, wheels), self._finder.machine)
        return self._with_requirements(self._matching(ranked, specifier))

    def listed(self, name: str, specifier: SpecifierSet) -> Iterator[Candidate]:
        return self._with_requirements(self._listed(name, specifier))

    def prefetch(self, wanted: Sequence[tuple[str, SpecifierSet]]) -> list[Candidate]:
        """Read the best release of each package, all at once. A failure is raised only when it matters."""
        best = []
        for name, specifier in wanted:
            if not self._finder.catalog.survey(name, third_party=False).unreadable:
                best += self._listed(name, specifier)[:1]
        self._read_all(best)
        return [read for wheel in best if isinstance(read := self._read[wheel.download], Candidate)]

    def learn(self, loaded: Iterable[Candidate]) -> None:
        """A downloaded wheel's own requirements take the place of what its server said."""
        self._read |= {wheel.download: wheel for wheel in loaded}

    def _search(self, name: str) -> list[Candidate]:
        finder = self._finder
        lookup = finder.catalog.look_up(name)
        wheels = listed_wheels(lookup, finder.machine)
        if finder.policy.offline:
            wheels = [wheel for wheel in wheels if wheel.download.is_available_offline()]
            unknown = [result for result in lookup.results if isinstance(result.failure, NotCachedError)]
            is_unlisted = not (lookup.withheld or lookup.origin or any(each.links for each in lookup.results))
            is_public = not any(each.channel.is_own or each.channel.is_named for each in unknown)
            if unknown and is_unlisted and is_public and finder.policy.old_cache:
                return best_first(_in_old_cache(name), finder.machine)
        former = None if finder.policy.upgrade else self._state.former.version_of(name)
        return sorted(wheels, key=lambda wheel: wheel.facts.version != former)

    def _matching(self, wheels: Sequence[Candidate], specifier: SpecifierSet) -> list[Candidate]:
        """The best wheel of each version."""
        usable = filter(self._is_for_this_python, wheels)
        best: dict[object, Candidate] = {}
        for wheel in matching(usable, specifier, prereleases=self._finder.policy.prereleases):
            best.setdefault(wheel.facts.version, wheel)
        return list(best.values())

    def _with_requirements(self, wheels: Sequence[Candidate]) -> Iterator[Candidate]:
        for number, wheel in enumerate(wheels):
            if wheel.download not in self._read:
                self._read_all(wheels[number : number + (_READ_AHEAD if number > 1 else 1)])
            if isinstance(read := self._read[wheel.download], SourceError):
                raise all_failed(wheel.facts.file, [(wheel.download.locations[0], read)])
            if self._is_for_this_python(read):
                yield read

    def _read_all(self, wheels: Sequence[Candidate]) -> None:
        connection, is_offline = self._finder.connection, self._finder.policy.offline

        def read(wheel: Candidate) -> Candidate:
            if is_offline and not wheel.download.local_copy():
                copy = replace(wheel.download, locations=(last_download(str(wheel.download.server)) or "",))
                return replace(
                    with_metadata(replace(wheel, download=copy), connection), download=wheel.download
                )
            return with_metadata(wheel, connection, may_download=True)

        unread = [wheel for wheel in wheels if wheel.download not in self._read]
        for wheel, outcome in connection.workers.as_done(read, unread, _AT_ONCE):
            if not isinstance(outcome, Candidate | SourceError):
                raise outcome
            self._read[wheel.download] = outcome

    def _is_for_this_python(self, wheel: Candidate) -> bool:
        python = self._state.markers.get("python_full_version")
        return not (python and wheel.facts.requires_python) or _allows(wheel.facts.requires_python, python)


@cache
def _allows(requires_python: str, python: str) -> bool:
    with suppress(InvalidSpecifier):
        return SpecifierSet(requires_python).contains(python, prereleases=True)
    return True


def _in_old_cache(name: str) -> Iterator[Candidate]:
    """Releases up to bc88540 kept no listing of a dependency, and their caches still serve --offline."""
    paths = (path for path in Store.dependencies().files() if _is_of(name, path))
    return filter(None, (_local_candidate(path.parent.name, path) for path in paths))


def _is_of(name: str, wheel: Path) -> bool:
    return project_of_wheel(wheel.name) == name


def _local_candidate(sha256: str, path: Path) -> Candidate | None:
    with suppress(InputError):
        facts = facts_from_name(path.name, sha256=sha256)
        return Candidate(facts, DownloadRequest(facts.file, sha256, None, (path,), on_index=True))
    return None
