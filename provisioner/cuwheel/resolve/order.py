"""Sort one package's wheels, best first, by what is known of each."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.version import Version

from cuwheel.fit.choose import MERIT, closeness
from cuwheel.fit.context import RuleContext
from cuwheel.machine.model import Machine
from cuwheel.resolve.entry import Entry, Standing
from cuwheel.resolve.kernels import KernelEvidence
from cuwheel.resolve.vintage import is_tied_to_a_torch, vintage_of
from cuwheel.sources.candidate import Candidate
from cuwheel.variants.tags import glibc_of
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel import linked
from cuwheel.wheel.facts import WheelFacts

if TYPE_CHECKING:
    from cuwheel.sources.catalog import Lookup

_TORCHS_GLIBC = "2.28"
"""Assumed where a machine gives none, since torch's own wheels need it."""
_OLDEST_CUDA = 11
_REVISION = re.compile(r"post(\d{1,6})")


class Order:
    """One package's entries, best first, with what their order depends on."""

    def __init__(
        self,
        name: str,
        machine: Machine,
        entries: Sequence[Entry],
        lookup: "Lookup | None",
        former: Version | None,
        near: Version | None,
    ) -> None:
        """`former` is an installed version that should stay, and `near` a pin that was loosened."""
        self._machine, self._lookup, self._former, self._near = machine, lookup, former, near
        self.kernels = KernelEvidence(name, machine, [entry.candidate for entry in entries], lookup)
        failed = [entry for entry in entries if entry.has_failed]
        self.failed_hashes = {entry.facts.sha256 for entry in failed} - {None}
        self.downloads = sum(entry.is_loaded and not entry.candidate.is_local for entry in failed)
        self.is_torch_named = any(entry.facts.torch and entry.fits for entry in entries)
        self._lacking_cudas = set(filter(None, map(_lacking_cuda, failed)))
        self.goes_by_vintage = bool(self._lacking_cudas) or any(
            is_tied_to_a_torch(entry.candidate, machine) or _lacks_symbols(entry)
            for entry in entries
            if entry.facts.libraries and entry.candidate.listed
        )
        """Whether its releases are each built for some torch or CUDA, and do not say which."""
        self._failed_files = {entry.facts.file for entry in failed}
        self._preferred = lookup.preferred if lookup else ()
        self.entries = sorted(entries, key=self._key, reverse=True) if entries[1:] else list(entries)
        self.tiers: dict[object, list[list[Entry]]] = {}
        self._places: dict[Version, list[int]] = {}
        for place, entry in enumerate(self.entries):
            self._places.setdefault(entry.facts.version, []).append(place)

    @cached_property
    def source_only(self) -> list[Version]:
        """The releases that have an sdist, and no wheel for this Python and platform."""
        versions = self._lookup.sdist_versions if self._lookup else ()
        return [version for version in versions if version not in self._places]

    def matching(self, specifier: SpecifierSet) -> list[Entry]:
        """Backtracking may ask this of a thousand releases a thousand times, hence one `filter`."""
        versions = specifier.filter(self._places, prereleases=True)
        return [
            self.entries[place]
            for place in sorted(place for version in versions for place in self._places[version])
        ]

    def would_lack_cuda(self, wheel: WheelFacts) -> bool:
        """Whether another wheel has failed for want of CUDA's libraries, and this one is bound to as well.

        One that does not name its CUDA is an earlier release, and so not for a later major.
        """
        loader = self._machine.loader
        if not (self._lacking_cudas and loader) or wheel.is_pure:
            return False
        majors = (
            version_tuple(wheel.cuda)[:1] if wheel.cuda else range(_OLDEST_CUDA, min(self._lacking_cudas))
        )
        return not any(
            major not in self._lacking_cudas and loader.has_cuda_runtime(major) for major in majors
        )

    def _key(self, entry: Entry) -> tuple[Any, ...]:
        """The sort key of an entry. Higher is better. Where no wheel names a torch or CUDA, it is pip's."""
        version = entry.facts.version
        release = Version(version.public) if version.local else version
        return (
            self._usability(entry),
            self._likelihood(entry),
            _nearness(release, self._near),
            release,
            self._among_variants(entry),
            _among_copies(entry.candidate),
        )

    def _usability(self, entry: Entry) -> tuple[Any, ...]:
        """Rank a wheel by whether it can serve: named or installed, with kernels, and for this torch."""
        facts = entry.facts
        return (
            entry.standing if entry.standing >= Standing.AT_HAND else 0,
            self.kernels.may_be_in(entry.candidate),
            not _is_for_other_torch(entry),
            entry.standing,
            # One name recurs under several tags, mostly with the same faults.
            facts.knows_binaries or facts.file not in self._failed_files,
        )

    def _likelihood(self, entry: Entry) -> tuple[Any, ...]:
        """Rank a wheel by how likely it is to be the one that the user means, and to load."""
        candidate, facts = entry.candidate, entry.facts
        machine, former = self._machine, self._former
        return (
            bool(self._preferred) and candidate.channel in self._preferred,
            not (self.is_torch_named and _is_silent_on_torch(entry)),
            self.goes_by_vintage and vintage_of(candidate, machine),
            former is not None and facts.version.public == former.public,
            bool(machine.glibc) or _glibc_of(facts.tags) <= version_tuple(_TORCHS_GLIBC),
            # Of two builds for earlier torches, the nearer is far likelier to load.
            version_tuple(str(facts.torch))[:2] if _is_for_other_torch(entry) else (),
        )

    def _among_variants(self, entry: Entry) -> tuple[Any, ...]:
        """Rank the wheels of one release."""
        facts, version, former = entry.facts, entry.facts.version, self._former
        revision = _REVISION.search(version.local or "")
        near_torch, near_cuda, *_ = closeness(facts, self._machine)
        return (
            entry.candidate.is_installed and former is None,
            facts.knows_binaries and not facts.is_pure and MERIT.get(entry.verdict.level, 0) + 1,
            int(revision[1]) if revision else 0,
            near_torch,
            near_cuda,
            version == former,
            version,
            _merit_of(facts.tags),
            facts.build_tag,
        )


def _among_copies(candidate: Candidate) -> tuple[bool, ...]:
    """Rank the places that have one and the same variant."""
    channel = candidate.channel
    return (
        candidate.is_installed,
        bool(channel and channel.trust != "third-party"),
        candidate.facts.sha256 is not None,
        candidate.is_local,
        bool(channel and channel.is_package_index),
    )


def _is_for_other_torch(entry: Entry) -> bool:
    return bool(entry.facts.torch) and not entry.fits


def _nearness(version: Version, pin: Version | None) -> tuple[int, ...]:
    """The sort key of a version near a loosened pin. The earliest minor release from the pin on is best."""
    if pin is None or version < pin:
        return ()
    return (version == pin, -version.major, -version.minor)


def _lacks_symbols(entry: Entry) -> bool:
    return "torch-symbol" in entry.verdict.codes and not RuleContext(entry.facts, entry.machine).built_for


def _lacking_cuda(entry: Entry) -> int | None:
    """The wheel's CUDA major, if the loader does not find one of NVIDIA's libraries for it."""
    problems = (problem for problem in entry.verdict.problems if problem.code == "library-missing")
    lacks = any(linked.cuda_runtime(name) for problem in problems for name in problem.missing)
    return RuleContext(entry.facts, entry.machine).cuda_major if lacks else None


def _is_silent_on_torch(entry: Entry) -> bool:
    """Whether neither its label nor its metadata says which torch it is for."""
    facts = entry.facts
    if facts.torch or facts.knows_binaries or not entry.is_inspected:
        return False
    return not any(re.match(r"torch\s*\(?[=<>~]", line, re.IGNORECASE) for line in facts.requirements)


@lru_cache(maxsize=1024)
def _glibc_of(tags: frozenset[Tag]) -> tuple[int, ...]:
    return min(version_tuple(glibc_of(tag.platform) or "0") for tag in tags)


@lru_cache(maxsize=1024)
def _merit_of(tags: frozenset[Tag]) -> tuple[Any, ...]:
    """The order of `packaging.tags.sys_tags`, for a machine that may only be described."""

    def merit(tag: Tag) -> tuple[Any, ...]:
        abi = {"none": 0, "abi3": 1}.get(tag.abi, 2)
        minor = re.fullmatch(r"[a-z]+3(\d+)", tag.interpreter)
        python = tag.interpreter.startswith("cp"), int(minor[1]) if minor else 0
        return tag.platform != "any", abi, python, version_tuple(glibc_of(tag.platform) or "0")

    return max(map(merit, tags))
