"""Download candidates and read their facts from the wheels themselves."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.cancellation import POLL_SECONDS, checkpoint, stop_on
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.fetcher import Fetcher
from cuwheel.fetch.request import DownloadRequest
from cuwheel.files import sha256_of
from cuwheel.progress import Listener
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate

if TYPE_CHECKING:
    from concurrent.futures import Future

_AT_ONCE = 6


class WheelLoader:
    def __init__(
        self, listener: Listener, *, offline: bool, new_directory: Callable[[], Path] | None = None
    ) -> None:
        """With `new_directory`, a wheel is unpacked and read from its files, so it is inflated only once."""
        self._listener = listener
        self._offline = offline
        self._new_directory = new_directory
        self._loaded: dict[tuple[DownloadRequest, bool], Candidate] = {}

    def load(
        self, candidates: Sequence[Candidate], state: InstalledState, *, binaries: bool
    ) -> list[Candidate]:
        """The same candidates, verified and with more facts. Their libraries are read only for `binaries`."""
        if new := [each for each in candidates if (each.download, binaries) not in self._loaded]:
            self._loaded |= {(each.download, binaries): each for each in self._load(new, state, binaries)}
        return [self._loaded[each.download, binaries] for each in candidates]

    def _load(
        self, candidates: Sequence[Candidate], state: InstalledState, binaries: bool
    ) -> list[Candidate]:
        """Each is read while the others still download. No reader outlives the call, however it ends."""
        from concurrent.futures import ThreadPoolExecutor

        stop, futures = threading.Event(), []
        pool = ThreadPoolExecutor(_AT_ONCE, initializer=stop_on, initargs=(stop,))
        try:
            with Fetcher(self._listener, offline=self._offline) as fetcher:
                for candidate, file in _verified(self._located(candidates), fetcher):
                    directory = self._new_directory() if self._new_directory else None
                    # A repair hashes every file, in case the "damage" was a wrong line in the wheel's RECORD.
                    trust_record = not state.has_copy(candidate)
                    futures.append(
                        pool.submit(self._read, candidate, file, directory, binaries, trust_record)
                    )
            return list(map(_result, futures))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)

    def _located(self, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
        if self._offline or not any(each.download.on_index for each in candidates):
            return candidates
        from cuwheel.sources.locate import located_on_index

        with Connection(self._listener) as connection:
            return located_on_index(candidates, connection)

    def _read(
        self, candidate: Candidate, file: Path, directory: Path | None, binaries: bool, trust_record: bool
    ) -> Candidate:
        from cuwheel.wheel.read import read_unpacked, read_wheel
        from cuwheel.wheel.unpack import unpack_wheel

        name, label = candidate.download.name, candidate.facts.label
        sha256 = candidate.download.sha256 or sha256_of(file)
        if directory is None:
            facts = read_wheel(file, file=name, sha256=sha256)
            return replace(candidate, file=file, facts=facts.with_claims_of(label))
        unpacked = unpack_wheel(
            file, directory, file=name, trust_record=trust_record, listener=self._listener
        )
        files = {each: unpacked.path_of(each) for each in unpacked.files if binaries or ".dist-info/" in each}
        facts = read_unpacked(directory / unpacked.dist_info, file=name, sha256=sha256, files=files)
        facts = replace(facts, size=file.stat().st_size, level="binaries" if binaries else "metadata")
        return replace(candidate, file=file, unpacked=unpacked, facts=facts.with_claims_of(label))


def _verified(candidates: Sequence[Candidate], fetcher: Fetcher) -> Iterator[tuple[Candidate, Path]]:
    yield from ((each, each.file) for each in candidates if each.file)
    to_fetch = {each.download: each for each in candidates if not each.file}
    yield from ((to_fetch[request], path) for request, path in fetcher.fetch_all(list(to_fetch)))


def _result(future: "Future[Candidate]") -> Candidate:
    from concurrent.futures import wait

    while wait([future], timeout=POLL_SECONDS).not_done:
        checkpoint()
    return future.result()
