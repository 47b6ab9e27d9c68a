"""Turn the user's flags and pip's settings into the list of channels to search."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cuwheel.errors import InputError
from cuwheel.fetch.locations import is_url, parse_location, redacted
from cuwheel.fetch.pip_config import index_url, pip_settings
from cuwheel.fingerprint import note_path
from cuwheel.sources.channel import PACKAGE_INDEX, Channel, Kind
from cuwheel.sources.channel_file import check_url, load_channels


def choose_channels(
    names: Sequence[str], indexes: Sequence[str], find_links: Sequence[str], *, no_index: bool
) -> list[Channel]:
    """Those on the command line, then those of the channels files, then the package index."""
    known = {channel.name: channel for channel in load_channels()}
    named = [_by_name(name, known) for name in names]
    named += [_given("index", url) for url in indexes]
    named += [_given("find-links", url) for url in find_links]
    others = [each for each in known.values() if replace(each, is_named=True) not in named]
    return list(dict.fromkeys([*named, *others, *(() if no_index else package_index())]))


def _by_name(given: str, known: dict[str, Channel]) -> Channel:
    if given.startswith("github:"):
        return _given("github", given)
    if given.lower().startswith("hf://"):
        return _given("hub", given)
    if channel := known.get(given.lower()):
        return replace(channel, is_named=True)
    if is_url(given) or "/" in given:
        fix = "Write github:OWNER/REPO or hf://OWNER/NAME. For a URL or directory, use --find-links."
    else:
        import difflib

        near = difflib.get_close_matches(given.lower(), known, n=1)
        fix = f"Did you mean {near[0]}?" if near else f"The channels are: {', '.join(known) or 'none'}."
    raise InputError(f"There is no channel named {given}.", fix)


def _given(kind: Kind, given: str) -> Channel:
    kind = "hub" if given.lower().startswith("hf://") else kind
    try:
        url = check_url(kind, given)
    except ValueError as failure:
        raise InputError(f"{failure}.", "Correct the source.") from None
    if kind in ("github", "hub"):
        return Channel(name=given, kind=kind, url=url, is_named=True)
    if isinstance(place := parse_location(url), Path):
        note_path(place)
        if not place.exists():
            raise InputError(f"There is no file or directory {place}.", f"Check the path after --{kind}.")
    return Channel(name=redacted(place), kind=kind, url=url, is_named=True)


def package_index() -> Iterator[Channel]:
    settings = pip_settings()
    if settings.get("no-index", "0").lower() in ("0", "no", "false", "off", "n", "f"):
        for url in [index_url(settings), *settings.get("extra-index-url", "").split()]:
            yield Channel(name=PACKAGE_INDEX, kind="index", url=url)
    for url in settings.get("find-links", "").split():
        yield Channel(name=PACKAGE_INDEX, kind="find-links", url=url)
