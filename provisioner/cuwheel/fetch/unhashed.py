"""Download a wheel whose hash nobody lists.

Its publisher may replace it under the same URL. So an earlier download, whole or partial, is used only if
the file still has the same size and last bytes. Those hold the zip's checksums, RECORD's among them.
"""

import hashlib
import io
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.core.progress import Listener
from cuwheel.fetch.copies import load_copy, save_copy
from cuwheel.fetch.errors import TransientError
from cuwheel.fetch.locations import Location, redacted
from cuwheel.fetch.partial import PartialDownload
from cuwheel.fetch.store import Store

if TYPE_CHECKING:
    from cuwheel.fetch.client import Client


def last_download(url: str) -> Path | None:
    """The stored file that this URL served last, which has not been hashed again."""
    sha256, _ = _remembered(url)
    return next(iter(Store.pinned().files(sha256)), None) if sha256 else None


def download_unhashed(client: "Client", url: str, name: str, listener: Listener) -> Path:
    """What the URL serves now, in the store."""
    from cuwheel.fetch.download import Download

    store, ending = Store.pinned(), ending_of(client, url)
    with store.claim(hashlib.sha256(f"{redacted(url)} {ending}".encode()).hexdigest(), listener) as directory:
        sha256, ending_then = _remembered(url)
        if ending and ending == ending_then and (path := store.find(sha256)):
            return path
        partial = PartialDownload(directory)
        if not ending:
            partial.discard()
        sha256 = Download(client, url, partial, name, None, listener).run()
        with store.claim(sha256, listener):
            path = store.find(sha256) or store.put(partial.path, sha256, name.lstrip("."))
        partial.discard()
        save_copy(f"download {url}", f"{sha256} {ending}")
        return path


def _remembered(url: str) -> tuple[str, str]:
    sha256, _, ending = (load_copy(f"download {url}") or "").partition(" ")
    return sha256, ending


def ending_of(client: "Client", location: Location) -> str:
    """A digest of the file's size and last bytes. Empty if its server will not give them."""
    from cuwheel.fetch.ranges import BLOCK, NoRangesError, RemoteFile

    try:
        with location.open("rb") if isinstance(location, Path) else RemoteFile(client, location) as file:
            size = file.seek(0, io.SEEK_END)
            file.seek(max(0, size - BLOCK))
            return hashlib.sha256(b"%d %b" % (size, file.read())).hexdigest()
    except (NoRangesError, TransientError):
        return ""
