"""Read a small text file, such as a manifest, from any kind of source."""

from pathlib import Path

from cuwheel.core.errors import InputError, TransferError
from cuwheel.core.progress import Listener, null_listener
from cuwheel.documents import text
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.copies import load_copy, save_copy
from cuwheel.fetch.errors import NotFoundError, SourceError, TooLargeError, all_failed
from cuwheel.fetch.locations import Location, is_immutable, name_of, redacted
from cuwheel.fetch.pages import get_page


def read_document(file: Location, listener: Listener = null_listener) -> str | None:
    if isinstance(file, Path):
        return text.read_text(file) if file.exists() else None
    try:
        return text.decode(_download(file, listener)[0], redacted(file))
    except NotFoundError:
        return None
    except TooLargeError as fault:
        raise InputError(f"{redacted(file)}: {fault.cause} for a document.", fault.fix) from None
    except SourceError as fault:
        raise all_failed(name_of(file), [(file, fault)]) from None


def read_cached(file: Location, listener: Listener, *, offline: bool) -> str | None:
    """Keep a copy of what a server gave, and use it when `offline` or when the URL names a commit."""
    if isinstance(file, Path):
        return read_document(file)
    if (offline or is_immutable(file)) and (copy := load_copy(file)) is not None:
        return copy
    if offline:
        raise TransferError(f"The cache has no copy of {redacted(file)}.", "Run it once without --offline.")
    if (found := read_document(file, listener)) is not None:
        save_copy(file, found)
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
    from cuwheel.fetch.http_errors import check_head

    with Connection(listener) as connection:
        client = connection.client
        response, data = connection.workers.call(lambda: client.retry(url, lambda: get_page(client, url)))
    if not is_page:
        check_head(response, data)
    return data, response.url
