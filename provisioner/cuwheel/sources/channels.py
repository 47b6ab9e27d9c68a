"""Search channels for a package's wheels: in parallel, and reading each page once."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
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
from cuwheel.machine.model import Machine
from cuwheel.sources import github, hub, simple
from cuwheel.sources.channel import Channel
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
    failure: SourceError | None = None
    is_partial: bool = False
    """In spite of the failure there was a listing: from the cache, or some of its pages."""
    remark: str | None = None
    """Why there was no listing to read."""
    has_page: bool = False
    """On an index, this means that there is such a project, though it may have no wheel."""

    def failure_text(self) -> str:
        assert self.failure is not None
        state = "was read only in part or from the cache" if self.is_partial else "could not be read"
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
    remark: str | None = None


class Channels:
    def __init__(self, channels: Sequence[Channel], machine: Machine, listings: Listings) -> None:
        self.all = channels
        self.listings = listings
        self.strangers = {name for channel in channels for name in channel.not_on_index}
        """Names that are somebody else's project on the package index."""
        self._machine = machine
        self._answers: dict[_Query, _Answer] = {}

    def carrying(self, name: str) -> list[Channel]:
        carrying = (each for each in self.all if each.carries(name, self._machine.platform))
        return [each for each in carrying if not (each.is_package_index and name in self.strangers)]

    def prefetch(self, wanted: Iterable[tuple[str, Channel]]) -> None:
        """Read, all at once, what these channels list of these packages."""
        queries = dict.fromkeys(query for pair in wanted for query in self._queries(*pair))
        new = [query for query in queries if query not in self._answers]
        for query, answer in self.listings.connection.workers.as_done(self._ask, new, _AT_ONCE):
            if isinstance(answer, BaseException):
                raise answer
            self._answers[query] = answer

    def search(self, name: str, channels: Collection[Channel]) -> list[ChannelResult]:
        self.prefetch((name, channel) for channel in channels)
        return [self._result(name, channel) for channel in channels]

    def _result(self, name: str, channel: Channel) -> ChannelResult:
        answers = [self._answers[query] for query in self._queries(name, channel)]
        result = ChannelResult(
            channel, remark=None if answers else "its pages are by torch and CUDA, and none suits"
        )
        for page, projects, failure, remark in answers:
            result.wheels += (ListedWheel(link, channel, page) for link in projects.get(name, ()))
            result.has_page |= bool(page)
            result.is_partial |= bool(projects)
            result.failure, result.remark = result.failure or failure, result.remark or remark
        return result

    def _queries(self, name: str, channel: Channel) -> list[_Query]:
        project = name.replace("_", "-") if channel.kind == "index" else None
        return [_Query(channel, urls, project) for urls in channel.urls_for(self._machine)]

    def _ask(self, query: _Query) -> _Answer:
        remark = None
        for url in query.urls:
            try:
                page, (links, failure) = self._read(query, url)
            except SourceError as fault:
                if not _is_missing_page(query, fault):
                    return _Answer(failure=fault)
                remark = "access is denied, or there is no such page" if fault.status == 403 else None
            else:
                return _Answer(page, _by_project(links), failure)
        return _Answer(remark=remark)

    def _read(self, query: _Query, url: str) -> tuple[Location, Listing]:
        if query.channel.kind == "github":
            return "", github.read_releases(self.listings, url)
        if query.channel.kind == "hub":
            return "", hub.read_tree(self.listings, url)
        root = page = parse_location(url)
        if query.project:
            # Static hosts need the final slash.
            page = join_location(root, f"{query.project}/")
        if isinstance(page, Path):
            return root, Listing(read_local(page, is_index=bool(query.project)))
        headers = {"Accept": simple.ACCEPT}
        return page, self.listings.read(with_plus_quoted(page), simple.parse_page, lambda _: headers)


def _is_missing_page(query: _Query, fault: SourceError) -> bool:
    """Whether it only means that there is no such project or variant. S3 says that with 403."""
    channel = query.channel
    if not (query.project or channel.is_template or channel.is_package_index):
        return False
    return isinstance(fault, NotFoundError) or (fault.status == 403 and not has_password(channel.url))


def _by_project(links: Iterable[Link]) -> dict[str, list[Link]]:
    spelled: dict[str, list[Link]] = {}
    for link in links:
        spelled.setdefault(link.file.partition("-")[0], []).append(link)
    projects: dict[str, list[Link]] = {}
    for name, found in spelled.items():
        projects.setdefault(normalize_name(name), []).extend(found)
    return projects
