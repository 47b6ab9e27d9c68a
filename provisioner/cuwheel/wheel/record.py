"""Read and write the lines of RECORD. Recovery uses this module, so it needs only the standard library."""

import base64
import csv
import io
from collections.abc import Iterable
from typing import NamedTuple


class RecordLine(NamedTuple):
    path: str
    digest: str = ""
    """Like `sha256=...`, or empty."""
    size: int | None = None


def parse_record(data: bytes) -> list[RecordLine]:
    """Parse RECORD. Raises ValueError if it is not UTF-8 CSV of paths."""
    if b"\0" in data:
        raise ValueError("a path holds a null byte")
    try:
        return [
            _line(*fields)
            for fields in csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))
            if fields
        ]
    except csv.Error as failure:
        raise ValueError(str(failure)) from None


def format_record(lines: Iterable[RecordLine]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue().encode()


def record_digest(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def _line(path: str, digest: str = "", size: str = "", *_: str) -> RecordLine:
    return RecordLine(path, digest, int(size) if size.isdecimal() else None)
