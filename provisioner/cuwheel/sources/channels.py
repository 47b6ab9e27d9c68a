"""Search channels for a package's wheels: in parallel, and reading each page once."""

import functools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from cuwheel.fetch.errors import NotFoundError, SourceError
from cuwheel.fetch.locations import (
    Location,
    has_password,
    join_location,
    parse_location,
    with_plus_quoted,
)
from cuwheel.fetch.threads import Tasks, result_of
from cuwheel.machine.model import Machine
from cuwheel.sources import github, hub, simple
from cuwheel.sources.channel import PACKAGE_INDEX, Channel
from cuwheel.sources.channel_file import strangers_names
from cuwheel.sources.directory import read_local
from cuwheel.sources.links import Link
from cuwheel.sources.listings import Listing, Listings
from cuwheel.variants.names import normalize_name

_AT_ONCE = 24


class ListedWheel(NamedTuple):
    link: Link
    channel: Channel
    page: Location
    """Where the listing is. Its path may name the variant."""


@dataclass
class ChannelResult:
    """What one channel answered about one package."""

    channel: Channel
    wheels: list[ListedWheel] = field(default_factory=list)
    sdists: list[Link] = field(default_factory=list)
    failure: SourceError | None = None
    is_partial: bool = False
    """In spite of the failure there were some pages of its listing."""
    remark: str | None = None
    """Why there was no listing to read."""
    has_page: bool = False
    """On an index, this means that there is such a project, though it may have no wheel."""

    @property
    def links(self) -> list[Link]:
        return [*(wheel.link for wheel in self.wheels), *self.sdists]

    def failure_text(self) -> str:
        assert self.failure is not None
        state = "was read only in part" if self.is_partial else "could not be read"
        return f"The channel {self.channel.title} {state}: {self.failure.cause}."


class _Query(NamedTuple):
    channel: Channel
    urls: tuple[str, ...]
    """The first that exists counts."""
    project: str | None
    """For an index, which has a page for each."""


class _Answer(NamedTuple):
    page: Location = ""
    projects: Mapping[str, Sequence[Link]] = {}
    failure: SourceError | None = None
    missing: Sequence[tuple[Location, SourceError]] = ()
    """The pages that the channel seems not to have, with what it said."""


class Channels:
    """A run's channels, as one machine sees them. Threads may share it."""

    def __init__(self, channels: Sequence[Channel], machine: Machine, listings: Listings) -> None:
        self.all = channels
        self.listings = listings
        self.strangers = strangers_names(channels)
        self.machine = machine
        self._denies_all = functools.cache(self._denies_its_root)
        self._answers = Tasks[_Answer](listings.connection.workers, _AT_ONCE)
        self._asked: dict[Channel, set[_Query]] = {}

    def on(self, machine: Machine) -> "Channels":
        """The same channels for another machine. A page that both need is read once."""
        other = copy(self)
        other.machine = machine
        return other

    def carrying(self, name: str) -> list[Channel]:
        carrying = [channel for channel in self.all if channel.carries(name, self.machine.platform)]
        carrying = [channel for channel in carrying if channel.is_only_source] or carrying
        return [channel for channel in carrying if not (channel.is_package_index and name in self.strangers)]

    def prefetch(self, name: str, channels: Iterable[Channel]) -> None:
        """Start to read what these channels list of the package."""
        for channel in channels:
            for query in self._queries(name, channel):
                self._answers.start(query, functools.partial(self._ask, query))
                self._asked.setdefault(channel, set()).add(query)

    def search(self, name: str, channels: Collection[Channel]) -> list[ChannelResult]:
        self.prefetch(name, channels)
        return [self._result(name, channel) for channel in channels]

    def projects_seen(self, channel: Channel) -> set[str]:
        """The packages that have a wheel on the pages of a channel that were asked for."""
        listed = (
            pair for query in self._asked.get(channel, ()) for pair in self._answer(query).projects.items()
        )
        return {name for name, links in listed if any(link.is_wheel for link in links)}

    def _answer(self, query: _Query) -> _Answer:
        return result_of(self._answers.futures[query])

    def _result(self, name: str, channel: Channel) -> ChannelResult:
        answers = [
            self._if_truly_missing(channel, self._answer(query)) for query in self._queries(name, channel)
        ]
        result = ChannelResult(
            channel, remark=None if answers else "its pages are by torch and CUDA, and none suits"
        )
        for page, projects, failure, missing in answers:
            links = projects.get(name, ())
            result.wheels += (ListedWheel(link, channel, page) for link in links if link.is_wheel)
            result.sdists += (link for link in links if not link.is_wheel)
            result.has_page |= bool(page)
            result.is_partial |= bool(projects)
            result.failure = result.failure or failure
            if not page and any(fault.status == 403 for _, fault in missing):
                result.remark = "access is denied, or there is no such page"
        return result

    def _queries(self, name: str, channel: Channel) -> list[_Query]:
        project = name.replace("_", "-") if channel.kind == "index" else None
        return [_Query(channel, urls, project) for urls in channel.urls_for(self.machine)]

    def _ask(self, query: _Query) -> _Answer:
        missing = []
        for url in query.urls:
            try:
                page, (links, failure) = self._read(query, url)
            except SourceError as fault:
                if not _may_be_missing(query, fault):
                    return _Answer(failure=fault)
                missing.append((_page_of(query, url), fault))
            else:
                return _Answer(page, _by_project(links), failure, missing)
        return _Answer(missing=missing)

    def _read(self, query: _Query, url: str) -> tuple[Location, Listing]:
        listings = replace(self.listings, brief=not query.channel.is_package_index)
        if query.channel.kind == "github":
            return "", github.read_releases(listings, github.api_of(query.channel), url)
        if query.channel.kind == "hub":
            return "", hub.read_tree(listings, url)
        if isinstance(page := _page_of(query, url), Path):
            return parse_location(url), Listing(read_local(page, is_index=bool(query.project)))
        if query.channel.name == PACKAGE_INDEX and not listings.connection.settings.is_secure(page):
            raise SourceError("it is plain http", "Use https, or name its host in pip's `trusted-host`.")
        headers = {"Accept": simple.ACCEPT}
        return page, listings.read(page, simple.parse_page, lambda _: headers)

    def _if_truly_missing(self, channel: Channel, answer: _Answer) -> _Answer:
        """A missing page is a failure if the whole channel is missing or forbidden.

        S3 answers 403 for a page that it lacks, and so does a private index that wants a password.
        """
        for page, fault in answer.missing:
            is_doubtful = (fault.status == 403 or isinstance(page, Path)) and not channel.is_shipped
            others = map(self._answer, list(self._asked[channel]))
            if is_doubtful and self._denies_all(channel) and not any(other.page for other in others):
                return _Answer(failure=fault)
            if isinstance(page, str):
                self.listings.remember_missing(page)
        return answer

    def _denies_its_root(self, channel: Channel) -> bool:
        fixed = channel.url.partition("{")[0]
        root = parse_location(re.sub(r"[^/\\]*$", "", fixed) or "." if channel.is_template else fixed)
        if isinstance(root, Path):
            return not root.is_dir()
        connection = self.listings.connection

        def is_denied() -> bool:
            try:
                with connection.client.get(str(join_location(root, "")), brief=True):
                    return False
            except SourceError as fault:
                return fault.status in (401, 403)

        return connection.workers.call(is_denied)


def _page_of(query: _Query, url: str) -> Location:
    page = parse_location(url)
    if query.project:
        page = join_location(page, f"{query.project}/")  # Static hosts need the final slash.
    return page if isinstance(page, Path) else with_plus_quoted(page)


def _may_be_missing(query: _Query, fault: SourceError) -> bool:
    """Whether the fault may only mean that there is no such project or variant."""
    channel = query.channel
    if channel.kind in ("github", "hub") or not (query.project or channel.is_template):
        return False
    return isinstance(fault, NotFoundError) or (fault.status == 403 and not has_password(channel.url))


def _by_project(links: Iterable[Link]) -> dict[str, list[Link]]:
    spelled: dict[str, list[Link]] = {}
    for link in links:
        spelled.setdefault(link.project, []).append(link)
    projects: dict[str, list[Link]] = {}
    for name, found in spelled.items():
        projects.setdefault(normalize_name(name), []).extend(found)
    return projects
