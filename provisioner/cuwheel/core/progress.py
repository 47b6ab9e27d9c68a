"""How long jobs say what they are doing, without printing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Phase = Literal[
    "download", "unpack", "note", "warning", "compile", "warm", "resolve", "python", "install", "build"
]


@dataclass(frozen=True, slots=True)
class Progress:
    step: Phase
    text: str
    """What is being worked on, or for a `note` or `warning` a whole sentence."""
    done: int = 0
    """Bytes so far, or for `compile` units. The last report for a file has `done == total`."""
    total: int | None = None
    idle: bool = False
    """It says nothing new, and is sent during a wait so that the listener can cancel."""


Listener = Callable[[Progress], None]


def null_listener(progress: Progress) -> None:
    """The listener of a caller that shows no progress."""
