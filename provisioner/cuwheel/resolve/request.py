"""What the resolver is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cuwheel.machine.model import Machine
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Source

if TYPE_CHECKING:
    from packaging.requirements import Requirement

    from cuwheel.resolve.finder import Finder
    from cuwheel.sources.requirements_file import UserRequirement


@dataclass(frozen=True)
class Request:
    source: Source
    names: Sequence[str] = ()
    """Of the source's packages. With none, all that it has for this platform."""
    requirements: Sequence["UserRequirement"] | None = None
    """Those that apply to the machine. None where only a manifest was given."""
    constraints: Sequence["Requirement"] = ()
    make_finder: Callable[[Machine, InstalledState], "Finder"] | None = None
    """It is called only once a package has to be looked for."""
    no_index: bool = False
    dependencies: Sequence[str] = ()
    """Requirements to meet as a package's own would be, with no judge for what pip chooses."""

    @property
    def is_manifest_alone(self) -> bool:
        return self.requirements is None
