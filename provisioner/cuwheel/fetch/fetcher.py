"""Get pinned files from the store, or else from the first of their sources that has the right bytes."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.errors import TransferError
from cuwheel.fetch.faults import (
    HEAD_BYTES,
    AbsentError,
    SourceError,
    WrongBytesError,
    all_failed,
    check_hash,
    check_size,
    refuse_stand_ins,
)
from cuwheel.fetch.partial import Partial
from cuwheel.fetch.sources import Location, name_of, resolve, shown
from cuwheel.fetch.store import Store
from cuwheel.fetch.threads import Workers
from cuwheel.files import sha256_of
from cuwheel.progress import Listener, Progress, unheard

if TYPE_CHECKING:
    from cuwheel.fetch.client import Client

FILES_AT_ONCE = 5


@dataclass(frozen=True)
class Wanted:
    name: str
    sha256: str
    size: int | None
    locations: tuple[Location, ...]
    on_index: bool = False
    """The package index is the last source."""


def fetch_file(address: str, sha256: str, *, size: int | None = None, listener: Listener = unheard) -> Path:
    """The verified file at a URL, an `hf://` name or a path. It belongs to the store: do not change it."""
    location = resolve(address)
    name = name_of(location).lstrip(".") or "file"
    with Fetcher(listener) as fetcher:
        ((_, path),) = fetcher.fetch_all([Wanted(name, sha256, size, (location,))])
    return path


class Fetcher:
    """Leaving the `with` block stops the downloads that are still running, and keeps what they have."""

    def __init__(self, listener: Listener = unheard, *, offline: bool = False) -> None:
        self._listener = listener
        self._offline = offline
        self._store = Store.pinned()
        self._workers = Workers(lambda: self._connected.hang_up() if self._connected else None)
        self._connecting = threading.Lock()
        self._connected: Client | None = None

    def __enter__(self) -> "Fetcher":
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.__exit__()
        if self._connected:
            self._connected.close()

    def fetch_all(self, files: Sequence[Wanted]) -> Iterator[tuple[Wanted, Path]]:
        """Yield each file as soon as it is verified. The largest start first, since they end last."""
        ordered = sorted(files, key=lambda wanted: -(wanted.size or 0))
        for wanted, outcome in self._workers.as_done(self._fetch, ordered, FILES_AT_ONCE):
            if isinstance(outcome, BaseException):
                raise outcome
            yield wanted, outcome

    def fetch_unpinned(self, address: str) -> Path:
        """Whatever the address serves now, for `pin` to measure."""
        from cuwheel.fetch.download import Download

        name = name_of(address).lstrip(".")
        with self._store.scratch() as folder:
            partial = Partial(folder)
            try:
                Download(self._client(), address, partial, name, None, self._listener).run()
            except SourceError as fault:
                raise all_failed(name, [(address, fault)]) from None
            return self._store.adopt(partial.path.replace(folder / name))

    def _fetch(self, wanted: Wanted) -> Path:
        if path := self._store.find(wanted.sha256):
            return path
        if self._store.files(wanted.sha256):
            self._listener(Progress("note", f"The cached copy of {wanted.name} is damaged, and is not used."))
        faults: list[tuple[Location, SourceError]] = []
        for location in [*wanted.locations, *([None] if wanted.on_index else [])]:
            if faults and not isinstance(faults[-1][1], AbsentError):
                failed = f"{shown(faults[-1][0])}: {faults[-1][1].cause}"
                self._listener(Progress("note", f"{failed}. Trying the next source."))
            try:
                if isinstance(location, Path):
                    return check_in_place(location, wanted.sha256, wanted.size)
                return self._into_store(location, wanted)
            except SourceError as fault:
                faults.append((location or Path("the package index"), fault))
        if not faults:
            raise TransferError(f"{wanted.name} has no source.", "Give one with --source.")
        raise all_failed(wanted.name, faults)

    def _into_store(self, address: str | None, wanted: Wanted) -> Path:
        """From an address, or with none from the package index."""
        if self._offline:
            raise AbsentError("not asked, and the cache has no copy", "Run it once without --offline.")
        with self._store.claim(wanted.sha256, self._listener) as folder:
            if path := self._store.find(wanted.sha256):
                return path
            if address is None:
                return self._from_index(wanted)
            partial = Partial(folder)
            self._download(address, partial, wanted)
            path = self._store.put(partial.path, wanted.sha256, wanted.name)
            partial.discard()
            return path

    def _download(self, address: str, partial: Partial, wanted: Wanted) -> None:
        from cuwheel.fetch.download import Download

        def sha256() -> str:
            return Download(self._client(), address, partial, wanted.name, wanted.size, self._listener).run()

        resumed = partial.received > 0
        try:
            found = sha256()
            if found != wanted.sha256 and resumed:
                # The wrong bytes may be those that another source left, so this one gets a clean try.
                partial.discard()
                found = sha256()
            if found != wanted.sha256:
                partial.discard()
            check_hash(found, wanted.sha256)
        except WrongBytesError:
            if not partial.received:
                partial.discard()
            raise

    def _from_index(self, wanted: Wanted) -> Path:
        from cuwheel.fetch.index import download_pinned

        self._listener(Progress("note", f"Fetching {wanted.name} from the package index."))
        with self._store.scratch() as folder:
            file = download_pinned(wanted.name, wanted.sha256, folder)
            check_hash(sha256_of(file), wanted.sha256)
            return self._store.put(file, wanted.sha256, wanted.name)

    def _client(self) -> "Client":
        """Made on first use: importing requests takes longer than many a cached install."""
        with self._connecting:
            if self._connected is None:
                from cuwheel.fetch.client import Client

                self._connected = Client(self._listener)
            return self._connected


def check_in_place(path: Path, sha256: str, size: int | None = None) -> Path:
    try:
        try:
            check_size(path.stat().st_size, size)
            check_hash(sha256_of(path), sha256)
        except WrongBytesError:
            with path.open("rb") as stream:
                refuse_stand_ins(stream.read(HEAD_BYTES))
            raise
    except (FileNotFoundError, NotADirectoryError):
        raise AbsentError(
            "there is no such file", "Check the folder, or give another with --source."
        ) from None
    except OSError as failure:
        raise SourceError(f"it cannot be read: {failure.strerror}", "Check its permissions.") from None
    return path
