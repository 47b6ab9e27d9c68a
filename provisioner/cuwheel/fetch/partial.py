"""A download in progress, kept on disk so that a later run can go on with it.

The file is cut into pieces by its size alone. A ledger beside it holds that size and how much of each
piece is written. Bytes are written before they are counted, so a kill loses at most one chunk a piece.
"""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

SMALLEST_PIECE = 8 << 20
MOST_PIECES = 24

_NUMBER = struct.Struct("<Q")


class PartialDownload:
    def __init__(self, directory: Path) -> None:
        self.path = directory / ".partial"
        self._ledger = directory / ".ledger"
        self.size = 0
        self.pieces: list[range] = []
        self._written: list[int] = []
        self._load()

    @property
    def received(self) -> int:
        return sum(self._written)

    def begin(self, size: int) -> None:
        """Keep what is there if it belongs to a file of this size."""
        if size != self.size or not self.pieces:
            self.discard()
            self._cut(size)
            self._written = [0] * len(self.pieces)
            self.path.write_bytes(b"")
            self._ledger.write_bytes(b"".join(map(_NUMBER.pack, [size, *self._written])))

    def missing(self, index: int) -> range:
        return self.pieces[index][self._written[index] :]

    def fill(self, index: int, chunks: Iterable[bytes]) -> Iterator[None]:
        """Add to a piece, yielding after each chunk. Each piece may have a thread of its own."""
        with self.path.open("r+b") as data, self._ledger.open("r+b", buffering=0) as ledger:
            data.seek(self.missing(index).start)
            for chunk in chunks:
                wanted = len(self.missing(index))
                data.write(memoryview(chunk)[:wanted])
                data.flush()
                self._written[index] += min(wanted, len(chunk))
                ledger.seek(_NUMBER.size * (1 + index))
                ledger.write(_NUMBER.pack(self._written[index]))
                yield
                if len(chunk) > wanted:
                    return

    def discard(self) -> None:
        self._ledger.unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)
        self.size, self.pieces, self._written = 0, [], []

    def _cut(self, size: int) -> None:
        step = max(SMALLEST_PIECE, -(-size // MOST_PIECES))
        self.size = size
        self.pieces = [range(start, min(start + step, size)) for start in range(0, size, step)]

    def _load(self) -> None:
        try:
            size, *written = (number for (number,) in _NUMBER.iter_unpack(self._ledger.read_bytes()))
            length = self.path.stat().st_size
        except (OSError, ValueError, struct.error):
            return
        self._cut(size)
        valid = len(written) == len(self.pieces) and length <= size
        if valid and all(
            count == 0 or piece.start + count <= min(piece.stop, length)
            for piece, count in zip(self.pieces, written, strict=True)
        ):
            self._written = written
        else:
            self.discard()
