"""What the target of a plan has installed already."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache

from packaging.version import Version

from cuwheel.environment.damage import find_damage
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.install_record import InstallRecord
from cuwheel.environment.model import Environment
from cuwheel.environment.record import has_recorded_sizes
from cuwheel.environment.requirements import Assumed, Package
from cuwheel.machine.model import Machine
from cuwheel.resolve.origins import Origins
from cuwheel.resolve.outcome import Action
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.installed import installed_candidate, repair_candidate
from cuwheel.variants.markers import marker_environment


class InstalledState:
    """The packages that a target has. With no arguments it has none."""

    def __init__(
        self,
        packages: Mapping[str, Package] | None = None,
        markers: Mapping[str, str] | None = None,
        environment: Environment | None = None,
        reinstall: bool = False,
        *,
        holds_torchs_libraries: bool = True,
        holds_pins: bool = True,
        former: Origins | None = None,
    ) -> None:
        """`former` has the packages that the plan replaces, if those are not the `environment`'s."""
        self.former = former or Origins.of(environment)
        self.holds_pins = holds_pins
        self.holds_torchs_libraries = holds_torchs_libraries
        self.packages = packages or {}
        self.markers = markers or {}
        self._environment = environment
        self._reinstall = reinstall
        self._needs_rewriting = cache(self._is_damaged_or_reinstalled)

    @classmethod
    def of_environment(cls, environment: Environment, *, reinstall: bool) -> "InstalledState":
        return cls(environment.visible, environment.interpreter.markers, environment, reinstall)

    @classmethod
    def of_machine(cls, machine: Machine) -> "InstalledState":
        """The state of a described machine, which is taken to have nothing but its torch."""
        packages = {"torch": Assumed(Version(str(machine.torch)))} if machine.has_torch else {}
        return cls(packages, marker_environment(machine.python, str(machine.platform)))

    def has_copy(self, candidate: Candidate) -> bool:
        """Whether cuwheel installed this very wheel, be it damaged now or not."""
        records = (copy.install_record for copy in self._copies(candidate.name))
        return any(record and record.sha256 == candidate.facts.sha256 for record in records)

    def has_intact(self, candidate: Candidate) -> bool:
        """Whether this very wheel is installed, and can be kept."""
        return candidate.is_installed or (
            self.is_pinned(candidate) and not self._needs_rewriting(candidate.name)
        )

    def is_whole(self, candidate: Candidate) -> bool:
        """Whether this very wheel is installed and undamaged, be it pinned or a dependency."""
        record = self.record_of(candidate.name)
        return bool(record and record.sha256 == candidate.facts.sha256) and not self._needs_rewriting(
            candidate.name
        )

    def is_pinned(self, candidate: Candidate) -> bool:
        record = self.record_of(candidate.name)
        return record is not None and record.pinned and record.sha256 == candidate.facts.sha256

    def record_of(self, name: str) -> InstallRecord | None:
        copies = self._copies(name)
        return copies[0].install_record if len(copies) == 1 else None

    def candidate_for(self, name: str) -> Candidate | None:
        """The distribution that any tool installed, or if that is damaged, its wheel in the cache."""
        package, record = self.packages.get(name), self.record_of(name)
        if not isinstance(package, Distribution) or len(self._copies(name)) > 1:
            return None
        if record and self._needs_rewriting(name):
            return repair_candidate(record)
        return None if self._reinstall else installed_candidate(package)

    def with_installed_facts(self, candidate: Candidate, torch: str | None) -> Candidate:
        """Read an intact candidate's facts from its installed binaries, where those can change its verdict.

        Its symbols were judged against the torch that was there at the time, and no manifest lists them.
        """
        if not self.has_intact(candidate):
            return candidate
        (copy,) = self._copies(candidate.name)
        if candidate.facts.knows_binaries and copy.install_record and copy.install_record.torch == torch:
            return candidate
        from cuwheel.wheel.read import read_unpacked

        facts = read_unpacked(copy.directory, file=candidate.facts.file, sha256=candidate.sha256)
        return replace(candidate, facts=facts.with_claims_of(candidate.facts.label))

    def dependency_to_repair(self, name: str) -> InstallRecord | None:
        """The record of a damaged dependency. Only cuwheel's own say which wheel would repair them."""
        for copy in self._copies(name)[:1]:
            if copy.install_record and not copy.install_record.pinned and self._needs_rewriting(name):
                return copy.install_record
        return None

    def action_for(self, candidate: Candidate) -> tuple[Action, str | None]:
        """What installing it means here, and the version that it would replace."""
        if self.has_intact(candidate):
            return "kept", None
        if self.has_copy(candidate):
            return "repaired", None
        copies = self._copies(candidate.name)
        return ("replaced", str(copies[0].version)) if copies else ("installed", None)

    def shadowing_warnings(self, names: Collection[str]) -> list[str]:
        others = self._environment.shadowing(names) if self._environment else []
        return [f"Python finds another {each.name} first: {each.directory}. Remove that." for each in others]

    def _copies(self, name: str) -> list[Distribution]:
        return self._environment.copies_of(name) if self._environment else []

    def _is_damaged_or_reinstalled(self, name: str) -> bool:
        others = self._environment.own if self._environment else []
        copy = self._copies(name)[0]
        return self._reinstall or (
            not has_recorded_sizes(copy.directory) and any(find_damage(copy, others, hashes=False))
        )
