"""Decide which channels a package may come from. Every search by name goes through here.

1. A source that the user named or configured has to be readable. No other stands in for it.
2. A name that a source of the user's own lists is not taken from the package index, unless the two have one
   very same file and so hold one project.
3. An installed package is replaced only from where it came, or by the same project from elsewhere.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from packaging.version import InvalidVersion, Version

from cuwheel.core.errors import UnreadableSourceError
from cuwheel.fetch.errors import NotCachedError, SourceError
from cuwheel.fetch.locations import hub_parts, parse_location
from cuwheel.fetch.pip_config import parse_time
from cuwheel.sources.channel import Channel
from cuwheel.sources.channel_file import shipped_channels
from cuwheel.sources.channels import ChannelResult, Channels
from cuwheel.sources.origin import Origin
from cuwheel.sources.same_project import has_installed_wheel, share_a_file

Reason = Literal["namesake", "other origin", "not cached"]
"""Why a channel's files may not be taken."""


@dataclass(frozen=True)
class Lookup:
    """What the channels list of one package."""

    results: Sequence[ChannelResult] = ()
    """With only those files that may be taken."""
    withheld: Sequence[tuple[Reason, ChannelResult]] = ()
    preferred: Collection[Channel] = ()
    """The sources that the user named or configured for it. Their wheels come first."""
    origin: Origin | None = None
    """Of the installed package, if that limits where the new one may come from."""

    @cached_property
    def sdist_versions(self) -> list[Version]:
        versions = []
        for link in (link for result in self.results for link in result.sdists if not link.is_yanked):
            with suppress(InvalidVersion):
                versions.append(Version(link.version))
        return versions

    def left_out(self, reason: Reason) -> list[ChannelResult]:
        return [result for why, result in self.withheld if why == reason]

    @property
    def is_bound_to_origin(self) -> bool:
        """Whether a channel was left out, or the package index not asked, for the installed package."""
        source = self.origin and self.origin.source
        is_private = (
            source and source.is_own and not any(result.channel.is_package_index for result in self.results)
        )
        return bool(self.left_out("other origin") or is_private)

    @property
    def unreadable(self) -> list[ChannelResult]:
        """The failures that a run must not go on after."""
        is_listed = any(result.wheels and result.channel.is_trusted for result in self.results)
        return [
            result
            for result in self.results
            if result.failure and not isinstance(result.failure, NotCachedError)
            if not (result.channel.may_be_skipped or (result.channel.is_default and is_listed))
        ]


class Catalog:
    def __init__(
        self,
        channels: Channels,
        origin_of: Callable[[str], Origin | None],
        *,
        pinned: Collection[str] | None = None,
        no_index: bool = False,
    ) -> None:
        """`pinned` has the names of a manifest that is given alone. Public channels then need naming."""
        self.channels = channels
        self._origin_of = cache(origin_of)
        self._pinned = pinned
        self._no_index = no_index
        self._lookups: dict[tuple[str, bool], Lookup] = {}

    def carrying(self, name: str, *, third_party: bool = True) -> list[Channel]:
        """The channels of this run that are asked for the package."""
        channels = [channel for channel in self.channels.carrying(name) if channel.is_trusted or third_party]
        if self._pinned is not None:
            is_pinned = name in self._pinned
            channels = [
                channel
                for channel in channels
                if channel.is_named or (channel.trust == "user" and not is_pinned)
            ]
        source = self._former_source(name)
        if source and source.is_own and not _is_local(source):
            # The name is known to be private, so it is not even sent to the package index.
            return [channel for channel in channels if channel.is_named or not channel.is_package_index]
        return channels

    def prefetch(self, name: str, *, third_party: bool = False) -> None:
        self.channels.prefetch(name, self.carrying(name, third_party=third_party))

    def look_up(self, name: str, *, third_party: bool = False) -> Lookup:
        """Raise UnreadableSourceError if a source of the user's fails."""
        lookup = self.survey(name, third_party=third_party)
        if error := self.error_of(name, lookup):
            raise error
        return lookup

    def survey(self, name: str, *, third_party: bool) -> Lookup:
        """Like `look_up`, for a report that also shows the channels that failed."""
        if (name, third_party) not in self._lookups:
            results = self.channels.search(name, self.carrying(name, third_party=third_party))
            try:
                self._lookups[name, third_party] = self._admit(name, list(map(self._old_enough, results)))
            except SourceError as fault:
                message = f"A file of {name} could not be read, to tell whose project it is: {fault.cause}."
                raise UnreadableSourceError(message, fault.fix).about(name) from None
        return self._lookups[name, third_party]

    def error_of(self, name: str, lookup: Lookup) -> UnreadableSourceError | None:
        if not (failed := lookup.unreadable):
            return None
        fixes = [result.failure.fix for result in failed if result.failure and result.failure.fix]
        for channel in (result.channel for result in failed):
            if channel.kind == "hub" and hub_parts(channel.url)[0].count("/") == 1:
                fixes.append(
                    f"That names a model. For a dataset, write {channel.url.replace('//', '//datasets/', 1)}"
                )
            if lookup.origin and channel not in self.channels.all:
                flag = f"--{channel.kind}" if channel.kind in ("index", "find-links") else "--channel"
                fixes.append(
                    f"The installed {name} came from there. To give a password, name it with {flag}."
                )
                fixes.append(other_origin_advice(name))
            elif channel.is_package_index and not (channel.is_default or channel.is_named):
                fixes.append("If it is no longer in use, remove it from pip's settings (`pip config list`).")
        lines = [*(result.failure_text() for result in failed), f"{name} is not taken from anywhere else."]
        return UnreadableSourceError("\n".join(lines), "\n".join(dict.fromkeys(fixes))).about(name)

    def _admit(self, name: str, results: list[ChannelResult]) -> Lookup:
        withheld: list[tuple[Reason, ChannelResult]] = []

        def withhold(reason: Reason, barred: Iterable[ChannelResult]) -> None:
            for result in [result for result in barred if result.links]:
                withheld.append((reason, result))
                results[results.index(result)] = replace(result, wheels=[], sdists=[])

        origin = self._origin_of(name)
        if Lookup(results).unreadable:
            return Lookup(results, origin=origin)
        withhold("not cached", _behind_uncached(results))
        if origin:
            withhold("other origin", self._of_other_origins(origin, results))
            source = self._former_source(name)
            if source and not any(result.links and result.channel.is_trusted for result in results):
                results += self.channels.search(name, [replace(source, is_package_index=False)])
        own = [result for result in results if result.channel.is_own and result.links]
        public = [result for result in results if result.channel.is_package_index and result.links]
        listings = self.channels.listings
        mirrors = [result for result in own if any(share_a_file(result, other, listings) for other in public)]
        if len(mirrors) < len(own):
            withhold("namesake", [*public, *(result for result in mirrors if result.channel.kind == "index")])
        equal = {result.channel for result in mirrors if result.channel.kind == "index"}
        chosen = (result.channel for result in results if result.channel.is_own or result.channel.is_named)
        preferred = {channel for channel in chosen if not (channel.is_package_index or channel in equal)}
        return Lookup(results, withheld, preferred, origin)

    def _of_other_origins(self, origin: Origin, results: Sequence[ChannelResult]) -> list[ChannelResult]:
        """The results that may not replace an installed package. To name a source is to allow that."""
        name, source = origin.package.name, origin.source
        others = [
            result
            for result in results
            if result.links and not result.channel.is_named
            if not (source and source.place == result.channel.place)
        ]
        is_known = any(name in channel.packages for channel in shipped_channels()) or any(
            result.channel.trust != "user" and (result.wheels or result.channel.packages)
            for result in results
        )
        is_private = origin.direct or self._former_source(name) or (source and source.is_own)
        if origin.is_built or (is_known and not is_private):
            return []
        machine, listings = self.channels.machine, self.channels.listings
        same = [result for result in others if has_installed_wheel(result, origin, machine, listings)]
        if is_known and any(not result.channel.is_own for result in same):
            return []
        same += (result for result in results if result not in others)
        return [
            result
            for result in others
            if not any(result is ok or share_a_file(result, ok, listings) for ok in same)
        ]

    def _former_source(self, name: str) -> Channel | None:
        """The source that the installed package came from, if this run does not have it anyway."""
        source = origin.source if (origin := self._origin_of(name)) else None
        if not source or any(channel.place == source.place for channel in self.channels.all):
            return None
        is_replaced = self._no_index or self.channels.listings.connection.settings.index_of_file
        return None if is_replaced and source.is_package_index else source

    def _old_enough(self, result: ChannelResult) -> ChannelResult:
        """Follow pip's `uploaded-prior-to`. As there, a server's file with no time of upload is left out."""
        limit = self.channels.listings.connection.settings.uploaded_before
        if limit is None or not result.channel.is_package_index or _is_local(result.channel):
            return result
        wheels = [
            listed for listed in result.wheels if (parse_time(listed.link.uploaded or "") or limit) < limit
        ]
        remark = f"pip's uploaded-prior-to leaves out {len(result.wheels) - len(wheels)} of its wheels"
        result = replace(
            result,
            sdists=[link for link in result.sdists if (parse_time(link.uploaded or "") or limit) < limit],
        )
        return replace(result, wheels=wheels, remark=remark) if wheels != result.wheels else result


def other_origin_advice(name: str) -> str:
    return f"To take it from elsewhere, add --allow-other-origin {name}."


def _behind_uncached(results: Sequence[ChannelResult]) -> list[ChannelResult]:
    """Offline, the package index's cached listing must not stand in for a source that was never read."""
    unknown = (result.channel for result in results if isinstance(result.failure, NotCachedError))
    if not any(channel.trust == "user" for channel in unknown):
        return []
    return [result for result in results if result.channel.is_package_index and not _is_local(result.channel)]


def _is_local(channel: Channel) -> bool:
    return channel.kind in ("index", "find-links") and isinstance(parse_location(channel.url), Path)
