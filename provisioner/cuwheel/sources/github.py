"""List the wheels in a GitHub repository's releases."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from cuwheel.core.errors import InputError
from cuwheel.fetch import locations
from cuwheel.fetch.errors import GivenUpError, NotFoundError, SourceError, TooLargeError, TransientError
from cuwheel.sources.channel import Channel
from cuwheel.sources.links import Link, link_to
from cuwheel.sources.listings import Listing, Listings

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_ASSET = re.compile(r"/([\w.-]+/[\w.-]+)/releases/download/(.+)/[^/]+", re.ASCII)


def api_of(channel: Channel) -> str:
    """GitHub Enterprise sets GITHUB_API_URL in every job, and has none of the shipped channels."""
    return locations.PUBLIC_GITHUB_API if channel.is_built_in else locations.github_api()


def read_releases(listings: Listings, api: str, repository: str) -> Listing:
    """`repository` is OWNER/REPO for all its releases, or OWNER/REPO@TAG for one."""
    name, _, tag = repository.partition("@")
    url = f"{api}/repos/{name}/releases"
    try:
        listing = _read(listings, f"{url}/tags/{quote(tag, safe='')}" if tag else f"{url}?per_page=100")
    except NotFoundError:
        what = "repository or tag" if tag else "repository"
        raise SourceError(
            f"there is no such {what}", "Check its name. A private one needs GH_TOKEN."
        ) from None
    except SourceError as fault:
        if tag or not _may_be_too_large(fault):
            raise
    else:
        if tag or not (listing.failure and _may_be_too_large(listing.failure)):
            return listing
    return _read(listings, f"{url}?per_page=20")


def digest_of(listings: Listings, channel: Channel, link: Link) -> str | None:
    """The SHA-256 that GitHub has for a release's asset, which other pages link to without one."""
    parts, api = urlsplit(str(link.location)), api_of(channel)
    asset = _ASSET.fullmatch(parts.path)
    if asset and parts.hostname == str(urlsplit(api).hostname).removeprefix("api."):
        with suppress(SourceError):
            links, failure = read_releases(listings, api, f"{asset[1]}@{unquote(asset[2])}")
            return next((asset.sha256 for asset in links if asset.file == link.file and not failure), None)
    return None


def _may_be_too_large(fault: SourceError) -> bool:
    """A hundred releases with many assets can be too much for GitHub, the connection or a page's limit."""
    return isinstance(fault, TransientError | TooLargeError | GivenUpError) and fault.status != 429


def _read(listings: Listings, url: str) -> Listing:
    try:
        return listings.read(url, _parse, _signed)
    except SourceError as fault:
        # A stale token is refused even where none is needed.
        if fault.status != 401 or not _token():
            raise
    return listings.read(url, _parse, lambda _: _HEADERS)


def _signed(url: str) -> Mapping[str, str]:
    """A token is for the GitHub that GITHUB_API_URL names, and goes to no other."""
    is_for_token = url.startswith(f"{locations.github_api()}/")
    return _HEADERS | ({"Authorization": f"Bearer {_token()}"} if is_for_token and _token() else {})


def _token() -> str:
    token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("The GitHub token holds a character that no token has.", "Set GH_TOKEN again.")
    return token


def _parse(data: bytes, url: str) -> list[Link]:
    answer = json.loads(data)
    releases = answer if isinstance(answer, list) else [{"assets": answer["assets"]}]
    return [link for release in releases for link in _links(release, url)]


def _links(release: Any, url: str) -> Iterator[Link]:
    match release:
        case {"assets": list(assets)} if not release.get("draft"):
            for asset in assets:
                match asset:
                    case {"browser_download_url": str(href)} if asset.get("state", "uploaded") == "uploaded":
                        digest = str(asset.get("digest")).removeprefix("sha256:")
                        yield from filter(None, [link_to(href, url, digest, asset.get("size"))])
