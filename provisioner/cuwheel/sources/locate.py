"""Learn where pinned wheels are on the package index, and how large downloads are, without downloading."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import SourceError
from cuwheel.fetch.pip_config import needs_pips_connection, pip_settings
from cuwheel.fetch.ranges import NoRangesError, RemoteFile
from cuwheel.machine.model import Machine
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.channel_options import package_index
from cuwheel.sources.channels import Channels
from cuwheel.sources.listings import Listings

_AT_ONCE = 12


def located_on_index(candidates: Sequence[Candidate], connection: Connection) -> list[Candidate]:
    """The same candidates, with the index's URL where that is the one way to get them.

    Such a download can be resumed and shows progress, which pip's does not.
    """

    def is_wanted(wheel: Candidate) -> bool:
        return wheel.download.on_index and not (wheel.download.server or wheel.download.local_copy())

    names = {each.name for each in candidates if is_wanted(each)}
    if not names or needs_pips_connection(pip_settings()):
        return list(candidates)
    channels = Channels(list(package_index()), Machine(), Listings(connection))
    channels.prefetch((name, channel) for name in names for channel in channels.all)
    links = [
        wheel.link for name in names for each in channels.search(name, channels.all) for wheel in each.wheels
    ]

    def located(wheel: Candidate) -> Candidate:
        same = (
            each for each in links if each.file == wheel.facts.file and each.sha256 in (None, wheel.sha256)
        )
        link = next(same, None) if is_wanted(wheel) else None
        return replace(wheel, download=replace(wheel.download, on_index_at=link.location)) if link else wheel

    return list(map(located, candidates))


def download_sizes(
    candidates: Sequence[Candidate], connection: Connection, *, offline: bool
) -> dict[str, int | None]:
    """The size of each wheel that this machine lacks, by its file's name. None where no server tells."""

    def size_of(wheel: Candidate) -> int | None:
        if (size := wheel.download.size or wheel.facts.size) or offline or not wheel.download.server:
            return size
        with suppress(SourceError, NoRangesError):
            return RemoteFile(connection.client, wheel.download.server).size
        return None

    lacking = [each for each in candidates if not (each.file or each.download.local_copy())]
    sizes = {}
    lacking = lacking if offline else located_on_index(lacking, connection)
    for wheel, size in connection.workers.as_done(size_of, lacking, _AT_ONCE):
        if isinstance(size, BaseException):
            raise size
        sizes[wheel.facts.file] = size
    return dict(sorted(sizes.items()))
