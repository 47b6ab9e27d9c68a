"""Call huggingface_hub with retries, and report its failures and log messages as cuwheel's own."""

import json
import logging
import re
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from huggingface_hub import get_session
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError

from cuwheel.core.errors import CuwheelError, TransferError
from cuwheel.core.progress import Listener, Progress
from cuwheel.fetch.http_errors import BUSY_STATUSES, LONGEST_WAIT, retry_after

T = TypeVar("T")

PAUSES = (1, 2, 5, 15)
"""Seconds between tries, where the Hub names no wait."""

_SILENCE = 600
"""Seconds. The client would otherwise wait for ever on a dead connection."""
_MOVED = (409, 412)
_QUERY = re.compile(r"(?<=\w)\?\S+")
_TOKEN_FIX = "Set HF_TOKEN to a token that may write to the dataset, or run `hf auth login`."
_AGAIN = "Run the same command again; what was uploaded is not sent twice."


class MovedError(TransferError):
    """Somebody else committed first."""


class NoDatasetError(TransferError):
    """The Hub does not tell a missing dataset from one that the token may not see."""


def with_retries(doing: str, call: Callable[[], T], listener: Listener) -> T:
    """Repeat `call` through rate limits and outages. `doing` completes "Could not ..."."""
    pauses = iter(PAUSES)
    while True:
        try:
            get_session().timeout = _SILENCE
            with _logging_to(listener):
                return call()
        except CuwheelError:
            raise
        # The client has no one error class: it wraps a failed upload in RuntimeError, a refused
        # card in ValueError, and lets those of its HTTP library through.
        except Exception as failure:
            wait = _wait(failure, next(pauses, None))
            if wait is None:
                raise _explained(doing, failure) from failure
            listener(Progress("note", f"Could not {doing}: {_cause(failure)}. Trying again in {wait:g} s."))
            time.sleep(wait)


def _wait(failure: Exception, pause: float | None) -> float | None:
    """The seconds to wait before the next try, or None if one would not help."""
    if pause is None:
        return None
    if refusal := _refusal(failure):
        asked = retry_after(refusal.response.headers)
        wait = pause if asked is None else asked
        return wait if refusal.response.status_code in BUSY_STATUSES and wait <= LONGEST_WAIT else None
    return pause if _is_network_fault(failure) else None


def _explained(doing: str, failure: Exception) -> TransferError:
    message = f"Could not {doing}: {_cause(failure)}."
    refusal = _refusal(failure)
    status = refusal.response.status_code if refusal else None
    if isinstance(refusal, RepositoryNotFoundError):
        return NoDatasetError(message, _TOKEN_FIX)
    if status in _MOVED:
        return MovedError(message, _AGAIN)
    if status in (401, 403):
        return TransferError(message, _TOKEN_FIX)
    if status in BUSY_STATUSES or _is_network_fault(failure):
        return TransferError(message, f"Check the connection and HF_ENDPOINT, or wait. {_AGAIN}")
    return TransferError(message, f"Fix what that names. {_AGAIN}")


def _cause(failure: Exception) -> str:
    refusal = _refusal(failure)
    if isinstance(failure, json.JSONDecodeError):
        return "a web page came in place of the Hub's answer"
    if refusal is None or type(failure) is ValueError:
        output = str(
            failure.__cause__ if isinstance(failure, RuntimeError) and failure.__cause__ else failure
        )
        return _tidy(output) or type(failure).__name__
    output = _tidy(refusal.server_message or refusal.response.headers.get("X-Error-Code", ""))
    return f"the Hub answered {refusal.response.status_code}" + (f" ({output})" if output else "")


def _chain(failure: BaseException | None) -> Iterator[BaseException]:
    while failure is not None:
        yield failure
        failure = failure.__cause__


def _refusal(failure: Exception) -> HfHubHTTPError | None:
    return next((each for each in _chain(failure) if isinstance(each, HfHubHTTPError)), None)


def _is_network_fault(failure: Exception) -> bool:
    """Whether the connection failed.

    The client decodes some answers before it looks at their status, so a gateway's page counts too.
    """
    # By name, because huggingface_hub 1 and 2 take TransportError from different packages.
    # The Xet uploader raises built-in errors.
    kinds = {kind.__name__ for each in _chain(failure) for kind in type(each).__mro__}
    return bool(kinds & {"TransportError", "JSONDecodeError", "ConnectionError", "TimeoutError"})


def _tidy(output: str) -> str:
    """Make one line of a message, without the query of a URL, which for an upload is a signature."""
    return _QUERY.sub("", " ".join(output.split()))[:400].rstrip(".")


class _Relay(logging.Handler):
    def __init__(self, listener: Listener) -> None:
        super().__init__()
        self._listener = listener

    def emit(self, record: logging.LogRecord) -> None:
        self._listener(Progress("note", f"{_tidy(record.getMessage())}."))


@contextmanager
def _logging_to(listener: Listener) -> Iterator[None]:
    """Send the client's log and warnings to `listener`. They quote the server, so it must not print them."""
    logger = logging.getLogger("huggingface_hub")
    handlers, logger.handlers = logger.handlers, [_Relay(listener)]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning("%s", message)
            warnings.simplefilter("ignore", DeprecationWarning)
            yield
    finally:
        logger.handlers = handlers
