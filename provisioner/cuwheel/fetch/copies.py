"""Small texts that the cache keeps: manifests, listings, and what a URL served last."""

import hashlib
from contextlib import suppress
from pathlib import Path

from cuwheel.cache_dir import cache_dir
from cuwheel.files import replacing


def load_copy(key: str) -> str | None:
    """None if there is none or it is damaged. The file's first line is the hash of the rest."""
    with suppress(OSError, ValueError):
        digest, _, data = _path(key).read_bytes().partition(b"\n")
        if digest.decode() == hashlib.sha256(data).hexdigest():
            return data.decode()
    return None


def save_copy(key: str, text: str) -> None:
    """Keep `text`, unless the cache cannot be written."""
    data = text.encode()
    with suppress(OSError), replacing(_path(key)) as draft:
        draft.write_bytes(hashlib.sha256(data).hexdigest().encode() + b"\n" + data)


def _path(key: str) -> Path:
    return cache_dir() / "documents" / hashlib.sha256(key.encode(errors="replace")).hexdigest()
