"""Read parts of a file on a server, such as a wheel's METADATA, without downloading it."""

import io
import re
from typing import TYPE_CHECKING

from cuwheel.fetch.errors import TransientError
from cuwheel.fetch.pages import refuse_downgrade

if TYPE_CHECKING:
    import requests

    from cuwheel.fetch.client import Client

BLOCK = 64 << 10
"""Most wheels have their METADATA and their list of files in the last block."""
MAX_READ = 16 << 20

_CONTENT_RANGE = re.compile(r"bytes (\d{1,18})-\d+/(\d{1,18})")


class NoRangesError(Exception):
    """The server does not send the range that was asked for."""


class RemoteFile(io.RawIOBase):
    """A seekable file at a URL. Each request is for one explicit range, since GitHub refuses any other."""

    def __init__(self, client: "Client", url: str, size: int | None = None, *, brief: bool = True) -> None:
        self._brief = brief
        self._client = client
        self._url = url
        self._position = 0
        self._blocks: dict[int, bytes] = {}
        self.size = size or 0
        if size is None:
            self._fetch(range(1))

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        span = range(self.size)[self._position :][: None if size < 0 else size]
        if len(span) > MAX_READ:
            raise NoRangesError
        if not span:
            return b""
        self._position = span.stop
        held = (at for at, data in self._blocks.items() if at <= span.start and span.stop <= at + len(data))
        if (start := next(held, None)) is None:
            start = max(0, min(span.start, self.size - BLOCK))
            self._fetch(range(start, min(self.size, max(span.stop, start + BLOCK))))
        return self._blocks[start][span.start - start : span.stop - start]

    def _fetch(self, span: range) -> None:
        def attempt() -> bytes:
            data = b""
            with self._client.get(self._url, span, brief=self._brief) as response:
                refuse_downgrade(self._url, response)
                size = size_if_from(span.start, response)
                if size != (self.size or size):
                    raise NoRangesError
                self.size = size
                for chunk in self._client.body(response):
                    data += chunk
                    if len(data) > len(span):
                        raise NoRangesError
            if len(data) < len(span):
                raise TransientError("the connection dropped")
            return data

        self._blocks[span.start] = self._client.retry(self._url, attempt)


def size_if_from(start: int, response: "requests.Response") -> int:
    """The whole file's size, if the answer is the range that was asked for."""
    match = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    if response.status_code != 206 or not match or int(match[1]) != start:
        raise NoRangesError
    return int(match[2])
