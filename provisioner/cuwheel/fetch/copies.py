"""Small texts that the cache keeps: manifests, listings, and what a URL served last."""

import hashlib
from contextlib import suppress
from pathlib import Path

from cuwheel.cache_dir import cache_dir
from cuwheel.files import replacing


def load_copy(key: str) -> str | None:
    return read_checked(_path(key))


def save_copy(key: str, text: str) -> None:
    """Keep `text`, unless the cache cannot be written."""
    with suppress(OSError):
        write_checked(_path(key), text)


def read_checked(path: Path) -> str | None:
    """None if there is none or it is damaged. The file's first line is the hash of the rest."""
    with suppress(OSError, ValueError):
        digest, _, data = path.read_bytes().partition(b"\n")
        if digest.decode() == hashlib.sha256(data).hexdigest():
            return data.decode()
    return None


def write_checked(path: Path, text: str) -> None:
    data = text.encode()
    with replacing(path) as draft:
        draft.write_bytes(hashlib.sha256(data).hexdigest().encode() + b"\n" + data)


def _path(key: str) -> Path:
    return cache_dir() / "documents" / hashlib.sha256(key.encode(errors="replace")).hexdigest()
