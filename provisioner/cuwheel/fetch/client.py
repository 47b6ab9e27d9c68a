"""HTTP for many threads: time limits and retries."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TypeVar

import requests
import urllib3

from cuwheel.core.cancellation import checkpoint, sleep, wait_for
from cuwheel.core.progress import Listener, Progress
from cuwheel.fetch import http_errors
from cuwheel.fetch.credentials import Auth, Credentials
from cuwheel.fetch.errors import TooSlowError, TransientError
from cuwheel.fetch.locations import is_hub, origin_of
from cuwheel.fetch.pip_config import PipSettings
from cuwheel.fetch.session import new_session, proxies_for
from cuwheel.fetch.slots import Rank, Slots

T = TypeVar("T")

CONNECTIONS = 12
TIMEOUT = (15, 30)
"""Seconds to connect, and seconds of silence."""
BRIEF_TIMEOUT = (5, 12)
"""For a request that others can do without. GitHub gives up on a slow listing after ten seconds."""
FIRST_PAUSES = (0.2, 0.8)
"""Between tries of a server that has sent nothing yet, so that a dead mirror is soon left."""
LATER_PAUSES = (0, 0.2, 0.5, 1, 2, 4, 8, 15)
"""Between tries that bring no new byte, so that a download outlives a router's restart."""
MAX_RETRY_AFTERS = 6
SLOW_SECONDS = 15
LEAST_BYTES = 1024
"""A connection that brings fewer in SLOW_SECONDS is given up, and a try that brings fewer is no progress."""

_CHUNK = 256 << 10
_SECONDS_TO_GATHER = 0.2


class Client:
    """An HTTP client that many threads share.

    Use it from `Workers` that are woken by `hang_up`, since a read may block until its timeout.
    """

    def __init__(self, listener: Listener, settings: PipSettings) -> None:
        self._listener = listener
        self._slots = Slots(CONNECTIONS)
        self._not_before: dict[object, float] = {}
        self._open: dict[requests.Response, str] = {}
        self._settings = settings
        self._credentials = Credentials(settings)
        self._session = new_session(settings, CONNECTIONS)

    def close(self) -> None:
        self._session.close()

    def hang_up(self, url: str | None = None) -> None:
        """End the reads from `url`, or all of them."""
        for response, its_url in self._open.copy().items():
            if url in (None, its_url):
                with suppress(OSError, RuntimeError, ValueError):  # It has just ended by itself.
                    response.raw.shutdown()

    @contextmanager
    def get(
        self,
        url: str,
        span: range | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        brief: bool = False,
        rank: Rank = (),
    ) -> Iterator[requests.Response]:
        """A good answer to one request, or SourceError. Redirects are followed anew each time."""
        sent = {**(headers or {}), **({"Range": f"bytes={span.start}-{span.stop - 1}"} if span else {})}
        good = (200, 206, 304) if any(name.startswith("If-") for name in sent) else (200, 206)
        with self._slots.one(rank):
            sleep(self._not_before.get(origin_of(url), 0) - time.monotonic())
            with self._request(url, sent, brief=brief) as response:
                if response.status_code not in good:
                    raise http_errors.status_error(url, response)
                self._open[response] = url
                try:
                    checkpoint()
                    yield response
                finally:
                    del self._open[response]

    def body(self, response: requests.Response) -> Iterator[bytes]:
        """Chunks of a useful size. What has come is yielded before a failure is raised, so none is lost."""
        parts: list[bytes] = []
        size, since, fault = 0, time.monotonic(), None
        try:
            for data in _reads(response):
                parts.append(data)
                size += len(data)
                if size >= _CHUNK or (size >= LEAST_BYTES and time.monotonic() - since > _SECONDS_TO_GATHER):
                    yield b"".join(parts)
                    parts, size, since = [], 0, time.monotonic()
                elif time.monotonic() - since > SLOW_SECONDS:
                    raise TooSlowError(
                        f"the server is too slow: under {LEAST_BYTES} bytes in {SLOW_SECONDS} s"
                    )
        except TransientError as failure:
            fault = failure
        if parts:
            yield b"".join(parts)
        if fault:
            raise fault

    def retry(self, url: str, attempt: Callable[[], T], received: Callable[[], int] = int) -> T:
        """Repeat `attempt` through transient errors, for as long as `received()` keeps growing."""
        most, failures, waits = received(), 0, 0
        while True:
            try:
                return attempt()
            except TransientError as fault:
                if received() >= most + LEAST_BYTES:
                    most, failures, waits = received(), 0, 0
                elif isinstance(fault, TooSlowError):
                    raise
                pauses = LATER_PAUSES if most else FIRST_PAUSES
                if fault.wait is not None and waits < MAX_RETRY_AFTERS:
                    waits += 1
                    self._hold_back(url, fault.cause, fault.wait)
                elif fault.wait is None and failures < len(pauses):
                    sleep(pauses[failures])
                    failures += 1
                else:
                    raise

    def _request(self, url: str, headers: Mapping[str, str], *, brief: bool) -> requests.Response:
        auth = self._credentials.for_url(url)
        response = self._send(url, headers, auth, brief)
        # The Hub refuses an expired token even for a public file.
        is_signed_for_hub = bool(auth) and is_hub(url)
        if response.status_code == 401 and (is_signed_for_hub or self._credentials.ask_keyring(url)):
            response.close()
            auth = None if is_signed_for_hub else self._credentials.for_url(url)
            return self._send(url, headers, auth, brief)
        return response

    def _send(self, url: str, headers: Mapping[str, str], auth: Auth, brief: bool) -> requests.Response:
        timeout = BRIEF_TIMEOUT if brief else (TIMEOUT[0], max(TIMEOUT[1], self._settings.timeout))
        proxies = proxies_for(url, self._settings)
        try:
            return wait_for(
                lambda: self._session.get(
                    url, headers=headers, auth=auth, proxies=proxies, stream=True, timeout=timeout
                ),
                timeout=sum(timeout),
            )
        except TimeoutError:
            raise TooSlowError(f"the server is too slow: no whole answer in {sum(timeout):g} s") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as failure:
            raise http_errors.connection_error(url, failure) from None

    def _hold_back(self, url: str, cause: str, seconds: float) -> None:
        """Make every connection to that server wait, not only the one that was told to."""
        origin, now = origin_of(url), time.monotonic()
        before = self._not_before.get(origin, 0)
        self._not_before[origin] = max(before, now + seconds)
        if before <= now:
            self._listener(Progress("note", f"{origin[1]}: {cause}. Waiting {seconds:.0f} s, as it asks."))


def _reads(response: requests.Response) -> Iterator[bytes]:
    """Bytes as they come, so that a trickle cannot keep a read from returning."""
    while True:
        try:
            data = response.raw.read1(_CHUNK, decode_content=False)
        except (urllib3.exceptions.HTTPError, OSError) as failure:
            checkpoint()
            raise http_errors.connection_error(response.url, failure) from None
        # Before the bytes are used: after `hang_up`, a TLS socket may give undecrypted ones.
        checkpoint()
        if not data:
            return
        yield data
