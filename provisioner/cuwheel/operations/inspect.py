"""Read the facts of wheels that are given by path or by URL."""

from dataclasses import replace
from pathlib import Path

from cuwheel.core.progress import Listener
from cuwheel.fetch.locations import hash_in, is_url, name_of, parse_location, with_plus_quoted
from cuwheel.sources.candidate import Candidate
from cuwheel.wheel.read import read_wheel


def inspect_wheel(given: str | Path, listener: Listener) -> Candidate:
    """Read a wheel's facts. A URL is downloaded into the cache, where `install` finds it."""
    place = parse_location(given) if isinstance(given, str) and is_url(given) else Path(given)
    if isinstance(place, Path):
        return Candidate.of_file(place, read_wheel(place))
    from cuwheel.core.cache import lease
    from cuwheel.fetch.fetcher import Fetcher
    from cuwheel.fetch.request import DownloadRequest

    request = DownloadRequest(name_of(place), hash_in(str(given)), None, (with_plus_quoted(place),))
    with lease("downloads"), Fetcher(listener) as fetcher:
        path = fetcher.fetch(request)
        return replace(Candidate.of_file(path, read_wheel(path, file=request.name)), download=request)
