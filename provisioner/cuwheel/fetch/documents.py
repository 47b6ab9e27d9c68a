"""Read a small text file, such as a manifest, from any kind of source."""

import hashlib
from contextlib import closing, suppress
from pathlib import Path

from cuwheel.documents import text
from cuwheel.errors import TransferError
from cuwheel.fetch.faults import AbsentError, PassingError, SourceError, all_failed
from cuwheel.fetch.sources import Location, child, is_immutable, name_of, resolve, shown
from cuwheel.files import write_text
from cuwheel.folders import cache_dir
from cuwheel.progress import Listener, unheard


def read_from_source(source: str, name: str) -> str | None:
    """The text of the file `name` in a folder, at a URL or under an `hf://` name. None if it has none."""
    return read_if_there(child(resolve(source), name))


def read_if_there(file: Location, listener: Listener = unheard) -> str | None:
    if isinstance(file, Path):
        return text.read_text(file) if file.exists() else None
    try:
        return text.decode(_download(file, listener), shown(file))
    except AbsentError:
        return None
    except SourceError as fault:
        raise all_failed(name_of(file), [(file, fault)]) from None


def read_remembered(file: Location, listener: Listener, *, offline: bool) -> str | None:
    """Keep a copy of what a server gave, and use it when `offline` or when the address names a commit."""
    if isinstance(file, Path):
        return read_if_there(file)
    copy = cache_dir() / "documents" / hashlib.sha256(file.encode()).hexdigest()
    if offline or is_immutable(file):
        # The first line is the hash of the rest, so that a damaged copy is fetched again.
        with suppress(OSError, ValueError):
            digest, _, data = copy.read_bytes().partition(b"\n")
            if digest.decode() == hashlib.sha256(data).hexdigest():
                return data.decode()
    if offline:
        raise TransferError(f"The cache has no copy of {shown(file)}.", "Run it once without --offline.")
    if (found := read_if_there(file, listener)) is not None:
        with suppress(OSError):
            write_text(copy, f"{hashlib.sha256(found.encode()).hexdigest()}\n{found}")
    return found


def _download(address: str, listener: Listener) -> bytes:
    from cuwheel.fetch.answers import check_head
    from cuwheel.fetch.client import Client
    from cuwheel.fetch.threads import Workers

    client = Client(listener)

    def attempt() -> bytes:
        data = bytearray()
        with client.get(address) as response:
            # No hash protects this file, so it must not leave TLS on the way.
            if address.startswith("https:") and any(
                hop.url.startswith("http:") for hop in (*response.history, response)
            ):
                raise SourceError("it redirects from https to plain http", "Ask for an https address.")
            for chunk in client.body(response):
                data += chunk
                if len(data) > text.MAX_BYTES:
                    return bytes(data)
            if (length := response.headers.get("Content-Length", "")).isdecimal() and len(data) < int(length):
                raise PassingError("the connection dropped")
        check_head(response, bytes(data))
        return bytes(data)

    with closing(client), Workers(client.hang_up) as workers:
        return workers.call(lambda: client.persist(address, attempt))
