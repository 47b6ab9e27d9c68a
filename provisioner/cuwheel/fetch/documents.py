"""Read a small text file, such as a manifest, from any kind of source."""

import threading
from pathlib import Path

from cuwheel.documents import text
from cuwheel.fetch.faults import AbsentError, PassingError, SourceError, all_failed, refuse_stand_ins
from cuwheel.fetch.sources import Location, child, name_of, resolve, shown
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


def _download(address: str, listener: Listener) -> bytes:
    from cuwheel.fetch.client import Client

    client = Client(listener, threading.Event())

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
        refuse_stand_ins(bytes(data))
        return bytes(data)

    try:
        return client.persist(address, attempt)
    finally:
        client.close()
