"""Hold one package's wheels, wherever they come from, and say which may be taken. It asks no server."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.fit.choose import Choice, rank
from cuwheel.fit.system_rules import accepts_tags_of
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.resolve.entry import Entry, Standing
from cuwheel.resolve.order import Order
from cuwheel.resolve.outdated import Lag, Releases
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.options import MAX_DOWNLOADS, Policy
from cuwheel.variants.specifiers import pins_one_version

if TYPE_CHECKING:
    from cuwheel.sources.catalog import Lookup
    from cuwheel.sources.channels import ListedWheel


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
    _order: Order | None = None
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
    def order(self) -> Order:
        """A new object whenever what was learnt may have changed the order."""
        with self.lock:
            self._order = self._order or Order(
                self.name, self.machine, self.entries, self.lookup, self.former, self.near
            )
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
