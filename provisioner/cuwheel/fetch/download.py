"""Bring one file from one URL: over several ranges where the server has them, else in one stream."""

import hashlib
import itertools
import zipfile

import requests

from cuwheel.core.progress import Listener, Progress
from cuwheel.fetch.client import Client
from cuwheel.fetch.errors import (
    HEAD_BYTES,
    MismatchError,
    SourceError,
    TransientError,
    check_size,
)
from cuwheel.fetch.http_errors import check_head
from cuwheel.fetch.partial import PartialDownload
from cuwheel.fetch.ranges import NoRangesError, size_if_from
from cuwheel.fetch.threads import Workers

MAX_BYTES = 32 << 30
"""For a file whose size is not pinned."""
_HASHED_AT_ONCE = 256 << 10


class Download:
    def __init__(
        self,
        client: Client,
        url: str,
        partial: PartialDownload,
        name: str,
        size: int | None,
        listener: Listener,
    ) -> None:
        self._client = client
        self._url = url
        self._partial = partial
        self._name = name
        self._pinned_size = size
        self._listener = listener
        self._total = size
        self._streamed = 0

    def run(self) -> str:
        """Complete the partial file and return its SHA-256."""
        try:
            try:
                return self._client.retry(self._url, self._probe, self._most_streamed) or self._pieces()
            except NoRangesError:
                return self._client.retry(self._url, self._whole, self._most_streamed)
        except TransientError as fault:
            if not (received := self._partial.received or self._streamed):
                raise
            share = f"{received:,}" + (f" of {self._total:,}" if self._total else "")
            raise SourceError(
                f"the download is incomplete ({share} bytes): {fault.cause}", fault.fix
            ) from None

    def _most_streamed(self) -> int:
        return self._streamed

    def _probe(self) -> str | None:
        """Learn the size and kind of what is served. A server without ranges sends it all, and is done."""
        with self._client.get(self._url, range(HEAD_BYTES)) as response:
            if response.status_code == 200:
                return self._stream(response)
            size = size_if_from(0, response)
            check_head(response, b"".join(itertools.islice(self._client.body(response), 2)))
        self._expect(size)
        self._partial.begin(size)
        return None

    def _expect(self, size: int) -> None:
        check_size(size, self._pinned_size)
        if size > MAX_BYTES:
            raise SourceError(f"it passes the limit of {MAX_BYTES >> 30} GiB for a file", "Check the URL.")
        self._total = size

    def _pieces(self) -> str:
        """Hash each piece as soon as those before it are in, so that little is left for the end."""
        pieces = self._partial.pieces
        digest, hashed, arrived = hashlib.sha256(), 0, set()
        failures: list[BaseException] = []
        self._report(self._partial.received)
        workers = Workers(lambda: self._client.hang_up(self._url))
        with workers, self._partial.path.open("rb", buffering=0) as data:
            # The loop runs to its end after a failure too: no thread may write once the next source begins.
            for index, failure in workers.as_done(self._piece, range(len(pieces)), len(pieces)):
                if failure is not None:
                    failures.append(failure)
                    workers.stop()
                arrived.add(index)
                while hashed in arrived and not failures:
                    for start in pieces[hashed][::_HASHED_AT_ONCE]:
                        digest.update(data.read(min(_HASHED_AT_ONCE, pieces[hashed].stop - start)))
                    hashed += 1
        if failures:
            raise failures[0]
        return digest.hexdigest()

    def _piece(self, index: int) -> None:
        def attempt() -> None:
            if not (span := self._partial.missing(index)):
                return
            # The largest file first, since it takes longest to unpack.
            with self._client.get(self._url, span, rank=(-self._partial.size, index)) as response:
                if size_if_from(span.start, response) != self._partial.size:
                    raise NoRangesError
                for _ in self._partial.fill(index, self._client.body(response)):
                    self._report(self._partial.received)
            if self._partial.missing(index):
                raise TransientError("the connection dropped")

        # Any piece's progress counts, since a server may turn away all connections but a few.
        self._client.retry(self._url, attempt, lambda: self._partial.received)

    def _whole(self) -> str:
        with self._client.get(self._url) as response:
            return self._stream(response)

    def _stream(self, response: requests.Response) -> str:
        chunks = self._client.body(response)
        head = next(chunks, b"")
        check_head(response, head)
        if (length := response.headers.get("Content-Length", "")).isdecimal():
            self._expect(int(length))
        self._partial.discard()
        digest, count = hashlib.sha256(), 0
        with self._partial.path.open("wb") as data:
            for chunk in itertools.chain([head], chunks):
                count += len(chunk)
                if count > (limit := MAX_BYTES if self._total is None else self._total):
                    raise MismatchError(f"it sends more than the {limit:,} bytes expected, and was cut off")
                data.write(chunk)
                digest.update(chunk)
                self._streamed = max(self._streamed, count)
                self._report(count)
        if self._ended_early(count):
            raise TransientError("the connection dropped")
        self._total = count
        self._report(count)
        return digest.hexdigest()

    def _ended_early(self, count: int) -> bool:
        if self._total is not None:
            return count < self._total
        # With no length from anyone, only a wheel's own end tells a dropped connection from a whole file.
        return self._name.endswith(".whl") and not zipfile.is_zipfile(self._partial.path)

    def _report(self, done: int) -> None:
        self._listener(Progress("download", self._name, done, self._total))
