"""Find a manifest by a path, a URL or a shipped name, and read it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from cuwheel.core.errors import InputError
from cuwheel.core.formatting import shell_command
from cuwheel.core.progress import Listener, null_listener
from cuwheel.documents.shipped import locate
from cuwheel.fetch.copies import load_copy
from cuwheel.fetch.documents import read_cached
from cuwheel.fetch.locations import (
    Location,
    is_url,
    join_location,
    name_of,
    parent_location,
    parse_location,
    redacted,
)
from cuwheel.manifest.model import MANIFEST_NAME, Manifest, ManifestEntry
from cuwheel.manifest.schema import parse_manifest
from cuwheel.manifest.sums import SUMS_NAME, is_wheel_to_pin, parse_sums
from cuwheel.wheel.facts import facts_from_name


def load_manifest(
    given: str | Path, listener: Listener = null_listener, *, offline: bool = False
) -> Manifest:
    """Read a manifest from a file, a URL, a shipped name, or a directory or source.

    Such a place has `manifest.yaml`, or else `SHA256SUMS.txt`, whose wheels then make the manifest.
    """
    location = find_manifest(str(given))
    if name_of(location) == SUMS_NAME:
        return _from_sums(location, listener, offline) or _missing(location)
    is_place = name_of(location) == MANIFEST_NAME and not str(given).endswith(MANIFEST_NAME)
    sums = join_location(parent_location(location), SUMS_NAME)
    if (
        is_place
        and offline
        and isinstance(location, str)
        and not load_copy(location)
        and load_copy(str(sums))
    ):
        text = None
    else:
        text = read_cached(location, listener, offline=offline)
    if text is None:
        return (_from_sums(sums, listener, offline) if is_place else None) or _missing(location)
    manifest = parse_manifest(text, location)
    is_shipped = isinstance(location, Path) and not (is_url(str(given)) or Path(given).exists())
    return replace(manifest, given=str(given)) if is_shipped else manifest


def _from_sums(location: Location, listener: Listener, offline: bool) -> Manifest | None:
    if (text := read_cached(location, listener, offline=offline)) is None:
        return None
    sums = parse_sums(text, redacted(location))
    wheels = tuple(_entry(file, sha256) for file, sha256 in sums.items() if is_wheel_to_pin(file))
    return Manifest(
        sources=(".",), wheels=wheels, location=location, given=redacted(parent_location(location))
    )


def _entry(file: str, sha256: str) -> ManifestEntry:
    """A browser may have saved the wheel under another name, which is then its URL."""
    from cuwheel.wheel.metadata import without_browsers_changes

    directory, slash, saved = file.rpartition("/")
    named = directory + slash + facts_from_name(without_browsers_changes(saved)).file
    return ManifestEntry(file=named, sha256=sha256, url=None if named == file else file)


def _missing(location: Location) -> NoReturn:
    directory = location.parent if isinstance(location, Path) and location.name == MANIFEST_NAME else Path()
    is_name = re.fullmatch(r"[A-Za-z0-9][\w.-]*", str(directory)) and directory.is_dir()
    as_package = (
        f'\nIf you mean the package and not this directory, write "{directory}>=0".' if is_name else ""
    )
    raise InputError(
        f"There is no manifest at {redacted(location)}.",
        f"Check the path or URL, or make one: cuwheel pin SOURCE --manifest {MANIFEST_NAME}\n"
        "To choose among the wheels there, give a package's name and --find-links." + as_package,
    )


def find_manifest(given: str) -> Location:
    if given.lower().endswith(".whl"):
        raise InputError(
            f"{given} is a wheel, not a manifest.",
            f"Pin it first: cuwheel pin {shell_command(given)} --manifest {MANIFEST_NAME}",
        )
    if is_url(given):
        place = parse_location(given)
        is_file = name_of(place).lower().endswith((".yaml", ".yml", ".json", SUMS_NAME.lower()))
        return place if is_file else join_location(place, MANIFEST_NAME)
    if Path(given, MANIFEST_NAME).is_file() or Path(given, SUMS_NAME).is_file():
        return Path(given, MANIFEST_NAME)
    try:
        return locate("manifests", given)
    except InputError:
        if Path(given).is_dir():
            return Path(given, MANIFEST_NAME)
        raise
