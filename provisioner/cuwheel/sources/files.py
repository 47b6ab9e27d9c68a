"""Wheel files on this machine."""

from collections.abc import Collection, Sequence
from pathlib import Path

from cuwheel.manifest.model import Unbuilt
from cuwheel.sources.candidate import Candidate
from cuwheel.wheel.read import read_wheel


class FileSource:
    """Reads each wheel at once. Those of one package count as its variants."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.title = ", ".join(map(str, paths))
        self._candidates: dict[str, list[Candidate]] = {}
        for path in paths:
            candidate = Candidate.of_file(path, read_wheel(path))
            self._candidates.setdefault(candidate.name, []).append(candidate)

    @property
    def names(self) -> Collection[str]:
        return self._candidates.keys()

    def candidates(self, name: str) -> list[Candidate]:
        return self._candidates.get(name, [])

    def unbuilt(self, name: str) -> list[Unbuilt]:
        return []
