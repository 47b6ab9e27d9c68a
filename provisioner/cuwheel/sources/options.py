"""The sources that a command's flags and requirements files name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    channels: Sequence[str] = ()
    indexes: Sequence[str] = ()
    find_links: Sequence[str] = ()
    no_index: bool = False
    only_sources: Mapping[str, tuple[Literal["index", "find-links"], str]] = field(default_factory=dict)
    """For a package that a project ties to one index, the kind and the URL of that."""
    built: Path | None = None
    """The directory of the wheels that `install --build` has made."""

    @property
    def names_a_source(self) -> bool:
        return bool(self.channels or self.indexes or self.find_links or self.only_sources or self.built)
