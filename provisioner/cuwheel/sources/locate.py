"""Learn where pinned wheels are on the package index, and how large downloads are, without downloading."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import MismatchError, NotFoundError, SourceError
from cuwheel.fetch.locations import Location
from cuwheel.fetch.ranges import NoRangesError, RemoteFile
from cuwheel.fetch.request import DownloadRequest
from cuwheel.machine.model import Machine
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.channel_options import package_index
from cuwheel.sources.channels import Channels
from cuwheel.sources.listings import Listings
from cuwheel.variants.wheel_names import project_of_wheel

_AT_ONCE = 12


def located_on_index(candidates: Sequence[Candidate], connection: Connection) -> list[Candidate]:
    """The same candidates, with the index's URL where that is the one way to get them."""

    def is_wanted(wheel: Candidate) -> bool:
        return wheel.download.on_index and not (wheel.download.server or wheel.download.local_copy())

    if not (names := {wheel.name for wheel in candidates if is_wanted(wheel)}):
        return list(candidates)
    channels = _package_index(Listings(connection))
    for name in names:
        channels.prefetch(name, channels.all)

    def located(wheel: Candidate) -> Candidate:
        with suppress(SourceError):  # The download asks again, and says why it fails.
            return replace(
                wheel, download=replace(wheel.download, on_index_at=_find(wheel.download, channels))
            )
        return wheel

    return [located(wheel) if is_wanted(wheel) else wheel for wheel in candidates]


def place_on_index(request: DownloadRequest, connection: Connection, *, offline: bool = False) -> Location:
    """Where the package index has a pinned file. Raise SourceError if it does not."""
    return _find(request, _package_index(Listings(connection, offline)))


def _package_index(listings: Listings) -> Channels:
    return Channels(list(package_index(listings.connection.settings)), Machine(), listings)


def _find(request: DownloadRequest, channels: Channels) -> Location:
    """The hash pins the file, so any of pip's places will do."""
    results = channels.search(str(project_of_wheel(request.name)), channels.all)
    named = [link for result in results for link in result.links if link.file == request.name]
    for sha256 in (request.sha256, None):
        if link := next((link for link in named if link.sha256 == sha256), None):
            return link.location
    if failure := next((result.failure for result in results if result.failure), None):
        raise failure
    if named:
        raise MismatchError(f"its file of that name does not have the pinned SHA-256 {request.sha256}")
    raise NotFoundError("it has no such file", "Check pip's settings (`pip config list`), or add --source.")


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

    lacking = [
        wheel for wheel in candidates if not (wheel.file or wheel.project or wheel.download.local_copy())
    ]
    sizes = {}
    lacking = lacking if offline else located_on_index(lacking, connection)
    for wheel, size in connection.workers.as_done(size_of, lacking, _AT_ONCE):
        if isinstance(size, BaseException):
            raise size
        sizes[wheel.facts.file] = size
    return dict(sorted(sizes.items()))
