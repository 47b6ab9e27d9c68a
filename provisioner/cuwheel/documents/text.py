"""Turn a file's bytes into text, whichever editor or shell saved them."""

import json
from pathlib import Path

from cuwheel.core.errors import InputError

MAX_BYTES = 32 << 20


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as failure:
        raise InputError(f"{path} cannot be read: {failure.strerror}.", "Check the path.") from failure
    return decode(data, str(path))


def decode(data: bytes, origin: str) -> str:
    """Text without a byte-order mark and with `\\n` line ends. `origin` names the file in errors."""
    if len(data) > MAX_BYTES:
        raise InputError(
            f"{origin} is larger than the limit of {MAX_BYTES >> 20} MiB for a document.",
            "Check that it is the right file, or split it.",
        )
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as failure:
        line = data.count(b"\n", 0, failure.start) + 1
        raise InputError(
            f"{origin}:{line}: this is not UTF-8 or UTF-16 text.", "Save it as UTF-8."
        ) from failure
    # Files joined with `cat` or `copy` keep a mark at the start of each part.
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
