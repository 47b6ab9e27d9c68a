"""Fetch listings page by page, keep them in the cache, and revalidate them."""

import json
import re
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urljoin, urlsplit

from cuwheel.fetch.connection import Connection
from cuwheel.fetch.copies import load_copy, save_copy
from cuwheel.fetch.errors import GivenUpError, NotCachedError, NotFoundError, SourceError, TransientError
from cuwheel.fetch.locations import origin_of
from cuwheel.fetch.pages import get_page, gunzipped
from cuwheel.sources.links import Link
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    import requests

MAX_PAGES = 50
MAX_LINKS = 100_000
LONGEST_FRESHNESS = 600
"""Seconds for which a listing is used without asking, if its server allows as much."""
LONGEST_WAIT = 5
"""Seconds. A channel that is slower to fail, or asks for a longer wait, is not tried again."""

Parser = Callable[[bytes, str], list[Link]]
"""Takes a page and the URL that it was served from."""
Headers = Callable[[str], Mapping[str, str]]
"""Gives the headers for a URL, so that a token goes only to its own host."""


class Listing(NamedTuple):
    links: list[Link]
    failure: SourceError | None = None
    """Why the links are not all."""


@dataclass(frozen=True)
class _Page:
    links: list[Link]
    next: str | None
    validators: dict[str, str]
    """The headers that ask whether it has changed."""
    read_at: float = 0
    fresh_for: int = 0
    is_missing: bool = False
    """The server said that it has no such page, which an offline run has to know too."""


@dataclass(frozen=True)
class Listings:
    connection: Connection
    offline: bool = False
    refresh: bool = False
    brief: bool = True
    """Give up soon on a server that is slow or busy. The package index gets the patience of a download."""

    def remember_missing(self, url: str) -> None:
        if not self.offline:
            _save(url, _Page([], None, {}, is_missing=True))

    def read(self, url: str, parse: Parser, headers: Headers) -> Listing:
        """All the pages from `url` on. Raise SourceError if not even the first can be had."""
        links: list[Link] = []
        page_url = url
        for _ in range(MAX_PAGES):
            try:
                page = self._page(page_url, parse, headers)
            except SourceError as error:
                if not links:
                    raise
                return Listing(links, error)
            links += page.links
            if len(links) > MAX_LINKS:
                break
            if not page.next:
                return Listing([_with_credentials(link, url) for link in links] if "@" in url else links)
            page_url = page.next
        limit = f"{MAX_PAGES} pages or {MAX_LINKS:,} wheels"
        raise SourceError(f"its listing passes the limit of {limit}", "Name one tag or directory of it.")

    def _page(self, url: str, parse: Parser, headers: Headers) -> _Page:
        """A cached page never stands in for a server that fails: it may list what has been withdrawn."""
        cached = _load(url)
        is_fresh = cached and not self.refresh and 0 <= time.time() - cached.read_at < cached.fresh_for
        if cached and cached.is_missing and self.offline:
            raise NotFoundError("there was no such page")
        if cached and (is_fresh or self.offline):
            return cached
        if self.offline:
            raise NotCachedError("not asked, and the cache has no listing", "Run it once without --offline.")
        response, data = self._get(url, {**headers(url), **(cached.validators if cached else {})})
        page = cached if cached and response.status_code == 304 else _parsed(response, data, parse)
        fresh_for = _freshness(response)
        if page is not cached or fresh_for:
            _save(url, replace(page, read_at=time.time(), fresh_for=fresh_for))
        return page

    def _get(self, url: str, headers: Mapping[str, str]) -> tuple["requests.Response", bytes]:
        client, start = self.connection.client, time.monotonic()

        def attempt() -> tuple["requests.Response", bytes]:
            try:
                return get_page(client, url, {**headers, "Accept-Encoding": "gzip"}, brief=self.brief)
            except TransientError as fault:
                if not self.brief or time.monotonic() - start + (fault.wait or 0) < LONGEST_WAIT:
                    raise
                final = GivenUpError(fault.cause, fault.fix)
                final.status = fault.status
                raise final from None

        return client.retry(url, attempt)


def _parsed(response: "requests.Response", data: bytes, parse: Parser) -> _Page:
    from cuwheel.fetch.http_errors import refuse_compressed

    is_gzip = response.headers.get("Content-Encoding", "").lower() == "gzip"
    if not is_gzip:
        refuse_compressed(response, data)
    try:
        data = gunzipped(data) if is_gzip else data
        following = response.links.get("next", {}).get("url")
        links, following = parse(data, response.url), following and urljoin(response.url, following)
        if following and origin_of(following)[0] not in ("https", origin_of(response.url)[0]):
            raise ValueError(following)
        if response.history and not links and _last_part(response.url) != _last_part(response.history[0].url):
            raise ValueError("it leads elsewhere, as to a sign-in page")
    except (ValueError, LookupError, TypeError, RecursionError, zlib.error):
        fix = "Check its URL and kind. If this network has a sign-in page, sign in first."
        raise SourceError("its answer is not a listing of that kind", fix) from None
    asked_with = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
    validators = {name: response.headers[of] for name, of in asked_with.items() if of in response.headers}
    return _Page(links, following or None, validators)


def _last_part(url: str) -> str:
    return normalize_name(urlsplit(url).path.removesuffix("index.html").rstrip("/").rpartition("/")[2])


def _freshness(response: "requests.Response") -> int:
    control = response.headers.get("Cache-Control", "").lower()
    age = re.search(r"\bmax-age=(\d{1,10})", control)
    return min(int(age[1]), LONGEST_FRESHNESS) if age and "no-" not in control else 0


def _with_credentials(link: Link, url: str) -> Link:
    """Give a link the user name and password of its page, if it is on the same server."""
    if not isinstance(link.location, str) or origin_of(link.location) != origin_of(url):
        return link
    return link._replace(location=urlsplit(link.location)._replace(netloc=urlsplit(url).netloc).geturl())


def _load(url: str) -> _Page | None:
    with suppress(ValueError, TypeError):
        links, following, validators, *rest = json.loads(load_copy(f"listing 1 {url}") or "")
        # bc88540 wrote neither `is_missing` nor the sdists, so such a page is fetched whole again.
        return _Page([Link(*link) for link in links], following, validators if rest[2:] else {}, *rest)
    return None


def _save(url: str, page: _Page) -> None:
    data = [page.links, page.next, page.validators, page.read_at, page.fresh_for, page.is_missing]
    save_copy(f"listing 1 {url}", json.dumps(data))
