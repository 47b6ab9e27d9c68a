"""Small texts that the cache keeps: manifests, listings, and what a URL served last."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from cuwheel.core.cache import cache_dir
from cuwheel.core.files import replacing

_SECRET = re.compile(r"""https?://(?:[^/\s"']*@|[^\s"']*\?)""", re.IGNORECASE)
"""A URL with a password, or with a query, which may be a signature."""
_ONLY_THE_USER = 0o600


def load_copy(key: str) -> str | None:
    text = read_checked(path := _path(key))
    if text and _has_secret(key, text):
        with suppress(OSError):  # An earlier release left it open to all.
            if path.stat().st_mode & 0o077:
                path.chmod(_ONLY_THE_USER)
    return text


def save_copy(key: str, text: str) -> None:
    """Keep `text`, unless the cache cannot be written.

    Only the user can read it if it or its key has a secret. The rest serves every user of a shared cache.
    """
    with suppress(OSError):
        write_checked(_path(key), text, _ONLY_THE_USER if _has_secret(key, text) else 0o666)


def read_checked(path: Path) -> str | None:
    """None if there is none or it is damaged. The file's first line is the hash of the rest."""
    with suppress(OSError, ValueError):
        digest, _, data = path.read_bytes().partition(b"\n")
        if digest.decode() == hashlib.sha256(data).hexdigest():
            return data.decode()
    return None


def write_checked(path: Path, text: str, mode: int = 0o666) -> None:
    data = text.encode()
    with replacing(path) as draft:
        draft.touch(mode)
        draft.write_bytes(hashlib.sha256(data).hexdigest().encode() + b"\n" + data)


def _has_secret(key: str, text: str) -> bool:
    """A listing may have megabytes, and most have neither character, so the pattern comes last."""
    both = f"{key} {text}"
    return ("@" in both or "?" in both) and bool(_SECRET.search(both))


def _path(key: str) -> Path:
    return cache_dir() / "documents" / hashlib.sha256(key.encode(errors="replace")).hexdigest()
