"""Download candidates and read their facts from the wheels themselves."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.core.cancellation import POLL_SECONDS, checkpoint, stop_on
from cuwheel.core.files import LinkMode, sha256_of
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.locations import Location
from cuwheel.fetch.request import DownloadRequest
from cuwheel.fetch.store import mark_used
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.wheel.facts import WheelFacts

if TYPE_CHECKING:
    from concurrent.futures import Future

    from cuwheel.fetch.fetcher import Fetcher
    from cuwheel.fetch.unpacker import Unpacker
    from cuwheel.wheel.unpack import UnpackedWheel

_AT_ONCE = 6


class WheelLoader:
    def __init__(
        self,
        connection: Connection,
        *,
        offline: bool,
        new_directory: Callable[[], Path] | None = None,
        link_mode: LinkMode | None = None,
    ) -> None:
        """With `new_directory`, a wheel is unpacked and read from its files, so it is inflated only once."""
        self.listener = connection.listener
        self._connection = connection
        self._offline = offline
        self._new_directory = new_directory
        self._link_mode = link_mode
        self._loaded: dict[tuple[DownloadRequest, bool], Candidate] = {}

    def load(
        self, candidates: Sequence[Candidate], state: InstalledState, *, binaries: bool
    ) -> list[Candidate]:
        """The same candidates, verified and with more facts. Their libraries are read only for `binaries`."""
        if new := [each for each in candidates if (each.download, binaries) not in self._loaded]:
            self._loaded |= {(each.download, binaries): each for each in self._load(new, state, binaries)}
        return [self._loaded[each.download, binaries] for each in candidates]

    @cached_property
    def _unpacker(self) -> "Unpacker":
        from cuwheel.fetch.unpacker import Unpacker

        return Unpacker(self.listener, self._link_mode)

    def _load(
        self, candidates: Sequence[Candidate], state: InstalledState, binaries: bool
    ) -> list[Candidate]:
        """Each is read while the others still download. No reader outlives the call, however it ends."""
        from concurrent.futures import ThreadPoolExecutor

        from cuwheel.fetch.fetcher import Fetcher

        unpacker = self._unpacker if self._new_directory else None
        # A repair hashes every file, in case the "damage" was a wrong line in the wheel's RECORD.
        repairs = {each.download for each in candidates if state.has_copy(each)}
        linked = [
            self._linked(each, binaries) if each.download not in repairs else None for each in candidates
        ]
        candidates = [each for each, done in zip(candidates, linked, strict=True) if not done]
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
                    trust_record = candidate.download not in repairs
                    futures.append(
                        pool.submit(self._read, candidate, file, directory, binaries, trust_record)
                    )
            return [*filter(None, linked), *map(_result, futures)]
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
        if self._offline or not any(each.download.on_index for each in candidates):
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
        return self._with_facts(candidate, file, sha256, unpacked, binaries)

    def _with_facts(
        self, candidate: Candidate, file: Path, sha256: str, unpacked: "UnpackedWheel", binaries: bool
    ) -> Candidate:
        from cuwheel.fetch.stored_facts import remembered

        def read() -> WheelFacts:
            from cuwheel.wheel.read import read_unpacked

            return read_unpacked(unpacked.directory / unpacked.dist_info, file=name, files=files)

        name = candidate.download.name
        files = {each: unpacked.path_of(each) for each in unpacked.files if binaries or ".dist-info/" in each}
        facts = replace(
            remembered(self._unpacker.store.root / sha256, name, files, read),
            sha256=sha256,
            size=file.stat().st_size,
            level="binaries" if binaries else "metadata",
        )
        return replace(
            candidate, file=file, unpacked=unpacked, facts=facts.with_claims_of(candidate.facts.label)
        )


def _verified(candidates: Sequence[Candidate], fetcher: "Fetcher") -> Iterator[tuple[Candidate, Path]]:
    yield from ((each, each.file) for each in candidates if each.file)
    to_fetch = {each.download: each for each in candidates if not each.file}
    yield from ((to_fetch[request], path) for request, path in fetcher.fetch_all(list(to_fetch)))


def _result(future: "Future[Candidate]") -> Candidate:
    from concurrent.futures import wait

    while wait([future], timeout=POLL_SECONDS).not_done:
        checkpoint()
    return future.result()
