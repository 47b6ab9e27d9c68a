"""How long jobs say what they are doing, without printing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Step = Literal["download", "unpack", "note"]


@dataclass(frozen=True, slots=True)
class Progress:
    step: Step
    text: str
    """The file's name, or for a `note` a whole sentence."""
    done: int = 0
    """Bytes so far. The last report for a file has `done == total`."""
    total: int | None = None
    idle: bool = False
    """It says nothing new, and is sent during a wait so that the listener can cancel."""


Listener = Callable[[Progress], None]


def unheard(progress: Progress) -> None:
    """The listener of a caller that shows no progress."""
