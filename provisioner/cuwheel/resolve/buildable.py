"""Find the sources from which a package can be built by its name: a shipped recipe, or a channel's sdists."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from cuwheel.core.errors import InputError, MissingFileError
from cuwheel.core.formatting import parse_duration
from cuwheel.documents.shipped import shipped_files, shipped_recipe
from cuwheel.fetch.errors import NotCachedError
from cuwheel.fit.system_rules import allows_python
from cuwheel.projects.flags import BuildFlags
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.outdated import is_far_behind
from cuwheel.resolve.ranking import Ranking
from cuwheel.resolve.session import Session
from cuwheel.sources.catalog import Lookup
from cuwheel.sources.channel import Channel
from cuwheel.sources.channel_file import makers_channels
from cuwheel.sources.links import Link
from cuwheel.variants.specifiers import pins_one_version
from cuwheel.variants.tags import plain_platform

if TYPE_CHECKING:
    from cuwheel.resolve.finder import Finder
    from cuwheel.sources.candidate import Candidate

_SMALLEST_EXTENSION = 2000
"""Bytes. A smaller sdist of a package that its makers publish elsewhere only reserves the name."""


class NamedSource(NamedTuple):
    name: str
    version: Version
    sdist: Link | None = None
    """None for a shipped recipe's own source."""
    channel: Channel | None = None

    def candidate(self, session: Session, flags: BuildFlags) -> "Candidate":
        """Fetch an sdist, and look through it."""
        from cuwheel.projects.checkout import of_recipe
        from cuwheel.projects.needs import Needs
        from cuwheel.projects.reference import Reference
        from cuwheel.sources.projects import unbuilt_candidate

        recipe = None if self.sdist else shipped_recipe(self.name)
        sha256 = self.sdist.sha256 if self.sdist else recipe and recipe.sha256
        reference = flags.applied_to(Reference(name=self.name, version=str(self.version), sha256=sha256))
        if self.sdist:
            return unbuilt_candidate(session.checkouts.get(reference, self.sdist.location), self.channel)
        assert recipe
        seconds = parse_duration(recipe.cpu_time) if recipe.cpu_time else None
        return unbuilt_candidate(of_recipe(reference, Needs(True, recipe.needs_torch, 0, seconds)))


def entries_from_source(finder: "Finder", ranking: Ranking, specifier: SpecifierSet) -> Iterator[Entry]:
    """The last resort for a name. One with CUDA code may take hours, so it needs the user's consent."""
    name, goal, record = ranking.name, finder.goal, finder.state.record_of(ranking.name)
    known = [*goal.earlier_builds, *([record.project] if record and record.project else [])]
    earlier = next((project for project in known if project.name == name and project.is_by_name), None)
    if not (sources := named_sources(ranking, specifier)):
        return
    is_allowed = bool(earlier) or name in goal.to_build
    if not (
        is_allowed or (goal.builds_unasked and lacks_wheels(ranking, specifier, finder.catalog.channels.all))
    ):
        return
    from cuwheel.projects.archives import InvalidSdistError

    flags = goal.flags.over(earlier) if is_allowed else BuildFlags()
    for source in sources:
        # With --relax, a later release's wheel is better than compiling what was meant to come as one.
        if goal.loosened is not None and not is_allowed and is_for_other_pythons(ranking, source.version):
            return
        if source not in ranking.from_source:
            try:
                unbuilt = source.candidate(finder.session, flags)
            except (MissingFileError, InvalidSdistError, InputError):
                if is_allowed:
                    raise
                return  # As if it were not listed. With --build, the cause is shown.
            ranking.from_source.setdefault(source, Entry.of_source(unbuilt, finder.machine))
        entry = ranking.from_source[source]
        has_cuda = bool(entry.candidate.checkout and entry.candidate.checkout.needs.cuda)
        if (is_allowed or not has_cuda) and entry.fits and entry.facts.name == name:
            yield entry
        if has_cuda or not entry.fits:
            return


def named_sources(ranking: Ranking, specifier: SpecifierSet) -> list[NamedSource]:
    """The sources of this very project in a matching release, best first. It asks no server."""
    lookup, recipe = ranking.lookup, shipped_recipe(ranking.name)
    if not lookup:
        return []
    found = _sdists(ranking, lookup, specifier)
    is_private = lookup.is_bound_to_origin or any(source.channel in lookup.preferred for source in found)
    if recipe and not is_private:
        is_pinned = ranking.hashes is None or recipe.sha256 in ranking.hashes
        is_served = is_pinned and specifier.contains(recipe.version, prereleases=True)
        found = [NamedSource(ranking.name, recipe.version)] * is_served + found * recipe.is_from_index
    former = ranking.former and ranking.former.public
    return sorted(found, key=lambda source: source.version.public != former)


def lacks_wheels(ranking: Ranking, specifier: SpecifierSet, channels: Sequence[Channel]) -> bool:
    """Whether an sdist is plainly how this package is installed here, so that one without CUDA needs no yes.

    It is not where a wheel merely fails to fit, a channel could not be read, or the name may be misspelt.
    """
    assert ranking.lookup
    wheels = (entry for entry in ranking.matching(specifier) if not entry.candidate.is_installed)
    failures = (result.failure for result in ranking.lookup.results if result.failure)
    return not (
        (ranking.takes_wheels and any("python-tag" not in entry.verdict.codes for entry in wheels))
        or any(not isinstance(failure, NotCachedError) for failure in failures)
        or shipped_recipe(ranking.name)
        or makers_channels(ranking.name)
        or likely_meant(ranking.name, channels)
    )


def is_for_other_pythons(ranking: Ranking, version: Version) -> bool:
    """Whether a release has wheels for this platform, though none for this Python."""
    links = (listed.link for listed in ranking.for_other_tags if listed.link.version == str(version))
    tags = (tag for link in links for tag in link.file.removesuffix(".whl").rpartition("-")[2].split("."))
    return ranking.machine.platform in set(map(plain_platform, tags))


def likely_meant(name: str, channels: Sequence[Channel]) -> str | None:
    known = {package for channel in channels for package in channel.packages}
    known |= {path.stem for kind in ("manifests", "recipes") for path in shipped_files(kind)}
    near = [] if name in known else difflib.get_close_matches(name, sorted(known), n=1, cutoff=0.8)
    return next(iter(near), None)


def _sdists(ranking: Ranking, lookup: Lookup, specifier: SpecifierSet) -> list[NamedSource]:
    """List the matching sdists, newest first: none if they only reserve the name or are far behind."""
    empty = {entry.facts.version for entry in ranking.entries if entry.facts.is_placeholder}
    smallest = _SMALLEST_EXTENSION if makers_channels(ranking.name) else 0
    sdists, releases = dict[Version, NamedSource](), set()
    for version, link, channel in _releases(lookup, takes_yanked=pins_one_version(specifier)):
        if version not in empty:
            releases.add(version)
            is_real = not link.is_wheel and (link.size or smallest) >= smallest
            is_pinned = ranking.hashes is None or link.sha256 in ranking.hashes
            python = ranking.machine.python_release or str(ranking.machine.python).rstrip("t")
            if is_real and is_pinned and allows_python(link.requires_python or "", python):
                sdists.setdefault(version, NamedSource(ranking.name, version, link, channel))
    if not (matching := sorted(specifier.filter(sdists), reverse=True)):
        return []
    later = sorted(
        version for version in specifier.filter(releases, prereleases=False) if version > matching[0]
    )
    return [] if later and is_far_behind(matching[0], later) else [sdists[version] for version in matching]


def _releases(lookup: Lookup, *, takes_yanked: bool) -> Iterator[tuple[Version, Link, Channel]]:
    """The files of the user's own sources and of the package index, in that order. A .zip comes last."""
    results = sorted(lookup.results, key=lambda result: result.channel not in lookup.preferred)
    for result in (result for result in results if result.channel.trust == "user"):
        for link in sorted(result.links, key=lambda link: link.file.endswith(".zip")):
            with suppress(InvalidVersion):
                if takes_yanked or not link.is_yanked:
                    yield Version(link.version), link, result.channel
