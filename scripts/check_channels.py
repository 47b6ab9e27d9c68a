"""Read each channel of a channels file, by default the shipped one, and fail if one has changed.

A channel has changed if it cannot be read, lists no wheel of a package that it is said to carry, or lists
a package that it is not said to. One whose pages are by torch and CUDA is tried with each pair that PyTorch
has built, newest first. This asks the live hosts, so set GH_TOKEN.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cuwheel.core.progress import null_listener
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import SourceError
from cuwheel.fetch.pages import get_page
from cuwheel.machine.model import Machine
from cuwheel.sources.channel import Channel
from cuwheel.sources.channel_file import SHIPPED, read_channels
from cuwheel.sources.channels import Channels
from cuwheel.sources.listings import Listings
from cuwheel.sources.published import candidate_of
from cuwheel.variants import releases
from cuwheel.variants.names import normalize_name

_GENERAL_INDEXES = {"pytorch", "nvidia", "jetson-ai-lab"}
"""These also list hundreds of packages for which they are not to be asked."""
_ORDINARY = {"decord"}
"""Their wheels on the package index serve, so no channel is asked for them."""
_PROJECT_LINK = re.compile(r"""href=["'](?:[^"']*/)?([\w.-]+?)(?:/(?:index\.html)?)?["']""")


def machines(channel: Channel) -> Iterator[Machine]:
    if not channel.is_template:
        yield Machine()
        return
    for torch in reversed(releases.TORCH_RELEASES):
        for cuda in releases.torch_builds(torch):
            yield Machine(torch=f"{torch}.0", torch_cuda=cuda)


def change_in(channel: Channel, listings: Listings) -> str | None:
    missing, asked, listed = list(channel.packages), set(), set()
    for machine in machines(channel):
        if not missing or (urls := tuple(channel.urls_for(machine))) in asked:
            continue
        asked.add(urls)
        source = Channels([channel], machine, listings)
        for name in missing:
            source.prefetch(name, [channel])
        for name in list(missing):
            (result,) = source.search(name, [channel])
            if result.failure:
                return f"cannot be read: {result.failure.cause}"
            if any(map(candidate_of, result.wheels)):
                missing.remove(name)
        if channel.name not in _GENERAL_INDEXES:
            listed.update(projects_of(channel, source))
    changes = {
        "lists no wheel of": missing,
        "now also lists": sorted(listed.difference(channel.packages, _ORDINARY)),
    }
    return "; ".join(f"{change} {', '.join(names)}" for change, names in changes.items() if names) or None


def projects_of(channel: Channel, source: Channels) -> Iterator[str]:
    """The packages of which the channel has a wheel. An index names them on its first page, if it has one."""
    if channel.kind != "index":
        yield from source.projects_seen(channel)
        return
    for url, *_ in channel.urls_for(source.machine):
        with suppress(SourceError):
            _, page = get_page(source.listings.connection.client, f"{url.rstrip('/')}/")
            for name in set(map(normalize_name, _PROJECT_LINK.findall(page.decode(errors="replace")))):
                if name not in channel.packages and source.search(name, [channel])[0].wheels:
                    yield name


def main(file: Path) -> int:
    changes = []
    with Connection(null_listener) as connection:
        for channel in read_channels(file).channels:
            changes.append(change := change_in(channel, Listings(connection, refresh=True)))
            print(f"{channel.name}: {change or 'unchanged'}", flush=True)
    return int(any(changes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=SHIPPED)
    sys.exit(main(parser.parse_args().file))
