"""Turn the user's flags and pip's settings into the list of channels to search."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.fetch.locations import is_url, parse_location, redacted
from cuwheel.fetch.pip_config import PipSettings, default_index
from cuwheel.sources.channel import PACKAGE_INDEX, Channel, Kind
from cuwheel.sources.channel_file import check_url, load_channels
from cuwheel.sources.options import SearchOptions


def choose_channels(options: SearchOptions, settings: PipSettings) -> list[Channel]:
    """List a run's channels: those that the user names, those of the channels files, the package index."""
    known = {channel.name: channel for channel in load_channels()}
    named = [_by_name(name, known) for name in options.channels]
    named += [_given("index", url) for url in options.indexes]
    named += [_given("find-links", url) for url in options.find_links]
    named += [
        replace(_given(kind, url), packages=(name,), is_only_source=True)
        for name, (kind, url) in options.only_sources.items()
    ]
    others = [channel for channel in known.values() if replace(channel, is_named=True) not in named]
    if settings.index_of_file:
        others = [channel for channel in others if channel.packages]
    index = [] if options.no_index else list(package_index(settings))
    # An extra index comes before the package index, which the package index itself must never do.
    public = [channel for channel in named if not channel.is_only_source and _is_public(channel, settings)]
    if public and not options.no_index:
        named = [channel for channel in named if channel not in public]
        if settings.index_of_file and not _is_public(index[0], settings):
            named.append(replace(index.pop(0), is_package_index=False))
        have = {channel.place for channel in index}
        index += [_as_package_index(channel, settings) for channel in public if channel.place not in have]
    return list(dict.fromkeys([*named, *others, *index]))


def package_index(settings: PipSettings) -> Iterator[Channel]:
    """pip's indexes, or else the one that a requirements file names; and then pip's `find-links`."""
    if settings.index_of_file:
        yield _as_package_index(_given("index", settings.index_of_file), settings)
    elif not settings.is_on("no-index"):
        for number, url in enumerate(settings.indexes):
            is_default = number == 0 and not settings.get("index-url")
            yield Channel(
                name=PACKAGE_INDEX, kind="index", url=url, is_package_index=True, is_default=is_default
            )
    for url in settings.words("find-links"):
        yield Channel(name=PACKAGE_INDEX, kind="find-links", url=url, is_package_index=True)


def _is_public(channel: Channel, settings: PipSettings) -> bool:
    """Whether a named index is the one from which everybody's packages come."""
    return channel.kind == "index" and channel.place in (_place(settings.indexes[0]), _place(default_index()))


def _as_package_index(named: Channel, settings: PipSettings) -> Channel:
    """Make a named index the package index. Unless it is pip's, its URL stays its name, for `freeze`."""
    if named.place == _place(settings.indexes[0]):
        return replace(named, name=PACKAGE_INDEX, is_package_index=True, is_named=False)
    return replace(named, is_package_index=True, is_named=not _is_public(named, settings))


def _place(url: str) -> str:
    return Channel(name="", kind="index", url=url).place


def _by_name(given: str, known: dict[str, Channel]) -> Channel:
    if given.startswith("github:"):
        return _given("github", given)
    if given.lower().startswith("hf://"):
        return _given("hub", given)
    if channel := known.get(given.lower()):
        return replace(channel, is_named=True)
    if is_url(given) or "/" in given:
        fix = "Write github:OWNER/REPO or hf://datasets/OWNER/NAME. For a URL or directory, use --find-links."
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
    if isinstance(place := parse_location(url), Path) and not place.exists():
        raise InputError(f"There is no file or directory {place}.", f"Check the path after --{kind}.")
    return Channel(name=redacted(place), kind=kind, url=url, is_named=True)
