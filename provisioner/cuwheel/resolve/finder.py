"""Find the wheels that a package may be installed from, best first and at the least cost.

What is at hand comes before any channel is asked. Then names refuse what they can, and then metadata.
"""

import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet

from cuwheel.core.errors import UnreadableSourceError
from cuwheel.fetch.errors import NotCachedError, NotFoundError, SourceError
from cuwheel.fetch.threads import result_of
from cuwheel.fit.choose import rank
from cuwheel.fit.torch_builds import assuming
from cuwheel.resolve.entry import Entry, Standing
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.kernels import lacks_kernels
from cuwheel.resolve.known import KnownWheels
from cuwheel.resolve.ranking import Ranking
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.sources import at_hand
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.options import Policy

if TYPE_CHECKING:
    from cuwheel.sources.catalog import Catalog

_MOST_READ_AHEAD = 32


class Finder:
    """Finds wheels for one goal. Threads may share it."""

    def __init__(self, goal: Goal, state: State, session: Session, *, will_download: bool = False) -> None:
        self.goal, self.state, self.session = goal, state, session
        self.policy = session.policy
        self.will_download = will_download
        self._lock = threading.RLock()
        self._rankings: dict[str, Ranking] = {}
        self._catalog: Catalog | None = None
        self._known = KnownWheels(self)
        torch = goal.torch
        self.changes_torch = bool(
            torch and not (state.machine.has_torch and self._known.is_whole(torch.wheel))
        )
        machine = assuming(state.machine, torch.build) if torch and self.changes_torch else state.machine
        self.machine = replace(machine, source_flags=session.options.flags)
        """With the torch that the goal gives it."""
        self.source_names, self.skipped = goal.source_names(self.machine)
        self.requested = {*self.source_names, *(line.name for line in goal.requirements or ())}
        self.of_torch = set() if goal.finds_torch else {"torch"} if goal.completes_torch else state.of_torch
        """torch, and those of its libraries that are held."""

    @property
    def catalog(self) -> "Catalog":
        with self._lock:
            self._catalog = self._catalog or self.session.catalog(self.state, self.machine)
            return self._catalog

    @property
    def rankings(self) -> list[Ranking]:
        return list(self._rankings.values())

    @cached_property
    def held(self) -> set[str]:
        """The installed packages whose hash the user wrote, and which no line of this goal overrules."""
        goal, records = self.goal, {name: self.state.record_of(name) for name in self.state.packages}
        pinned = {name for name, record in records.items() if record and record.pinned and not record.channel}
        overruled = {
            line.name
            for line in goal.constraints
            if line.name in pinned
            if not line.requirement.specifier.contains(
                self.state.packages[line.name].version, prereleases=True
            )
        }
        free = {*overruled, *self.requested, *goal.source.names, *goal.tolerated, *goal.removals}
        return set() if goal.owns_environment else pinned - free

    def ranking(self, name: str) -> Ranking:
        with self._lock:
            if name not in self._rankings:
                former = None if self._known.upgrades(name) else self.state.former_version(name)
                goal, near = self.goal, (self.goal.loosened or {}).get(name)
                ranking = Ranking(
                    name, self.machine, goal.hashes_of(name), former, near, goal.takes_wheel(name)
                )
                self._known.add_to(ranking)
                self._rankings[name] = ranking
            return self._rankings[name]

    def matches(self, name: str, specifier: SpecifierSet, policy: Policy | None = None) -> Iterator[Entry]:
        """The wheels that may fit, best first, each with its requirements if its server tells them."""
        ranking, policy, seen = self.ranking(name), policy or self.policy, set[object]()
        yield from self._viable(ranking, specifier, policy, seen, Standing.AT_HAND)
        if not ranking.is_closed:
            self.search(ranking, third_party=policy.third_party)
            yield from self._viable(ranking, specifier, policy, seen, Standing.NONE)
            if not seen and policy is self.policy and self.goal.takes_sdist(name):
                from cuwheel.resolve.buildable import entries_from_source

                for entry in entries_from_source(self, ranking, specifier):
                    seen.add(entry)
                    yield entry
        if self.goal.force and not seen:
            yield from self._nearest(ranking, specifier, policy)

    def needs_a_server(self, name: str, specifier: SpecifierSet) -> bool:
        """Whether nothing at hand may do, so that the channels will be asked."""
        ranking = self.ranking(name)
        best = next(ranking.viable(specifier, self.policy), None)
        return not (ranking.is_closed or (best and best.standing >= Standing.AT_HAND))

    def search(self, ranking: Ranking, *, third_party: bool) -> None:
        """Ask the channels that have not been asked yet."""
        lookup = self.catalog.look_up(ranking.name, third_party=third_party)
        with ranking.lock:
            if ranking.lookup and len(ranking.lookup.results) >= len(lookup.results):
                return
            ranking.add_listed(lookup)
            if self._is_only_in_old_cache(ranking):
                for wheel in at_hand.candidates_among(at_hand.unlisted_wheels(), ranking.name):
                    ranking.add(Entry(wheel, self.machine))

    def listed(self, name: str) -> Ranking:
        """Rank all the wheels that the trusted channels list of a package, whatever is installed or held."""
        ranking = Ranking(name, self.machine)
        ranking.add_listed(self.catalog.look_up(name))
        return ranking

    def learn(self, entry: Entry, loaded: Candidate) -> None:
        """Replace what a wheel's source said of it with the facts of its downloaded files."""
        with (ranking := self.ranking(entry.facts.name)).lock:
            entry.is_loaded = True
            old = entry.candidate
            new = replace(old, facts=loaded.facts, file=loaded.file, unpacked=loaded.unpacked)
            ranking.learn(entry, replace(new, is_installed=not new.project and self._known.is_whole(new)))

    def is_on_gpu_channel(self, name: str) -> bool:
        return any(channel.packages and channel.trust != "user" for channel in self.catalog.carrying(name))

    def _viable(
        self, ranking: Ranking, specifier: SpecifierSet, policy: Policy, seen: set[object], least: Standing
    ) -> Iterator[Entry]:
        """Begin again whenever what is learnt changes the order. `seen` has the variants yielded so far."""
        order = None
        while order is not ranking.order:
            with ranking.lock:
                order, tiers = ranking.order, ranking.tiers(specifier, policy)
            for entry in (entry for tier in tiers if tier is tiers[0] or not seen for entry in tier):
                if entry.standing < least or order is not ranking.order:
                    break
                if _variant(entry) in seen or not ranking.is_allowed(entry, policy):
                    continue
                if ranking.is_viable(entry, policy):
                    self._inspect(ranking, entry, policy)
                if order is ranking.order and ranking.is_viable(entry, policy):
                    self._add_githubs_hash(ranking, entry)
                if order is ranking.order and ranking.is_viable(entry, policy):
                    seen.add(_variant(entry))
                    yield entry
                elif entry.candidate.listed and entry.verdict.codes == {"torch-missing"}:
                    return  # An old release that forgot to require torch is no way out.

    def _inspect(self, ranking: Ranking, entry: Entry, policy: Policy) -> None:
        """Learn all that is to be known of a wheel without a download."""
        candidate, name = entry.candidate, ranking.name
        # Third parties may show that a wheel with no kernels is not the real thing.
        is_doubtful = entry.standing < Standing.AT_HAND and lacks_kernels(entry.facts)
        if is_doubtful and (name in self.requested or self.is_on_gpu_channel(name)):
            self.search(ranking, third_party=True)
        if entry.is_inspected:
            return
        # Only their binaries tell local variants of one release apart, and here those cost no download.
        equals = (
            [other for other in ranking.order.entries if _are_local_equals(entry, other)]
            if candidate.is_local
            else []
        )
        reads_binaries = name in self.goal.source.names or len(equals) > 1
        wanted = [
            other
            for other in equals or [entry]
            if not other.is_inspected and ranking.is_viable(other, policy)
        ]
        futures = [
            self.session.inspect(other.candidate, binaries=reads_binaries and name != "torch")
            for other in wanted
        ]
        self._read_ahead(ranking, entry, policy)
        for other, future in zip(wanted, futures, strict=True):
            try:
                known = result_of(future)
            except SourceError as fault:
                known, other.failure = other.candidate, _if_passable(other, fault)
            with ranking.lock:
                if not other.is_inspected:
                    ranking.learn(other, replace(other.candidate, facts=known.facts, download=known.download))

    def _read_ahead(self, ranking: Ranking, entry: Entry, policy: Policy) -> None:
        """Start to read the next releases' metadata, once the first releases have not been enough."""
        entries = ranking.order.entries
        if (read := sum(other.is_inspected for other in entries)) > 1 and entry in entries:
            following = (other for other in entries[entries.index(entry) :] if other.candidate.listed)
            viable = (other for other in following if ranking.is_viable(other, policy))
            variants = {
                _variant(other): other
                for other in reversed(list(islice(viable, min(2 * read, _MOST_READ_AHEAD))))
            }
            for other in reversed(variants.values()):
                if not other.is_inspected:
                    self.session.inspect(other.candidate)

    def _add_githubs_hash(self, ranking: Ranking, entry: Entry) -> None:
        wheel = entry.candidate
        if not wheel.listed or wheel.facts.sha256 or wheel.is_local or self.policy.offline:
            return
        if sha256 := self.session.digest_of(wheel.listed):
            download, facts = replace(wheel.download, sha256=sha256), replace(wheel.facts, sha256=sha256)
            with ranking.lock:
                if entry.candidate is wheel:
                    entry.candidate = replace(wheel, download=download, facts=facts)

    def _nearest(self, ranking: Ranking, specifier: SpecifierSet, policy: Policy) -> Iterator[Entry]:
        """Yield the nearest misfit, for --force. Trust and hashes still hold, and a loaded wheel is kept."""
        allowed = [entry for entry in ranking.matching(specifier) if ranking.is_allowed(entry, policy)]
        entries = [entry for entry in allowed if entry.candidate.file] or allowed
        for verdict in rank((entry.verdict for entry in entries), self.machine).ranked[:1]:
            yield next(entry for entry in entries if entry.verdict is verdict)

    def _is_only_in_old_cache(self, ranking: Ranking) -> bool:
        lookup = ranking.lookup
        if not (lookup and self.policy.old_cache) or ranking.name in self.requested:
            return False
        unknown = [result.channel for result in lookup.results if isinstance(result.failure, NotCachedError)]
        is_unlisted = not (lookup.withheld or lookup.origin or any(result.links for result in lookup.results))
        return (
            bool(unknown)
            and is_unlisted
            and not any(channel.is_own or channel.is_named for channel in unknown)
        )


def _variant(entry: Entry) -> object:
    """Listed wheels that differ only in their tags have the same requirements, so one speaks for all."""
    facts = entry.facts
    return entry if entry.standing == Standing.CHOSEN else (facts.version, facts.torch, facts.cuda)


def _are_local_equals(one: Entry, other: Entry) -> bool:
    are_listed = one.candidate.listed and other.candidate.listed and other.candidate.is_local
    return bool(are_listed) and one.facts.version.public == other.facts.version.public


def _if_passable(entry: Entry, fault: SourceError) -> SourceError | None:
    """Return the fault if the wheel is to be passed over. For one that the user chose, the download tells."""
    if not (channel := entry.candidate.channel):
        return None
    if channel.may_be_skipped or isinstance(fault, NotFoundError):
        return fault
    message = f"{channel.title} did not give {entry.facts.file}: {fault.cause}."
    raise UnreadableSourceError(message, fault.fix).about(entry.facts.name)
