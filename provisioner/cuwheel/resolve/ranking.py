"""Rank one package's wheels, wherever they come from, by what is known of each. It asks no server."""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.version import Version

from cuwheel.fit.choose import MERIT, Choice, closeness, rank
from cuwheel.fit.context import RuleContext
from cuwheel.fit.system_rules import accepts_tags_of
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.resolve.entry import Entry, Standing
from cuwheel.resolve.kernels import KernelEvidence
from cuwheel.resolve.outdated import Lag, Releases
from cuwheel.resolve.vintage import is_tied_to_a_torch, vintage_of
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.options import MAX_DOWNLOADS, Policy
from cuwheel.variants.specifiers import pins_one_version
from cuwheel.variants.tags import glibc_of
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel import linked
from cuwheel.wheel.facts import WheelFacts

if TYPE_CHECKING:
    from cuwheel.sources.catalog import Lookup
    from cuwheel.sources.channels import ListedWheel

_TORCHS_GLIBC = "2.28"
"""Assumed where a machine gives none, since torch's own wheels need it."""
_OLDEST_CUDA = 11
_REVISION = re.compile(r"post(\d{1,6})")


@dataclass
class Ranking:
    name: str
    machine: Machine
    hashes: frozenset[str] | None = None
    former: Version | None = None
    """The installed version, where that should stay if it can."""
    near: Version | None = None
    """A pin that was loosened. The next release after it is best, and then those before it."""
    takes_wheels: bool = True
    is_closed: bool = False
    """No channel is searched for it."""
    entries: list[Entry] = field(default_factory=list)
    from_source: dict[object, Entry] = field(default_factory=dict)
    """The sources that were looked into, since no wheel would do."""
    lookup: "Lookup | None" = None
    for_other_tags: list["ListedWheel"] = field(default_factory=list)
    """For another Python or platform. They are most of a listing, and are judged only for a refusal."""
    lock: "threading.RLock" = field(default_factory=threading.RLock)
    """Whoever changes a ranking that other threads can see holds this, so that none sorts half of it."""
    _order: "_Order | None" = None
    _releases: list[Releases] = field(default_factory=list)

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._order = None

    def add_listed(self, lookup: "Lookup") -> None:
        """Take in the channels of a lookup that are new."""
        from cuwheel.sources.published import candidate_of, is_for_other_torch_builds

        asked = [result.channel for result in self.lookup.results] if self.lookup else []
        self.lookup, self._order, seen = lookup, None, set()
        installed = {entry.facts.sha256: entry for entry in self.entries if entry.candidate.is_installed}
        results = [result for result in lookup.results if result.channel not in asked]
        self._releases += (Releases(result, self.machine) for result in results)
        for listed in (wheel for result in results for wheel in result.wheels):
            link = listed.link
            if not accepts_tags_of(link.file, self.machine):
                self.for_other_tags.append(listed)
            elif link.sha256 and (twin := installed.get(link.sha256)):
                twin.candidate = replace(twin.candidate, listed=twin.candidate.listed or listed)
            # pip's indexes often mirror each other.
            elif (identity := (listed.channel.name, link.file, link.sha256 or link.location)) not in seen:
                seen.add(identity)
                if (new := candidate_of(listed)) and not is_for_other_torch_builds(new, self.machine):
                    self.entries.append(Entry(new, self.machine))

    def learn(self, entry: Entry, candidate: Candidate) -> None:
        """Give an entry a copy of its candidate that has more facts."""
        is_news = candidate.facts.knows_binaries or candidate.facts.label != entry.facts.label
        entry.candidate, entry.is_inspected = candidate, True
        if (
            is_news
            or candidate.facts.payload != "code"
            or self.order.goes_by_vintage
            or self.order.is_torch_named
        ):
            self._order = None

    def reject(self, entry: Entry, verdict: Verdict) -> None:
        with self.lock:
            entry.rejection, self._order = verdict, None

    @property
    def order(self) -> "_Order":
        """A new object whenever what was learnt may have changed the order."""
        with self.lock:
            self._order = self._order or _Order(self)
            return self._order

    @property
    def downloads(self) -> int:
        """How many wheels were downloaded in vain."""
        return self.order.downloads

    def tiers(self, specifier: SpecifierSet, policy: Policy) -> list[list[Entry]]:
        """The entries of matching versions, best first, in three lists. A later one is a last resort.

        As with pip, the second has pre-releases that are not asked for, and the third yanked files for `==`.
        """
        order, key = self.order, (str(specifier), policy.prereleases)
        if key not in order.tiers:
            tiers: list[list[Entry]] = [[], [], []]
            takes_all = policy.prereleases or specifier.prereleases
            matching = order.matching(specifier)
            outdated = {
                entry for lag in self._lags(matching, specifier) if lag.is_far for entry in lag.entries
            }
            for entry in (entry for entry in matching if entry not in outdated):
                listed = None if entry.candidate.is_installed else entry.candidate.listed
                is_early = bool(listed) and entry.facts.version.is_prerelease and not takes_all
                tiers[2 if listed and listed.link.is_yanked else is_early].append(entry)
            order.tiers[key] = tiers if pins_one_version(specifier) else tiers[:2]
        return order.tiers[key]

    def lags(self, specifier: SpecifierSet) -> Iterator[Lag]:
        """The listed wheels of matching versions whose channel has later matching releases."""
        return self._lags(self.order.matching(specifier), specifier)

    def _lags(self, matching: list[Entry], specifier: SpecifierSet) -> Iterator[Lag]:
        entries = [entry for entry in matching if not entry.candidate.is_installed]
        return (lag for releases in self._releases for lag in releases.lags(entries, specifier))

    def matching(self, specifier: SpecifierSet) -> list[Entry]:
        """The entries of matching versions, whether they fit or not."""
        return [entry for tier in self.tiers(specifier, Policy()) for entry in tier]

    def viable(self, specifier: SpecifierSet, policy: Policy) -> Iterator[Entry]:
        """Yield the entries that may be taken as far as is known, best first."""
        return (
            entry for tier in self.tiers(specifier, policy) for entry in tier if self.is_viable(entry, policy)
        )

    def is_viable(self, entry: Entry, policy: Policy) -> bool:
        order = self.order
        if not (
            self.is_allowed(entry, policy) and (entry.fits or (policy.older_torch and entry.on_later_torch))
        ):
            return False
        if entry.standing >= Standing.AT_HAND:
            return True
        is_stand_in = not policy.no_kernels and order.kernels.is_stand_in(entry.candidate)
        return not (is_stand_in or entry.facts.sha256 in order.failed_hashes)

    def is_allowed(self, entry: Entry, policy: Policy) -> bool:
        """Whether the hashes, the channel's trust and the policy allow a wheel, whether it fits or not."""
        candidate = entry.candidate
        sha256 = candidate.project.sha256 if candidate.project else entry.facts.sha256
        # An unlisted hash shows after the download. That of another tool's install never does.
        is_hash_known = self.hashes is not None and (sha256 or candidate.is_installed) and not policy.any_hash
        if entry.failure or (is_hash_known and sha256 not in (self.hashes or ())):
            return False
        if candidate.is_installed or entry.standing >= Standing.AT_HAND:
            return True
        if not self.takes_wheels or (
            candidate.channel and not (candidate.channel.is_trusted or policy.third_party)
        ):
            return False
        # A pure wheel ranks last, and must not be out of reach because compiled ones were tried first.
        is_affordable = self.downloads < policy.max_downloads + entry.facts.is_pure
        is_affordable &= policy.max_downloads > MAX_DOWNLOADS or not self.order.would_lack_cuda(entry.facts)
        if not (is_affordable or entry.facts.knows_binaries or candidate.is_local):
            return False
        return not policy.offline or candidate.download.is_available_offline()

    def choice(self) -> Choice:
        """The verdicts on the wheels that the user chose from: those that fit, and then the nearest."""
        entries = [entry for entry in self.order.entries if entry.standing == Standing.CHOSEN]
        misfits = rank((entry.verdict for entry in entries if not entry.fits), self.machine).ranked
        return Choice((*(entry.verdict for entry in entries if entry.fits), *misfits))


class _Order:
    """A ranking's entries, best first, with what their order depends on."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking
        entries, lookup = ranking.entries, ranking.lookup
        self.kernels = KernelEvidence(
            ranking.name, ranking.machine, [entry.candidate for entry in entries], lookup
        )
        failed = [entry for entry in entries if entry.has_failed]
        self.failed_hashes = {entry.facts.sha256 for entry in failed} - {None}
        self.downloads = sum(entry.is_loaded and not entry.candidate.is_local for entry in failed)
        self.is_torch_named = any(entry.facts.torch and entry.fits for entry in entries)
        self._lacking_cudas = set(filter(None, map(_lacking_cuda, failed)))
        self.goes_by_vintage = bool(self._lacking_cudas) or any(
            is_tied_to_a_torch(entry.candidate, ranking.machine) or _lacks_symbols(entry)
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
        lookup = self._ranking.lookup
        return [
            version for version in (lookup.sdist_versions if lookup else ()) if version not in self._places
        ]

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
        loader = self._ranking.machine.loader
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
        candidate, facts, machine = entry.candidate, entry.facts, self._ranking.machine
        version, former, channel = facts.version, self._ranking.former, candidate.channel
        public = Version(version.public) if version.local else version
        is_for_other_torch = bool(facts.torch) and not entry.fits
        revision = _REVISION.search(version.local or "")
        near_torch, near_cuda, *_ = closeness(facts, machine)
        return (
            # Whether it can serve at all: named or installed, with kernels, and for this torch.
            entry.standing if entry.standing >= Standing.AT_HAND else 0,
            self.kernels.may_be_in(candidate),
            not is_for_other_torch,
            entry.standing,
            # One name recurs under several tags, mostly with the same faults.
            facts.knows_binaries or facts.file not in self._failed_files,
            # Whether it is likely to be the one that the user means, and to load.
            bool(self._preferred) and channel in self._preferred,
            not (self.is_torch_named and _is_silent_on_torch(entry)),
            self.goes_by_vintage and vintage_of(candidate, machine),
            former is not None and version.public == former.public,
            bool(machine.glibc) or _glibc_of(facts.tags) <= version_tuple(_TORCHS_GLIBC),
            # Of two builds for earlier torches, the nearer is far likelier to load.
            version_tuple(str(facts.torch))[:2] if is_for_other_torch else (),
            # The release.
            _nearness(public, self._ranking.near),
            public,
            # Among the variants of one release.
            candidate.is_installed and former is None,
            facts.knows_binaries and not facts.is_pure and MERIT.get(entry.verdict.level, 0) + 1,
            int(revision[1]) if revision else 0,
            near_torch,
            near_cuda,
            version == former,
            version,
            _merit_of(facts.tags),
            facts.build_tag,
            # Among the copies of one variant.
            candidate.is_installed,
            bool(channel and channel.trust != "third-party"),
            facts.sha256 is not None,
            candidate.is_local,
            bool(channel and channel.is_package_index),
        )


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
