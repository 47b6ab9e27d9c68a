"""Parse a page of the simple API (PEP 503, 691 and 658) or a find-links page."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any
from urllib.parse import urljoin

from cuwheel.sources.links import Link, link_to, valid_hash

ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.5, text/html;q=0.4"

_METADATA_KEYS = ("core-metadata", "dist-info-metadata")


def parse_page(data: bytes, url: str) -> list[Link]:
    """The wheels on the page at `url`. Its first character tells JSON, which static hosts mislabel."""
    text = data.decode(json.detect_encoding(data), "replace")
    if text.lstrip().startswith("{"):
        return list(_json_links(json.loads(text)["files"], url))
    parser = _Anchors(url)
    # Old Pythons assert on a malformed `<![`. The links before it still count.
    with suppress(AssertionError):
        parser.feed(text)
    if parser.asks_for_password and not parser.links:
        raise ValueError("a sign-in page")
    return parser.links


def _json_links(files: list[Any], url: str) -> Iterator[Link]:
    for file in files:
        if isinstance(file, dict) and isinstance(href := file.get("url"), str):
            metadata = file.get("core-metadata") or file.get("dist-info-metadata")
            python, uploaded = file.get("requires-python"), file.get("upload-time")
            more = (
                (valid_hash(_sha256_of(metadata)) or "") if metadata else None,
                python if isinstance(python, str) else None,
                bool(file.get("yanked")),
                str(uploaded) if uploaded else None,
            )
            if link := link_to(href, url, _sha256_of(file.get("hashes")), file.get("size"), *more):
                yield link


def _sha256_of(hashes: object) -> object:
    return hashes.get("sha256") if isinstance(hashes, dict) else None


class _Anchors(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.links: list[Link] = []
        self.asks_for_password = False
        self._page = self._base = url

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if tag == "base" and self._base is self._page:
            with suppress(ValueError):
                base = urljoin(self._page, attributes.get("href", ""))
                # Another scheme would lift the rules on what a page may link to.
                self._base = base if base.partition(":")[0] == self._page.partition(":")[0] else self._page
        elif tag == "input":
            self.asks_for_password |= attributes.get("type", "").lower() == "password"
        elif tag == "a" and (link := link_to(attributes.get("href", ""), self._base)):
            self.links.append(
                link._replace(
                    metadata=_metadata_hash(attributes),
                    requires_python=attributes.get("data-requires-python") or None,
                    is_yanked="data-yanked" in attributes,
                    uploaded=attributes.get("data-upload-time") or None,
                )
            )


def _metadata_hash(attributes: Mapping[str, str]) -> str | None:
    for key in _METADATA_KEYS:
        if (value := attributes.get(f"data-{key}")) not in (None, "false"):
            return valid_hash(str(value).removeprefix("sha256=")) or ""
    return None
