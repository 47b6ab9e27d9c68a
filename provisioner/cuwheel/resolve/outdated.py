"""Find the wheels that a project has left far behind, since its later releases have none for this machine.

pip would build the newest release. To install such a wheel in its place would be a false success.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from cuwheel.fit.system_rules import accepts_tags_of, allows_python
from cuwheel.machine.model import Machine
from cuwheel.variants.versions import version_tuple

if TYPE_CHECKING:
    from cuwheel.resolve.entry import Entry
    from cuwheel.sources.channels import ChannelResult
    from cuwheel.sources.links import Link

_FAR_RELEASES = 5
_FAR_MAJORS = 2
_FAR_MINORS = 5
_CPYTHON = re.compile(r"-cp3(\d+)-[^-]+-[^-]+$")


class Lag(NamedTuple):
    """Wheels of one channel, which has later releases with no such wheel."""

    entries: Sequence["Entry"]
    last: "Entry"
    newest: Version
    is_far: bool
    """Whether the wheels are too old to stand in for the later releases."""


class Releases:
    """The releases that one channel lists of a package."""

    def __init__(self, listing: "ChannelResult", machine: Machine) -> None:
        self._listing, self._machine = listing, machine

    def lags(self, entries: Sequence["Entry"], specifier: SpecifierSet) -> Iterator[Lag]:
        """How far this channel's pure wheels among `entries` are behind, and how far its compiled ones.

        A pure wheel is also left behind by compiled ones, which may not fit. A wheel that is labelled for a
        torch or a CUDA never is, since those decide which release a machine can have.
        """
        own = [
            entry
            for entry in entries
            if (listed := entry.candidate.listed) and listed.channel is self._listing.channel
            if not listed.link.is_yanked
        ]
        pure = [entry for entry in own if entry.facts.is_pure]
        compiled = [
            entry for entry in own if not (entry.facts.is_pure or entry.facts.torch or entry.facts.cuda)
        ]
        for group, rivals in ((pure, pure), (compiled, own)):
            if not group:
                continue
            last = _last(rivals).facts
            if later := self._after(last.version, specifier, group is pure):
                is_reservation = last.payload != "code" and not last.version.major
                is_far = is_reservation or is_far_behind(last.version, later)
                yield Lag(group, _last(group), later[-1], is_far)

    def _after(self, last: Version, specifier: SpecifierSet, pure: bool) -> list[Version]:
        later = specifier.filter((version for version in self._links if version > last), prereleases=False)
        return sorted(version for version in later if self._is_for_machine(self._links[version], pure))

    @cached_property
    def _links(self) -> dict[Version, list["Link"]]:
        spelled: dict[str, list[Link]] = {}
        for link in self._listing.links:
            if not link.is_yanked:
                spelled.setdefault(link.version.partition("+")[0], []).append(link)
        releases: dict[Version, list[Link]] = {}
        for version, links in spelled.items():
            with suppress(InvalidVersion):
                releases.setdefault(Version(version), []).extend(links)
        return releases

    def _is_for_machine(self, links: Sequence["Link"], pure: bool) -> bool:
        """A compiled wheel stays good where the project has dropped this platform or Python."""
        python = self._machine.python and self._machine.python.rstrip("t")
        if python and not any(allows_python(link.requires_python or "", python) for link in links):
            return False
        files = [link.file for link in links if link.is_wheel]
        if pure or not files:
            return True
        system = Machine(platform=self._machine.platform, musl=self._machine.musl)
        pythons = (_CPYTHON.search(file) for file in files if accepts_tags_of(file, system))
        minors = [int(tag[1]) for tag in pythons if tag]
        is_served = any(accepts_tags_of(file, self._machine) for file in files)
        return bool(python and minors) and not is_served and min(minors) < version_tuple(str(python))[1]


def _last(entries: Sequence["Entry"]) -> "Entry":
    return max(entries, key=lambda entry: entry.facts.version)


def is_far_behind(old: Version, later: Sequence[Version]) -> bool:
    """Whether a release is no substitute for the `later` ones, which are in order."""
    new = later[-1]
    minors = new.minor - old.minor if new.major == old.major else 0
    is_distant = new.major - old.major >= _FAR_MAJORS or minors >= _FAR_MINORS
    return old.is_prerelease or is_distant or len(later) >= _FAR_RELEASES
