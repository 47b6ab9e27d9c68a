"""Find a manifest by a path, a URL or a shipped name, and read it."""

from dataclasses import replace
from pathlib import Path

from cuwheel.errors import InputError
from cuwheel.fetch.documents import read_cached
from cuwheel.fetch.locations import Location, is_url, join_location, name_of, parse_location, redacted
from cuwheel.manifest.model import MANIFEST_NAME, Manifest
from cuwheel.manifest.schema import parse_manifest
from cuwheel.manifest.shipped import locate
from cuwheel.progress import Listener, null_listener
from cuwheel.quoting import shell_command


def load_manifest(
    given: str | Path, listener: Listener = null_listener, *, offline: bool = False
) -> Manifest:
    """Read a manifest from a file, a URL, a directory or source with `manifest.yaml`, or a shipped name."""
    location = find_manifest(str(given))
    text = read_cached(location, listener, offline=offline)
    if text is None:
        raise InputError(
            f"There is no manifest at {redacted(location)}.",
            f"Check the URL, or make one: cuwheel pin SOURCE --manifest {MANIFEST_NAME}",
        )
    manifest = parse_manifest(text, location)
    is_shipped = isinstance(location, Path) and not (is_url(str(given)) or Path(given).exists())
    return replace(manifest, given=str(given)) if is_shipped else manifest


def find_manifest(given: str) -> Location:
    if given.lower().endswith(".whl"):
        raise InputError(
            f"{given} is a wheel, not a manifest.",
            f"Pin it first: cuwheel pin {shell_command(given)} --manifest {MANIFEST_NAME}",
        )
    if is_url(given):
        place = parse_location(given)
        is_file = name_of(place).lower().endswith((".yaml", ".yml", ".json"))
        return place if is_file else join_location(place, MANIFEST_NAME)
    if Path(given, MANIFEST_NAME).is_file():
        return Path(given, MANIFEST_NAME)
    try:
        return locate("manifests", given)
    except InputError:
        if Path(given).is_dir():
            return Path(given, MANIFEST_NAME)
        raise
