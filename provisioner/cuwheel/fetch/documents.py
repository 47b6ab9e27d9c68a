"""Read a small text file, such as a manifest, from any kind of source."""

import hashlib
from contextlib import closing, suppress
from pathlib import Path

from cuwheel.cache_dir import cache_dir
from cuwheel.documents import text
from cuwheel.errors import TransferError
from cuwheel.fetch.errors import NotFoundError, SourceError, TransientError, all_failed
from cuwheel.fetch.locations import Location, is_immutable, name_of, redacted
from cuwheel.files import write_text
from cuwheel.progress import Listener, null_listener


def read_document(file: Location, listener: Listener = null_listener) -> str | None:
    if isinstance(file, Path):
        return text.read_text(file) if file.exists() else None
    try:
        return text.decode(_download(file, listener)[0], redacted(file))
    except NotFoundError:
        return None
    except SourceError as fault:
        raise all_failed(name_of(file), [(file, fault)]) from None


def read_cached(file: Location, listener: Listener, *, offline: bool) -> str | None:
    """Keep a copy of what a server gave, and use it when `offline` or when the URL names a commit."""
    if isinstance(file, Path):
        return read_document(file)
    copy = cache_dir() / "documents" / hashlib.sha256(file.encode()).hexdigest()
    if offline or is_immutable(file):
        # The first line is the hash of the rest, so that a damaged copy is fetched again.
        with suppress(OSError, ValueError):
            digest, _, data = copy.read_bytes().partition(b"\n")
            if digest.decode() == hashlib.sha256(data).hexdigest():
                return data.decode()
    if offline:
        raise TransferError(f"The cache has no copy of {redacted(file)}.", "Run it once without --offline.")
    if (found := read_document(file, listener)) is not None:
        with suppress(OSError):
            write_text(copy, f"{hashlib.sha256(found.encode()).hexdigest()}\n{found}")
    return found


def read_page(url: str, listener: Listener = null_listener) -> tuple[bytes, str] | None:
    """A web page and the URL that it was served from, after redirects. None if there is no such page."""
    try:
        return _download(url, listener, is_page=True)
    except NotFoundError:
        return None
    except SourceError as fault:
        raise all_failed("The page", [(url, fault)]) from None


def _download(url: str, listener: Listener, *, is_page: bool = False) -> tuple[bytes, str]:
    from cuwheel.fetch.client import Client
    from cuwheel.fetch.http_errors import check_head
    from cuwheel.fetch.threads import Workers

    client = Client(listener)

    def attempt() -> tuple[bytes, str]:
        data = bytearray()
        with client.get(url) as response:
            # No hash protects this file, so it must not leave TLS on the way.
            if url.startswith("https:") and any(
                hop.url.startswith("http:") for hop in (*response.history, response)
            ):
                raise SourceError("it redirects from https to plain http", "Ask for an https URL.")
            for chunk in client.body(response):
                data += chunk
                if len(data) > text.MAX_BYTES:
                    return bytes(data), response.url
            if (length := response.headers.get("Content-Length", "")).isdecimal() and len(data) < int(length):
                raise TransientError("the connection dropped")
        if not is_page:
            check_head(response, bytes(data))
        return bytes(data), response.url

    with closing(client), Workers(client.hang_up) as workers:
        return workers.call(lambda: client.retry(url, attempt))
