"""Read a whole response that no hash protects, within the limit for a document."""

import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from cuwheel.documents.text import MAX_BYTES
from cuwheel.fetch.errors import SourceError, TooLargeError, TransientError

if TYPE_CHECKING:
    import requests

    from cuwheel.fetch.client import Client


def get_page(
    client: "Client", url: str, headers: Mapping[str, str] | None = None, *, brief: bool = False
) -> tuple["requests.Response", bytes]:
    """One try. With `brief`, a silent server is given up sooner."""
    data = bytearray()
    with client.get(url, headers=headers, brief=brief) as response:
        refuse_downgrade(url, response)
        if response.status_code == 304:
            return response, b""
        declared = response.headers.get("Content-Length", "")
        length = int(declared[:20]) if declared.isdecimal() else 0
        for chunk in client.body(response) if length <= MAX_BYTES else ():
            data += chunk
            if len(data) > MAX_BYTES:
                break
    if max(length, len(data)) > MAX_BYTES:
        raise _too_large()
    if len(data) < length:
        raise TransientError("the connection dropped")
    return response, bytes(data)


def gunzipped(data: bytes) -> bytes:
    """Raise zlib.error or ValueError if the data is damaged or cut short."""
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    if len(page := inflater.decompress(data, MAX_BYTES + 1)) > MAX_BYTES:
        raise _too_large()
    if not inflater.eof:
        raise ValueError("it is cut short")
    return page


def _too_large() -> TooLargeError:
    return TooLargeError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB", "Check the URL.")


def refuse_downgrade(url: str, response: "requests.Response") -> None:
    """What no hash protects must not leave TLS on the way."""
    if url.startswith("https:") and any(hop.url.startswith("http:") for hop in (*response.history, response)):
        raise SourceError("it redirects from https to plain http", "Ask for an https URL.")
