"""What a plan starts from: a machine, the packages that it has, and where those came from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from packaging.version import Version

from cuwheel.environment.conda import conda_name
from cuwheel.environment.damage import find_damage
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.editable import is_another_tools_editable
from cuwheel.environment.install_record import InstallRecord
from cuwheel.environment.model import Environment
from cuwheel.environment.record import has_recorded_sizes
from cuwheel.environment.requirements import torch_and_its_libraries
from cuwheel.fit.remedies import Text, text
from cuwheel.machine.model import Machine
from cuwheel.resolve.outcome import Action
from cuwheel.sources.candidate import Candidate
from cuwheel.variants.markers import marker_environment

if TYPE_CHECKING:
    from cuwheel.sources.origin import Origin


@dataclass(frozen=True)
class State:
    machine: Machine
    environment: Environment | None = None
    """Without one, the machine is taken to have nothing but its torch."""
    replaced: Mapping[str, Distribution] | None = None
    """The packages of an environment that is made anew, whose versions and origins still count."""
    synced: Collection[str] = ()
    """The packages that sync installed."""
    _damaged: dict[str, bool] = field(default_factory=dict, init=False)

    @cached_property
    def markers(self) -> Mapping[str, str]:
        if self.environment:
            return self.environment.interpreter.markers
        machine = self.machine
        markers = marker_environment(machine.python, str(machine.platform))
        return markers | ({"python_full_version": machine.python_release} if machine.python_release else {})

    @property
    def packages(self) -> Mapping[str, Distribution]:
        return self.environment.visible if self.environment else {}

    @cached_property
    def of_torch(self) -> set[str]:
        """The names of torch and of the installed libraries that came with it."""
        return torch_and_its_libraries(self.packages, self.markers)

    def copies_of(self, name: str) -> list[Distribution]:
        """The installed copies of a package, which an install replaces. A broken environment has several."""
        return self.environment.copies_of(name) if self.environment else []

    def record_of(self, name: str) -> InstallRecord | None:
        copies = self.copies_of(name)
        return copies[0].install_record if len(copies) == 1 else None

    def has_copy(self, candidate: Candidate) -> bool:
        """Whether cuwheel installed this very wheel, be it damaged now or not."""
        records = (copy.install_record for copy in self.copies_of(candidate.name))
        return any(record and record.sha256 == candidate.facts.sha256 for record in records)

    def is_damaged(self, name: str) -> bool:
        """Whether a package that cuwheel installed lacks a file, or has one of another size."""
        if name not in self._damaged and self.environment and self.record_of(name):
            (copy,) = self.copies_of(name)
            is_whole = has_recorded_sizes(copy.directory)
            self._damaged[name] = not is_whole and any(find_damage(copy, self.environment.own, hashes=False))
        return self._damaged.get(name, False)

    def obstacle_to_changing(self, name: str) -> Text | None:
        """Why cuwheel may not replace an installed package, or would do so in vain."""
        package, environment = self.packages.get(name), self.environment
        if not (package and environment):
            return text("not-from-a-wheel") if name == "torch" and self.machine.has_torch else None
        if is_another_tools_editable(package):
            return text("is-editable")
        if conda_name(package, environment):
            return text("is-condas")
        return (
            text("found-first", directory=package.directory.parent) if environment.shadowing([name]) else None
        )

    def action_for(self, candidate: Candidate) -> tuple[Action, str | None]:
        """Return what installing a candidate would do here, and the version that it would replace."""
        if candidate.is_installed:
            return "kept", None
        if self.has_copy(candidate):
            return "repaired", None
        if copies := self.copies_of(candidate.name):
            torch = self.machine.installed_torch if candidate.name == "torch" else None
            return "replaced", torch or str(copies[0].version)
        return "installed", None

    def former_version(self, name: str) -> Version | None:
        return self._former[name].version if name in self._former else None

    def origin_of(self, name: str) -> "Origin | None":
        """Where an installed package came from, or None if its successor may come from anywhere.

        torch's libraries go with torch. conda's packages are not replaced at all. What sync took from a
        manifest comes from wherever the manifest says next.
        """
        from cuwheel.sources.origin import Origin

        package = self._former.get(name)
        if not package or (name != "torch" and name in self._formerly_of_torch):
            return None
        if self.environment and conda_name(package, self.environment):
            return None
        origin, record = Origin.of(package), package.install_record
        if record and origin.direct and name in self.synced:
            # A lock gives a wheel's URL and not its channel.
            return (
                None if record.manifest or record.project or name == "torch" else replace(origin, direct=None)
            )
        return origin

    @cached_property
    def _former(self) -> Mapping[str, Distribution]:
        own = self.environment.own if self.environment else []
        return self.replaced or {package.name: package for package in own}

    @cached_property
    def _formerly_of_torch(self) -> set[str]:
        return torch_and_its_libraries(self._former, self.markers)
