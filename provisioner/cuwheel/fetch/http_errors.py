"""What a server's refusal, or a failed connection, means for the user."""

import email.utils
import re
import socket
import ssl
import time
from collections.abc import Iterator, Mapping

import requests
import urllib3

from cuwheel.core.formatting import counted
from cuwheel.fetch.errors import (
    NotFoundError,
    QuotaError,
    SourceError,
    TransientError,
    refuse_page_or_pointer,
)
from cuwheel.fetch.locations import is_github_api, is_hub, origin_of

LONGEST_WAIT = 600
"""Seconds. The Hub's rate limits reset every five minutes."""

BUSY_STATUSES = (408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)
"""Those from 520 on are Cloudflare's, for a server behind it that does not answer."""

_EXPIRED = 618
"""GitHub's, for a signed download URL."""
_COMPRESSIONS = re.compile(r"gzip|deflate|br|zstd|compress", re.IGNORECASE)
_TOKEN_FIX = "Set HF_TOKEN to a token of an account that may read it."
_SOURCE_FIX = "Check its address, and its revision if it has one."
_HUB_CODES = {
    "RepoNotFound": ("the repository does not exist, or is private", f"Check its name. {_TOKEN_FIX}"),
    "RevisionNotFound": ("the repository has no such revision", _SOURCE_FIX),
    "GatedRepo": ("the repository is gated", f"Accept its terms on its page. {_TOKEN_FIX}"),
    "EgressLimitReached": (
        "the account's download quota is used up",
        "Wait until it is renewed, use another account's HF_TOKEN, or give a mirror with --source.",
    ),
}


def status_error(url: str, response: requests.Response) -> SourceError:
    error = _error_for(url, response)
    error.status = response.status_code
    return error


def _error_for(url: str, response: requests.Response) -> SourceError:
    status, headers = response.status_code, response.headers
    detail = f"HTTP {status}" + (f": {text[:200]}" if (text := headers.get("X-Error-Message")) else "")
    if known := _HUB_CODES.get(headers.get("X-Error-Code", "")):
        return SourceError(f"{known[0]} ({detail})", known[1])
    if status in (403, 429) and is_github_api(url) and (quota := _quota_error(headers)):
        return quota
    if status in BUSY_STATUSES:
        return _busy(status, detail, retry_after(headers))
    if status in (400, 401, 403, 410, _EXPIRED) and response.history and not is_hub(response.url):
        return TransientError(f"the URL that it redirects to has expired or is refused ({detail})")
    if status == _EXPIRED:
        return SourceError(f"this signed URL has expired ({detail})", "Use the URL that redirects to it.")
    if status in (404, 410):
        return NotFoundError(f"there is no such file ({detail})", _SOURCE_FIX)
    if status in (401, 403) and is_hub(url):
        return SourceError(f"it is missing or private, or the token is not valid ({detail})", _TOKEN_FIX)
    if status in (401, 403, 407):
        return SourceError(f"access is denied ({detail})", "Check the credentials for this server or proxy.")
    return SourceError(f"the server refused ({detail})", _SOURCE_FIX)


def check_head(response: requests.Response, head: bytes) -> None:
    """Name the cause, if the first bytes of a response are not those of the file itself."""
    refuse_compressed(response, head)
    refuse_page_or_pointer(head)


def refuse_compressed(response: requests.Response, head: bytes) -> None:
    encoding = response.headers.get("Content-Encoding", "")
    # Some stores label a wheel so, and send it as it is.
    if _COMPRESSIONS.search(encoding) and not head.startswith(b"PK"):
        raise SourceError(
            f"the server compresses it though asked not to (Content-Encoding: {encoding[:40]})",
            "Turn compression off for these files on the server or proxy, or give another --source.",
        )


def connection_error(url: str, failure: Exception) -> SourceError:
    """Describe a failed connection. The libraries' messages are not used, because they quote signed URLs."""
    host = origin_of(url)[1]
    causes = list(_causes(failure))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return SourceError(
                f"the server's certificate is not trusted ({getattr(cause, 'verify_message', cause)})",
                "If a company proxy signs it, add that authority to the system or name it in SSL_CERT_FILE.",
            )
    if isinstance(failure, requests.exceptions.ProxyError):
        return TransientError("the proxy does not connect", "Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY.")
    if isinstance(failure, requests.TooManyRedirects | ValueError):
        return SourceError(
            f"its URL, a redirect or the proxy is unusable ({type(failure).__name__})", _SOURCE_FIX
        )
    if any(isinstance(cause, socket.gaierror) for cause in causes):
        return TransientError(f"the name of {host} or of its download server was not found")
    if any(isinstance(cause, urllib3.exceptions.NewConnectionError) for cause in causes):
        return TransientError(f"no connection could be made to {host}")
    if any(isinstance(cause, TimeoutError) for cause in causes):
        return TransientError(f"{host} stopped answering")
    return TransientError("the connection dropped")


def _quota_error(headers: Mapping[str, str]) -> QuotaError | None:
    reset, wait = headers.get("X-RateLimit-Reset", ""), retry_after(headers)
    if wait is None and headers.get("X-RateLimit-Remaining") != "0":
        return None
    if wait is None and re.fullmatch(r"\d{1,12}", reset, re.ASCII):
        wait = max(0, int(reset) - time.time())
    until = "" if wait is None else f" for {counted(int(wait // 60) + 1, 'more minute')}"
    return QuotaError(
        f"GitHub's rate limit is reached: its quota is used up{until}",
        "Wait, or raise GitHub's quota: set GH_TOKEN to a token, which needs no scopes.",
    )


def _busy(status: int, detail: str, wait: float | None) -> SourceError:
    cause = f"the server {'limits requests' if status == 429 else 'is busy or failing'} ({detail})"
    fix = "Try again later. On the Hub, HF_TOKEN raises the limit." if status == 429 else "Try again later."
    if wait is not None and wait > LONGEST_WAIT:
        return SourceError(f"{cause} and asks for a wait of {wait / 60:.0f} minutes", fix)
    return TransientError(cause, fix, wait)


def retry_after(headers: Mapping[str, str]) -> float | None:
    waits = []
    after = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"\d{1,12}(\.\d+)?", after, re.ASCII):
        waits.append(float(after))
    elif (date := email.utils.parsedate_tz(after)) and date[0] <= 9999:
        waits.append(max(0.0, email.utils.mktime_tz(date) - time.time()))
    if spent := re.search(r"\br=0\s*;\s*t=(\d{1,12})", headers.get("RateLimit", "")):
        waits.append(float(spent[1]))
    return max(waits, default=None)


def _causes(failure: BaseException | None) -> Iterator[BaseException]:
    while failure is not None:
        yield failure
        failure = failure.__cause__ or failure.__context__
