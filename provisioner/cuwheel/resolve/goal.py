"""What a command wants of an environment. Every command states one, and `plan` is the only way to meet it."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from cuwheel.core.errors import InputError
from cuwheel.environment.claims import LibraryConflict
from cuwheel.fit.remedies import TorchBuild
from cuwheel.fit.system_rules import accepts_tags_of
from cuwheel.machine.model import Machine
from cuwheel.projects.flags import BuildFlags
from cuwheel.sources.candidate import Candidate, Source
from cuwheel.sources.files import Amended, FileSource
from cuwheel.sources.requirement import UserRequirement
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.projects.reference import Reference

_NAMES_SHOWN = 20


class ExactTorch(NamedTuple):
    build: TorchBuild
    wheel: Candidate


@dataclass(frozen=True, kw_only=True)
class Goal:
    source: Source = field(default_factory=lambda: FileSource([]))
    """A manifest's wheels, or those that the user names. Their packages come from nowhere else."""
    names: Sequence[str] = ()
    """The source's packages that are wanted. With none, all that it has for this platform."""
    requirements: Sequence[UserRequirement] | None = None
    """None where only a manifest was given."""
    constraints: Sequence[UserRequirement] = ()
    requires_hashes: bool = False
    formats: Mapping[str, bool] = field(default_factory=dict)
    """For a name, or `:all:`, True allows only wheels and False only sdists."""
    dependencies: bool = True
    force: bool = False

    builds_unasked: bool = True
    """Build a package that has only an sdist, if that has no CUDA code."""
    may_build: bool = False
    """Build a package that has no wheel that fits, even if that takes nvcc."""
    to_build: Collection[str] = ()
    """The packages that turned out to have no such wheel, and that `may_build` lets be built."""
    flags: BuildFlags = field(default_factory=BuildFlags)
    earlier_builds: Sequence["Reference"] = ()
    """The sources that a lock or an earlier state built by name. They need no new consent."""
    loosened: Mapping[str, Version | None] | None = None
    """With --relax, the packages whose pins were dropped, each with the version to stay near."""

    torch: ExactTorch | None = None
    """None keeps the torch that the machine has."""
    finds_torch: bool = False
    """Look for torch by name, like any package. Only `pin` does, since it installs nothing."""
    completes_torch: bool = False
    """Meet torch's own requirements. Otherwise its libraries are held as they are."""
    checks_torch: bool = False
    """Refuse a torch that would not load, or not serve the GPU."""

    owns_environment: bool = False
    """Nothing in it is held, every package's requirements count, and an upgrade covers all of them."""
    remembered: Sequence[Candidate] = ()
    """The wheels of an earlier state, which come before those that `removable` names."""
    removable: Collection[str] = ()
    """Installed packages that go unless something needs them."""
    removals: Collection[str] = ()
    """Installed packages that go in any case."""
    reinstall: bool = False
    restore: Collection[str] = ()
    """Installed packages that are written again, though they may look whole."""
    tolerated: Collection[str] = ()
    """Installed packages that are known not to fit. They are neither judged nor held."""
    may_break: Collection[str] | None = None
    """The installed packages whose requirements may cease to hold. None allows it of all, as pip does."""
    left_out: Mapping[str, LibraryConflict] = field(default_factory=dict)
    """Dependencies that count as met, each with the library that torch has from another package."""

    def requiring(self, *lines: str) -> "Goal":
        more = (UserRequirement(Requirement(line)) for line in lines)
        return replace(self, requirements=[*(self.requirements or ()), *more])

    def taking(self, wheel: Candidate, instead_of: str | None = None) -> "Goal":
        """The goal in which a package comes from this wheel or source. That may have had another name."""
        old = instead_of or wheel.name

        def renamed(line: UserRequirement) -> UserRequirement:
            requirement = copy(line.requirement)
            requirement.name = wheel.name
            return replace(line, requirement=requirement) if line.name == old and line.project else line

        lines = self.requirements and list(map(renamed, self.requirements))
        return replace(self, source=Amended(self.source, wheel, old), requirements=lines)

    def takes_sdist(self, name: str) -> bool:
        return self.formats.get(name, self.formats.get(":all:")) is not True

    def takes_wheel(self, name: str) -> bool:
        return self.formats.get(name, self.formats.get(":all:", True))

    def is_project(self, name: str) -> bool:
        """Whether the user has named a source for the package."""
        return any(wheel.project for wheel in self.source.candidates(name))

    @property
    def is_manifest_alone(self) -> bool:
        return self.requirements is None

    @cached_property
    def _lines(self) -> dict[str, list[UserRequirement]]:
        lines: dict[str, list[UserRequirement]] = {}
        for line in (*(self.requirements or ()), *self.constraints):
            lines.setdefault(line.name, []).append(line)
        return lines

    def lines_on(self, name: str) -> list[UserRequirement]:
        return self._lines.get(name, [])

    def hashes_of(self, name: str) -> frozenset[str] | None:
        """The hashes that every line on a package allows. None if no line gives any."""
        given = [line.hashes for line in self.lines_on(name) if line.hashes]
        return frozenset.intersection(*given) if given else None

    def source_names(self, machine: Machine) -> tuple[list[str], list[str]]:
        """The source's packages that are wanted, and those that it has only for other platforms."""
        if self.names:
            return list(dict.fromkeys(map(self._listed_name, self.names))), []
        required = {line.name for line in self.requirements or ()}
        only_if_needed = {line.name for line in self.constraints if line.wheel}
        names = [name for name in self.source.names if name not in only_if_needed]
        is_wanted = {name: name in required or self._is_for_platform(name, machine) for name in names}
        return [name for name in names if is_wanted[name]], [name for name in names if not is_wanted[name]]

    def is_unbuilt(self, name: str, machine: Machine) -> bool:
        """Whether the source lists a target for this platform that nobody has built."""
        return any(machine.platform in (None, target.platform) for target in self.source.unbuilt(name))

    def is_unbuilt_for(self, name: str, machine: Machine) -> bool:
        """Whether to build such a target would give a wheel for this Python and torch too."""
        torch = machine.installed_torch and Version(machine.installed_torch).release[:2]
        return any(
            machine.platform in (None, target.platform)
            and machine.python in (None, target.python)
            and (not (torch and target.torch) or Version(target.torch).release[:2] == torch)
            for target in self.source.unbuilt(name)
        )

    def _is_for_platform(self, name: str, machine: Machine) -> bool:
        system = Machine(platform=machine.platform, musl=machine.musl)
        files = (candidate.facts.file for candidate in self.source.candidates(name))
        return self.is_unbuilt(name, machine) or any(accepts_tags_of(file, system) for file in files)

    def _listed_name(self, given: str) -> str:
        if (name := normalize_name(given)) in self.source.names:
            return name
        import difflib

        names = list(self.source.names)
        near = difflib.get_close_matches(name, names, n=1)
        guess = f"Did you mean {near[0]}?" if near else f"It lists {', '.join(names[:_NAMES_SHOWN])}."
        raise InputError(f"{self.source.title} does not list {given}.", guess)
