"""The pages of the simple repository API, as HTML (PEP 503) and JSON (PEP 691, with PEP 700's keys)."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cuwheel_builder.index.model import SiteWheel
from cuwheel_builder.publish.rendering import render

Page = tuple[str, str]
"""A path in the site, and its text."""


def index_pages(offers: Iterable[SiteWheel]) -> Iterator[Page]:
    ordered = sorted(offers, key=lambda offer: (offer.index, offer.project, offer.entry.file))
    for index, in_index in groupby(ordered, lambda offer: offer.index):
        projects = {name: list(group) for name, group in groupby(in_index, lambda offer: offer.project)}
        listing = {"meta": {"api-version": "1.1"}, "projects": [{"name": name} for name in projects]}
        yield from _both_forms(index, listing)
        for name, group in projects.items():
            yield from _both_forms(f"{index}/{name}", _project(name, group))


def _both_forms(directory: str, page: dict[str, Any]) -> Iterator[Page]:
    yield f"{directory}/index.json", json.dumps(page, indent=1) + "\n"
    top = "../" * len(directory.split("/"))
    yield f"{directory}/index.html", render("index", "simple.html", title=directory, top=top, page=page)


def _project(name: str, offers: Sequence[SiteWheel]) -> dict[str, Any]:
    # Version 1.1 promises sizes, which an entry that was written by hand may lack.
    sized = all(offer.entry.size is not None for offer in offers)
    return {
        "meta": {"api-version": "1.1" if sized else "1.0"},
        "name": name,
        "versions": [str(version) for version in sorted({offer.entry.wheel.version for offer in offers})],
        "files": [_file(offer) for offer in offers],
    }


def _file(offer: SiteWheel) -> dict[str, Any]:
    keys = {
        "filename": offer.entry.wheel.file,
        "url": offer.url if urlsplit(offer.url).scheme else f"../../{offer.url}",
        "hashes": {"sha256": offer.entry.sha256},
        "size": offer.entry.size,
        "requires-python": _specifier(offer.entry.wheel.requires_python),
        "core-metadata": offer.metadata and {"sha256": hashlib.sha256(offer.metadata).hexdigest()},
    }
    return {key: value for key, value in keys.items() if value}


def _specifier(text: str | None) -> str | None:
    try:
        return str(SpecifierSet(text or ""))
    except InvalidSpecifier:
        return None
