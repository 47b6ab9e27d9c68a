"""Get pinned files from the store, or else from the first of their sources that has the right bytes."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cuwheel.core.errors import TransferError
from cuwheel.core.files import sha256_of
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import (
    HEAD_BYTES,
    MismatchError,
    NotFoundError,
    SourceError,
    all_failed,
    check_hash,
    check_size,
    refuse_page_or_pointer,
)
from cuwheel.fetch.locations import Location, redacted
from cuwheel.fetch.partial import PartialDownload
from cuwheel.fetch.pip_config import PipSettings
from cuwheel.fetch.request import DownloadRequest
from cuwheel.fetch.store import Store
from cuwheel.fetch.unhashed import download_unhashed, last_download

FILES_AT_ONCE = 5


class Fetcher:
    """Downloads files into the store.

    Leaving the `with` block stops the downloads that are still running, and keeps what they have.
    """

    def __init__(
        self,
        listener: Listener = null_listener,
        *,
        offline: bool = False,
        locate: Callable[[DownloadRequest, Connection], Location] | None = None,
        settings: PipSettings | None = None,
    ) -> None:
        """`locate` finds a file on the package index, or raises SourceError."""
        self._locate = locate or _not_located
        self._listener = listener
        self._offline = offline
        self._connection = Connection(listener, settings)

    def __enter__(self) -> "Fetcher":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.__exit__()

    def fetch_all(self, files: Sequence[DownloadRequest]) -> Iterator[tuple[DownloadRequest, Path]]:
        """Yield each file as soon as it is verified. The largest start first, since they end last."""
        ordered = sorted(files, key=lambda request: -(request.size or 0))
        for request, outcome in self._connection.workers.as_done(self._fetch, ordered, FILES_AT_ONCE):
            if isinstance(outcome, BaseException):
                raise outcome
            yield request, outcome

    def fetch(self, request: DownloadRequest) -> Path:
        """The verified file. It belongs to the store or to a source, so do not change it."""
        ((_, path),) = self.fetch_all([request])
        return path

    def _fetch(self, request: DownloadRequest) -> Path:
        return self._pinned(request, request.sha256) if request.sha256 else self._unhashed(request)

    def _unhashed(self, request: DownloadRequest) -> Path:
        """Whatever its one location has now."""
        (location,) = request.locations
        try:
            if isinstance(location, Path):
                return location
            if not self._offline:
                return download_unhashed(self._connection.client, location, request.name, self._listener)
            if (last := last_download(location)) and (path := Store.pinned().find(last.parent.name)):
                return path
            raise _not_cached()
        except SourceError as fault:
            raise all_failed(request.name, [(location, fault)]) from None

    def _pinned(self, request: DownloadRequest, sha256: str) -> Path:
        if path := next(filter(None, (store.find(sha256) for store in request.stores)), None):
            return path
        if any(store.files(sha256) for store in request.stores):
            self._listener(
                Progress("note", f"The cached copy of {request.name} is damaged, and is not used.")
            )
        faults: list[tuple[Location, SourceError]] = []
        known = [*request.all_locations(), *filter(None, [request.on_index_at])]
        for location in [*known, *([None] if request.on_index and not request.on_index_at else [])]:
            if faults and not isinstance(faults[-1][1], NotFoundError):
                failed = f"{redacted(faults[-1][0])}: {faults[-1][1].cause}"
                self._listener(Progress("note", f"{failed}. Trying the next source."))
            try:
                location = location or self._locate(request, self._connection)
                if isinstance(location, Path):
                    return check_in_place(location, sha256, request.size)
                return self._into_store(location, request, sha256)
            except SourceError as fault:
                faults.append((location or Path("the package index"), fault))
        if not faults:
            raise TransferError(f"{request.name} has no source.", "Give one with --source.")
        raise all_failed(request.name, faults)

    def _into_store(self, url: str, request: DownloadRequest, sha256: str) -> Path:
        if self._offline:
            raise _not_cached()
        store = request.stores[0]
        with store.claim(sha256, self._listener) as directory:
            if path := store.find(sha256):
                return path
            partial = PartialDownload(directory)
            self._download(url, partial, request, sha256)
            path = store.put(partial.path, sha256, request.name)
            partial.discard()
            return path

    def _download(self, url: str, partial: PartialDownload, request: DownloadRequest, sha256: str) -> None:
        from cuwheel.fetch.download import Download

        def download() -> str:
            return Download(
                self._connection.client,
                url,
                partial,
                request.name,
                request.size,
                self._listener,
            ).run()

        resumed = partial.received > 0
        try:
            found = download()
            if found != sha256 and resumed:
                # The wrong bytes may be those that another source left, so this one gets a clean try.
                partial.discard()
                found = download()
            if found != sha256:
                partial.discard()
            check_hash(found, sha256)
        except MismatchError:
            if not partial.received:
                partial.discard()
            raise


def _not_located(request: DownloadRequest, connection: Connection) -> Location:
    raise NotFoundError("not asked")


def _not_cached() -> NotFoundError:
    return NotFoundError("not asked, and the cache has no copy", "Run it once without --offline.")


def check_in_place(path: Path, sha256: str, size: int | None = None) -> Path:
    try:
        try:
            check_size(path.stat().st_size, size)
            check_hash(sha256_of(path), sha256)
        except MismatchError:
            with path.open("rb") as stream:
                refuse_page_or_pointer(stream.read(HEAD_BYTES))
            raise
    except (FileNotFoundError, NotADirectoryError):
        raise NotFoundError(
            "there is no such file", "Check the directory, or give another with --source."
        ) from None
    except OSError as failure:
        raise SourceError(f"it cannot be read: {failure.strerror}", "Check its permissions.") from None
    return path
