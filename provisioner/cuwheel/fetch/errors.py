"""Why one source did not give a file, and the one error that stands for all sources failing."""

import re
from collections.abc import Sequence

from cuwheel.core.errors import CuwheelError, IntegrityError, MissingFileError, TransferError
from cuwheel.fetch.locations import Location, redacted
from cuwheel.variants.wheel_names import project_of_wheel

HEAD_BYTES = 1024

_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype|!--|html|head|body|meta|script|title)", re.IGNORECASE)


class SourceError(Exception):
    """One source did not give the file. The next may."""

    status: int | None = None
    """Of the HTTP response, if that is what failed."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix


class NotFoundError(SourceError):
    """The source answers, and has no such file."""


class NotCachedError(SourceError):
    """The source is not asked, since the run is offline, and the cache does not have its answer."""


class TooLargeError(SourceError):
    """One response passes the limit for a document."""


class QuotaError(SourceError):
    """GitHub's API takes no more requests for now."""


class MismatchError(SourceError):
    """The source has a whole file of that name, and it is not the pinned one."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "Do not use this file. Get the pinned one, or tell whoever listed its hash.")


class TransientError(SourceError):
    """A failure after which the same request may work."""

    def __init__(self, cause: str, fix: str = "", wait: float | None = None) -> None:
        super().__init__(
            cause, fix or "Check the connection and run the command again; it goes on where it was."
        )
        self.wait = wait


class GivenUpError(SourceError):
    """A transient failure that there is no time to try again."""


class TooSlowError(TransientError):
    """A connection brings so few bytes that it would never finish."""


def refuse_page_or_pointer(head: bytes) -> None:
    """Name the two things that are most often served in place of a file."""
    if head.startswith(b"version https://git-lfs"):
        raise SourceError(
            "it is a Git LFS pointer, not the file itself",
            "In a clone, run `git lfs pull`. On the Hub, use the /resolve/ URL, not /raw/.",
        )
    if _WEB_PAGE.match(head):
        raise SourceError(
            "it is a web page, not the file itself",
            "Use the file's download URL. If this network has a sign-in page, sign in first.",
        )


def check_size(size: int, pinned: int | None) -> None:
    if pinned is not None and size != pinned:
        raise MismatchError(f"it has {size:,} bytes, and the pinned file has {pinned:,}")


def check_hash(sha256: str, pinned: str) -> None:
    if sha256 != pinned:
        raise MismatchError(f"its SHA-256 is {sha256}, and the pinned one is {pinned}")


def all_failed(name: str, faults: Sequence[tuple[Location, SourceError]]) -> CuwheelError:
    lines = "".join(f"\n  {redacted(location)}: {fault.cause}" for location, fault in faults)
    fix = "\n".join(dict.fromkeys(fault.fix for _, fault in faults if fault.fix))
    package = project_of_wheel(name)
    if any(isinstance(fault, MismatchError) for _, fault in faults):
        return IntegrityError(f"{name} does not match its pinned hash:{lines}", fix).about(package, "hash")
    kind = MissingFileError if all(isinstance(fault, NotFoundError) for _, fault in faults) else TransferError
    return kind(f"{name} could not be fetched:{lines}", fix).about(package)
