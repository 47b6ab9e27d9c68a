"""Find the source from which a package that has no fitting wheel could be built, so that advice holds."""

from contextlib import suppress
from typing import Literal, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from cuwheel.documents.shipped import shipped_recipe
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.outdated import is_far_behind
from cuwheel.resolve.ranking import Ranking
from cuwheel.sources.catalog import Lookup
from cuwheel.sources.channel import PACKAGE_INDEX
from cuwheel.sources.channel_file import makers_channels
from cuwheel.sources.links import Link

_SMALLEST_EXTENSION = 2000
"""Bytes. A smaller sdist of a package that its makers publish elsewhere only reserves the name."""


class PublicSource(NamedTuple):
    builder: Literal["cuwheel", "pip"]
    """cuwheel builds only what has CUDA code."""
    sdist: Link | None
    """None for a shipped recipe's own source."""


def public_source(finder: Finder, ranking: Ranking, specifier: SpecifierSet) -> PublicSource | None:
    """A shipped recipe or the package index's sdist, if that is this very project in a matching release."""
    lookup = ranking.lookup
    if not lookup or lookup.is_bound_to_origin or ranking.hashes is not None:
        return None
    sdist = _newest_sdist(ranking, lookup, specifier)
    if recipe := shipped_recipe(ranking.name):
        is_index_read = any(result.has_page and result.channel.is_package_index for result in lookup.results)
        has_release = recipe.is_from_index and (sdist or not is_index_read)
        is_served = has_release or specifier.contains(recipe.version, prereleases=True)
        return PublicSource("cuwheel", sdist) if is_served else None
    if not sdist or _is_private(finder, lookup):
        return None
    return PublicSource("pip" if finder.session.lacks_cuda(sdist) else "cuwheel", sdist)


def _newest_sdist(ranking: Ranking, lookup: Lookup, specifier: SpecifierSet) -> Link | None:
    """The one that a build would take, unless it only reserves the name or is far behind the wheels."""
    empty = {entry.facts.version for entry in ranking.entries if entry.facts.is_placeholder}
    smallest = _SMALLEST_EXTENSION if makers_channels(ranking.name) else 0
    sdists, releases = dict[Version, Link](), set()
    for link in (
        link for result in lookup.results if result.channel.is_package_index for link in result.links
    ):
        with suppress(InvalidVersion):
            if not link.is_yanked and (version := Version(link.version)) not in empty:
                releases.add(version)
                sdists |= {} if link.is_wheel or (link.size or smallest) < smallest else {version: link}
    if not (newest := max(specifier.filter(sdists), default=None)):
        return None
    later = sorted(version for version in specifier.filter(releases, prereleases=False) if version > newest)
    return None if later and is_far_behind(newest, later) else sdists[newest]


def _is_private(finder: Finder, lookup: Lookup) -> bool:
    """Whether the user has it from a source of their own, so that the public one may be another project."""
    channels = finder.catalog.channels.all
    return any(channel.is_package_index and channel.name != PACKAGE_INDEX for channel in channels) or any(
        result.links and result.channel in lookup.preferred and result.channel.is_own
        for result in lookup.results
    )
