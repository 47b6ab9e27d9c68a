"""The failures that a user can cause or fix. Each class stands for one exit status."""

from typing import Any, NamedTuple, TypeVar

E = TypeVar("E", bound="CuwheelError")


class Offer(NamedTuple):
    """A way on from a refusal: the same command with more flags."""

    text: str
    flags: tuple[str, ...]
    question: str | None = None
    """What to ask at a terminal, where a yes stands for the flags."""
    without: tuple[str, ...] = ()
    """The command's own flags that it leaves out."""


class CuwheelError(Exception):
    """Says what went wrong (`message`) and what to do next (`fix`)."""

    exit_code = 1
    code = "error"
    """Names the cause for a program. A refusal has the code of its verdict's first problem."""
    package: str | None = None
    fix_in_message = ""
    """For a program, where the message has a fix beside each cause and `fix` is empty."""
    details: str = ""
    """Each cause by itself, where the message sums them up. --verbose prints it."""
    offers: tuple[Offer, ...] = ()
    unpublished: tuple[str, ...] = ()
    """The requirements for which no wheel was found, and which a build might meet."""

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message, fix)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message}\n{self.fix}" if self.fix else self.message

    def about(self: E, package: str | None, code: str | None = None) -> E:
        """The same error, saying which package it concerns, and perhaps a more exact code."""
        self.package, self.code = package, code or self.code
        return self

    def as_json(self) -> dict[str, Any]:
        offers = (f"{offer.text}: add {' '.join(offer.flags)}" for offer in self.offers)
        return {
            "code": self.code,
            "package": self.package,
            "message": self.message,
            "fix": "\n".join(filter(None, [*offers, self.fix or self.fix_in_message])),
            "exit_code": self.exit_code,
            **({"details": self.details} if self.details else {}),
        }


class InputError(CuwheelError):
    """Bad usage or a bad file."""

    exit_code = 2
    code = "input"


class MisfitError(CuwheelError):
    """A wheel does not fit the machine, or has not been built yet."""

    exit_code = 3
    code = "misfit"


class IntegrityError(CuwheelError):
    """A wrong hash, or an invalid wheel."""

    exit_code = 4
    code = "integrity"


class TransferError(CuwheelError):
    """Something could not be downloaded or published."""

    exit_code = 5
    code = "transfer"


class UnreadableSourceError(TransferError):
    """A source that the user named or configured cannot be read. No other may stand in for it."""


class MissingFileError(TransferError):
    """Every source has answered that it has no such file."""


class BuildError(CuwheelError):
    """The build or its gate failed."""

    exit_code = 6
    code = "build"


class UnchangeableError(CuwheelError):
    """The environment or the cache is locked, full or read-only. The environment is unchanged."""

    exit_code = 7
    code = "unchangeable"


class CancelledError(CuwheelError):
    """A signal or a CancelToken stopped the work."""

    exit_code = 130
    code = "cancelled"

    def __init__(self, message: str = "It was cancelled.", fix: str = "Run it again to go on.") -> None:
        super().__init__(message, fix)
