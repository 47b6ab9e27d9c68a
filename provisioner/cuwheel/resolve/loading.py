"""Download candidates and read their facts from the wheels themselves."""

import itertools
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from cuwheel.core.cache import lease
from cuwheel.core.cancellation import stop_on
from cuwheel.core.errors import IntegrityError
from cuwheel.core.files import LinkMode, sha256_of
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.locations import Location
from cuwheel.fetch.request import DownloadRequest
from cuwheel.fetch.store import mark_used
from cuwheel.fetch.threads import result_of
from cuwheel.machine.model import Machine
from cuwheel.projects.flags import BuildFlags
from cuwheel.resolve.session import Session
from cuwheel.sources.candidate import Candidate
from cuwheel.wheel.facts import WheelFacts
from cuwheel.wheel.payload import payload_of
from cuwheel.wheel.sources import read_start

if TYPE_CHECKING:
    from cuwheel.fetch.fetcher import Fetcher
    from cuwheel.fetch.unpacker import Unpacker
    from cuwheel.projects.checkout import Checkout
    from cuwheel.wheel.unpack import UnpackedWheel

_AT_ONCE = 6


class SourceBuilder(Protocol):
    def require_tools(self, checkouts: Iterable["Checkout"], machine: Machine) -> None:
        """Raise now if something is not installed that one of these builds will need."""

    def build(
        self,
        checkout: "Checkout",
        machine: Machine,
        beside: Sequence[Candidate],
        *,
        only_to_describe: bool,
        flags: BuildFlags,
    ) -> "Checkout":
        """Leave its wheel in the cache, and return it with what that says. `beside` are the plan's wheels."""


class WheelLoader:
    """Downloads, verifies and reads the wheels that the resolver has chosen.

    From its first download to the end of the `with` block, the cache is not cleaned. Before that it writes
    nothing, so an install with nothing to do needs no cache.
    """

    def __init__(
        self,
        session: Session,
        new_directory: Callable[[], Path] | None = None,
        link_mode: LinkMode | None = None,
        *,
        only_to_judge: bool = False,
        builder: SourceBuilder | None = None,
    ) -> None:
        """With `new_directory`, a wheel is unpacked and read from its files, so it is inflated only once."""
        self.listener = session.listener
        self.only_to_judge = only_to_judge
        self.builder = builder
        self._connection = session
        self._offline = session.policy.offline
        self._new_directory = new_directory
        self._link_mode = link_mode
        self._loaded: dict[DownloadRequest, Candidate] = {}
        self._lease: ExitStack | None = None

    def __enter__(self) -> "WheelLoader":
        return self

    def __exit__(self, *_: object) -> None:
        if self._lease:
            self._lease.close()

    def load(
        self, candidates: Sequence[Candidate], unread: Collection[str] = (), repairs: Collection[str] = ()
    ) -> list[Candidate]:
        """Return the same candidates, verified and with the facts of their files.

        The libraries of the packages in `unread` are not read. Every file of those in `repairs` is hashed.
        """
        if new := [wheel for wheel in candidates if wheel.download not in self._loaded]:
            if self._lease is None:
                self._lease = ExitStack()
                self._lease.enter_context(lease("downloads"))
            self._loaded |= {wheel.download: wheel for wheel in self._load(new, unread, repairs)}
        return [self._loaded[wheel.download] for wheel in candidates]

    @cached_property
    def _unpacker(self) -> "Unpacker":
        from cuwheel.fetch.unpacker import Unpacker

        return Unpacker(self.listener, self._link_mode)

    def _load(
        self, candidates: Sequence[Candidate], unread: Collection[str], repairs: Collection[str]
    ) -> list[Candidate]:
        """Read each wheel while the others still download. No reader outlives the call, however it ends."""
        from concurrent.futures import ThreadPoolExecutor

        from cuwheel.fetch.fetcher import Fetcher

        unpacker = self._unpacker if self._new_directory else None
        linked = [
            None if wheel.name in repairs else self._linked(wheel, wheel.name not in unread)
            for wheel in candidates
        ]
        candidates = [wheel for wheel, done in zip(candidates, linked, strict=True) if not done]
        stop, futures = threading.Event(), []
        pool = ThreadPoolExecutor(_AT_ONCE, initializer=stop_on, initargs=(stop,))
        try:
            with Fetcher(
                self.listener,
                offline=self._offline,
                locate=self._locate,
                settings=self._connection.settings,
            ) as fetcher:
                for candidate, file in _verified(self._located(candidates), fetcher):
                    directory = self._new_directory() if self._new_directory else None
                    binaries, trust_record = candidate.name not in unread, candidate.name not in repairs
                    futures.append(
                        pool.submit(self._read, candidate, file, directory, binaries, trust_record)
                    )
            return [*filter(None, linked), *map(result_of, futures)]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
            if unpacker:
                unpacker.trim()

    def _linked(self, candidate: Candidate, binaries: bool) -> Candidate | None:
        """Load it from its tree alone, if hard links are wanted and that looks unchanged."""
        request = candidate.download
        if not (self._new_directory and self._unpacker.links and request.sha256):
            return None
        if not (file := candidate.file or request.local_copy()):
            return None
        if file.parent.name == request.sha256:
            mark_used(file.parent)
        unpacked = self._unpacker.link(request.sha256, self._new_directory, file=request.name)
        return self._with_facts(candidate, file, request.sha256, unpacked, binaries) if unpacked else None

    def _located(self, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
        if self._offline or not any(wheel.download.on_index for wheel in candidates):
            return candidates
        from cuwheel.sources.locate import located_on_index

        return located_on_index(candidates, self._connection)

    def _locate(self, request: DownloadRequest, connection: Connection) -> Location:
        from cuwheel.sources.locate import place_on_index

        return place_on_index(request, connection, offline=self._offline)

    def _read(
        self, candidate: Candidate, file: Path, directory: Path | None, binaries: bool, trust_record: bool
    ) -> Candidate:
        name, sha256 = candidate.download.name, candidate.download.sha256 or sha256_of(file)
        if directory is None:
            from cuwheel.wheel.read import read_wheel

            facts = read_wheel(file, file=name, sha256=sha256)
            return replace(candidate, file=file, facts=facts.with_claims_of(candidate.facts.label))
        unpacked = self._unpacker.unpack(file, sha256, directory, file=name, trust_record=trust_record)
        if binaries and candidate.facts.is_pure and not candidate.is_pinned:
            with suppress(IntegrityError):  # What looks like a damaged library in a pure wheel is test data.
                return self._with_facts(candidate, file, sha256, unpacked, binaries)
            binaries = False
        return self._with_facts(candidate, file, sha256, unpacked, binaries)

    def _with_facts(
        self, candidate: Candidate, file: Path, sha256: str, unpacked: "UnpackedWheel", binaries: bool
    ) -> Candidate:
        from cuwheel.fetch.stored_facts import remembered

        def read() -> WheelFacts:
            from cuwheel.wheel.read import read_unpacked

            return read_unpacked(unpacked.directory / unpacked.dist_info, file=name, files=files)

        name = candidate.download.name
        files = {
            member: unpacked.path_of(member)
            for member in unpacked.files
            if binaries or ".dist-info/" in member
        }
        facts = replace(
            remembered(self._unpacker.store.root / sha256, name, files, read),
            sha256=sha256,
            size=file.stat().st_size,
            level="binaries" if binaries else "metadata",
            payload=payload_of(unpacked.files, lambda member: read_start(unpacked.path_of(member))),
        )
        return replace(
            candidate, file=file, unpacked=unpacked, facts=facts.with_claims_of(candidate.facts.label)
        )


def _verified(candidates: Sequence[Candidate], fetcher: "Fetcher") -> Iterator[tuple[Candidate, Path]]:
    yield from ((wheel, wheel.file) for wheel in candidates if wheel.file)
    to_fetch = {wheel.download: wheel for wheel in candidates if not wheel.file}
    yield from ((to_fetch[request], path) for request, path in fetcher.fetch_all(list(to_fetch)))


@contextmanager
def scratch_loader(
    session: Session, *, only_to_judge: bool = False, builder: SourceBuilder | None = None
) -> Iterator[WheelLoader]:
    """A loader for wheels that are judged and not installed. It unpacks them into a temporary directory."""
    import tempfile

    with tempfile.TemporaryDirectory() as directory:
        paths = (Path(directory, str(number)) for number in itertools.count())
        with WheelLoader(
            session, paths.__next__, "copy", only_to_judge=only_to_judge, builder=builder
        ) as loader:
            yield loader
