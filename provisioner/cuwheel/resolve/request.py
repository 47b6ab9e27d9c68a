"""What the resolver is asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cuwheel.machine.model import Machine
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Source

if TYPE_CHECKING:
    from cuwheel.resolve.finder import Finder
    from cuwheel.sources.requirement import UserRequirement


@dataclass(frozen=True)
class Request:
    source: Source
    names: Sequence[str] = ()
    """Of the source's packages. With none, all that it has for this platform."""
    requirements: Sequence["UserRequirement"] | None = None
    """Those that apply to the machine. None where only a manifest was given."""
    constraints: Sequence["UserRequirement"] = ()
    make_finder: Callable[[Machine, InstalledState], "Finder"] | None = None
    """It is called only once a package has to be looked for."""
    dependencies: Sequence[str] = ()
    """Requirements to meet as a package's own would be, with no judge for the ordinary ones."""
    requires_hashes: bool = False
    formats: Mapping[str, bool] = field(default_factory=dict)
    """Whether a name, or `:all:`, may be installed from a wheel."""

    @property
    def is_manifest_alone(self) -> bool:
        return self.requirements is None

    def lines_on(self, name: str) -> list["UserRequirement"]:
        return [line for line in (*(self.requirements or ()), *self.constraints) if line.name == name]

    def hashes_of(self, name: str) -> frozenset[str] | None:
        """The hashes that every line on a package allows. None if no line gives any."""
        given = [line.hashes for line in self.lines_on(name) if line.hashes]
        return frozenset.intersection(*given) if given else None
