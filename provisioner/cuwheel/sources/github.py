"""List the wheels in a GitHub repository's releases."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from cuwheel.core.errors import InputError
from cuwheel.fetch.errors import NotFoundError, SourceError, TooLargeError
from cuwheel.fetch.locations import github_api, is_github_api
from cuwheel.sources.links import Link, link_to
from cuwheel.sources.listings import Listing, Listings

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_ASSET = re.compile(r"/([\w.-]+/[\w.-]+)/releases/download/(.+)/[^/]+", re.ASCII)


def read_releases(listings: Listings, repository: str) -> Listing:
    """`repository` is OWNER/REPO for all its releases, or OWNER/REPO@TAG for one."""
    name, _, tag = repository.partition("@")
    url = f"{github_api()}/repos/{name}/releases"
    try:
        return _read(listings, f"{url}/tags/{quote(tag, safe='')}" if tag else f"{url}?per_page=100")
    except NotFoundError:
        what = "repository or tag" if tag else "repository"
        raise SourceError(
            f"there is no such {what}", "Check its name. A private one needs GH_TOKEN."
        ) from None
    except SourceError as fault:
        # A hundred releases with many assets can be too much for GitHub, or for the limit of a page.
        if tag or not (fault.status in (502, 504) or isinstance(fault, TooLargeError)):
            raise
    return _read(listings, f"{url}?per_page=20")


def digest_of(listings: Listings, link: Link) -> str | None:
    """The SHA-256 that GitHub has for a release's asset, which other pages link to without one."""
    parts = urlsplit(str(link.location))
    asset = _ASSET.fullmatch(parts.path)
    if asset and parts.hostname == str(urlsplit(github_api()).hostname).removeprefix("api."):
        with suppress(SourceError):
            links, failure = read_releases(listings, f"{asset[1]}@{unquote(asset[2])}")
            return next((asset.sha256 for asset in links if asset.file == link.file and not failure), None)
    return None


def _read(listings: Listings, url: str) -> Listing:
    try:
        return listings.read(url, _parse, _signed)
    except SourceError as fault:
        # A stale token is refused even where none is needed.
        if fault.status != 401 or not _token():
            raise
    return listings.read(url, _parse, lambda _: _HEADERS)


def _signed(url: str) -> Mapping[str, str]:
    return _HEADERS | ({"Authorization": f"Bearer {_token()}"} if _token() and is_github_api(url) else {})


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
