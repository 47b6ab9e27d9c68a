"""The failures that a user can cause or fix. Each class stands for one exit status."""

from typing import NamedTuple


class Offer(NamedTuple):
    """A way on from a refusal: the same command with more flags."""

    text: str
    flags: tuple[str, ...]
    question: str | None = None
    """What to ask at a terminal, where a yes stands for the flags."""


class CuwheelError(Exception):
    """Says what went wrong (`message`) and what to do next (`fix`)."""

    exit_code = 1
    offers: tuple[Offer, ...] = ()
    unpublished: tuple[str, ...] = ()
    """The requirements for which no wheel was found, and which a build might meet."""

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message, fix)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message}\n{self.fix}" if self.fix else self.message


class InputError(CuwheelError):
    """Bad usage or a bad file."""

    exit_code = 2


class MisfitError(CuwheelError):
    """A wheel does not fit the machine, or has not been built yet."""

    exit_code = 3


class IntegrityError(CuwheelError):
    """A wrong hash, or an invalid wheel."""

    exit_code = 4


class TransferError(CuwheelError):
    """Something could not be downloaded or published."""

    exit_code = 5


class BuildError(CuwheelError):
    """The build or its gate failed."""

    exit_code = 6


class UnchangeableError(CuwheelError):
    """The environment or the cache is locked, full or read-only. The environment is unchanged."""

    exit_code = 7
