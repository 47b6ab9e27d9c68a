"""How a build tells the command line what it is doing."""

from typing import Protocol

from cuwheel_builder.launcher.plan import Unit


class Reporter(Protocol):
    def step(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def progress(self, done: int, total: int, latest: Unit) -> None: ...
