"""Let another thread read a file while it is being downloaded. Its bytes are not verified yet."""

import io
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from cuwheel.cancellation import POLL_SECONDS, StoppedError, checkpoint, stop_on
from cuwheel.cores import leaving_core, sharing_cores
from cuwheel.fetch.partial import PartialDownload

_SECONDS_BETWEEN_LOOKS = 0.005


class ArrivingFile:
    """One attempt at a download. No byte is written twice in it, so what is read is what gets hashed."""

    def __init__(self, partial: PartialDownload) -> None:
        self.path, self.size = partial.path, partial.size
        self.given_up = threading.Event()
        self._partial = partial
        self._sha256: str | None = None

    def open(self) -> BinaryIO:
        """A stream whose reads wait for their bytes."""
        return _Reader(self)

    def sha256(self) -> str:
        """Wait for the hash of the whole file."""
        self._wait(lambda: self._sha256 is not None)
        return str(self._sha256)

    def wait_for(self, span: range) -> None:
        self._wait(lambda: self._partial.has(span))

    def complete(self, sha256: str) -> None:
        self._sha256 = sha256

    def _wait(self, is_over: Callable[[], bool]) -> None:
        if is_over():
            return
        with leaving_core():
            while not is_over():
                if self.given_up.wait(_SECONDS_BETWEEN_LOOKS):
                    raise StoppedError


class Follower(NamedTuple):
    """Work that may begin early. If it fails, it is left to be done on the verified file."""

    read: Callable[[ArrivingFile], None]
    sha256: str | None
    """The pinned hash. With another, the work is stopped."""

    def beside(self, partial: PartialDownload, download: Callable[[], str]) -> str:
        """Run `download`, which returns the file's hash. The file is closed again when this returns."""
        file = ArrivingFile(partial)
        thread = threading.Thread(target=self._follow, args=(file,), daemon=True)
        thread.start()
        try:
            found = download()
            if self.sha256 in (None, found):
                file.complete(found)
                while thread.is_alive():
                    thread.join(POLL_SECONDS)
                    checkpoint()
            return found
        finally:
            file.given_up.set()
            thread.join()

    def _follow(self, file: ArrivingFile) -> None:
        stop_on(file.given_up)
        with suppress(BaseException), sharing_cores(file.size):
            self.read(file)


class _Reader(io.FileIO):
    def __init__(self, file: ArrivingFile) -> None:
        super().__init__(file.path)
        self._file = file

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        is_from_end = whence == io.SEEK_END
        return super().seek(self._file.size + offset) if is_from_end else super().seek(offset, whence)

    def read(self, size: int | None = -1, /) -> bytes:
        span = range(self.tell(), self._file.size)[: None if size is None or size < 0 else size]
        self._file.wait_for(span)
        return super().read(len(span))
