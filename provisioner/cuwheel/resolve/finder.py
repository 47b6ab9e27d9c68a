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
from packaging.version import Version

from cuwheel.core.errors import UnreadableSourceError
from cuwheel.documents.shipped import find_shipped
from cuwheel.environment.requirements import Assumed
from cuwheel.fetch.errors import NotCachedError, NotFoundError, SourceError
from cuwheel.fetch.threads import result_of
from cuwheel.fit.choose import rank
from cuwheel.fit.torch_builds import assuming
from cuwheel.resolve.entry import Entry, Standing
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.kernels import has_kernels, lacks_kernels
from cuwheel.resolve.ranking import Ranking
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.sources import at_hand
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.options import Policy
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.projects.reference import Reference
    from cuwheel.sources.catalog import Catalog

_MOST_READ_AHEAD = 32


class Finder:
    """Finds wheels for one goal. Threads may share it."""

    def __init__(self, goal: Goal, state: State, session: Session, *, will_download: bool = False) -> None:
        self.goal, self.state, self.session = goal, state, session
        self.policy = session.policy
        self._will_download = will_download
        self._lock = threading.RLock()
        self._rankings: dict[str, Ranking] = {}
        self._catalog: Catalog | None = None
        self._bundled = at_hand.bundled_wheels(goal.source.directories)
        torch = goal.torch
        self.changes_torch = bool(torch and not (state.machine.has_torch and self._is_whole(torch.wheel)))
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
                former = None if self._upgrades(name) else self.state.former_version(name)
                goal, near = self.goal, (self.goal.loosened or {}).get(name)
                ranking = Ranking(
                    name, self.machine, goal.hashes_of(name), former, near, goal.takes_wheel(name)
                )
                self._add_at_hand(ranking)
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
        """All that the trusted channels list of a package, whatever is installed or held."""
        ranking = Ranking(name, self.machine)
        ranking.add_listed(self.catalog.look_up(name))
        return ranking

    def learn(self, entry: Entry, loaded: Candidate) -> None:
        """From now on, go by a wheel's own files and not by what its source said."""
        with (ranking := self.ranking(entry.facts.name)).lock:
            entry.is_loaded = True
            old = entry.candidate
            new = replace(old, facts=loaded.facts, file=loaded.file, unpacked=loaded.unpacked)
            ranking.learn(entry, replace(new, is_installed=not new.project and self._is_whole(new)))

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
        """Once some releases of a package were not enough, the next ones are likely to be needed."""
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
        """For --force, which overrides neither trust nor a hash. It stays with a wheel that it has loaded."""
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

    def _add_at_hand(self, ranking: Ranking) -> None:
        name, goal = ranking.name, self.goal
        if name in goal.source.names:
            for wheel in goal.source.candidates(name):
                self._add_chosen(ranking, wheel, Standing.CHOSEN)
            # An unbuilt package is looked for only if the user names a channel.
            is_open = goal.source.unbuilt(name) and self.session.options.names_a_source
            ranking.is_closed = not is_open
        elif name in self.of_torch:
            self._add_torchs(ranking)
            ranking.is_closed = True
        elif project := self._bound_project(name):
            self._add_project(ranking, project)
            ranking.is_closed = True
        if ranking.is_closed:
            return
        self._add_installed(ranking)
        is_users = name in self.state.packages and name not in self.state.synced
        for wheel in (wheel for wheel in goal.remembered if wheel.name == name):
            self._add_chosen(ranking, wheel, Standing.AT_HAND if is_users else Standing.CHOSEN)
        for wheel in at_hand.candidates_among(self._bundled, name):
            ranking.add(Entry(wheel, self.machine, Standing.AT_HAND))

    def _bound_project(self, name: str) -> "Reference | None":
        """The source that an installed package was built from, if it has to stay with that."""
        record = self.state.record_of(name)
        is_free = name in (
            *self.state.synced,
            *self.goal.removals,
            *map(normalize_name, self.policy.other_origins),
        )
        if not (record and record.project) or record.project.is_by_name or is_free:
            return None
        return None if name in self.requested and self.session.options.names_a_source else record.project

    def _add_project(self, ranking: Ranking, recorded: "Reference") -> None:
        """Add the installed package, or where that will not do, its source to be built again."""
        from cuwheel.sources.projects import unbuilt_candidate

        name, upgrades = ranking.name, self._upgrades(ranking.name)
        is_tolerated = name in self.goal.tolerated and name not in self.requested
        if not upgrades and (entry := self._installed_build(name, is_judged=not is_tolerated)):
            ranking.add(entry)
        else:
            checkout = self.session.checkouts.get(replace(recorded, commit=None) if upgrades else recorded)
            self._add_chosen(ranking, unbuilt_candidate(checkout), Standing.CHOSEN)

    def _installed_build(self, name: str, *, is_judged: bool = True) -> Entry | None:
        """The entry of a package that was built here, if it is whole and may fit."""
        wheel = None if self._must_rewrite(name) else at_hand.installed_candidate(self.state.packages[name])
        entry = wheel and Entry(wheel, self.machine, Standing.CHOSEN, is_judged, is_inspected=True)
        is_for_old_torch = (
            self.changes_torch and wheel and any(lib.uses_torch for lib in wheel.facts.libraries)
        )
        return entry if entry and entry.fits and not (is_judged and is_for_old_torch) else None

    def _add_torchs(self, ranking: Ranking) -> None:
        """Add the one candidate of torch, or of a library of it that is held."""
        name, package = ranking.name, self.state.packages.get(ranking.name)
        if name == "torch" and self.goal.torch:
            self._add_chosen(ranking, self.goal.torch.wheel, Standing.CHOSEN)
        elif self.goal.completes_torch and self._must_rewrite(name) and (wheel := self._recorded(name)):
            self._add_chosen(ranking, wheel, Standing.CHOSEN)
        elif name != "torch" or self.machine.has_torch:
            # torch's metadata may lack the +cu128 that its own version has.
            version = package.version if package and name != "torch" else Version(str(self.machine.torch))
            known = Assumed(version, package.requirements if package else ())
            held = at_hand.unread_candidate(name, known, self.state.record_of(name))
            ranking.hashes = None
            ranking.add(Entry(held, self.machine, Standing.INSTALLED, is_judged=False, is_inspected=True))

    def _recorded(self, name: str) -> Candidate | None:
        record = self.state.record_of(name)
        is_a_wheel = record and not record.project
        return (
            at_hand.recorded_candidate(record, self.goal.source.directories)
            if record and is_a_wheel
            else None
        )

    def _add_chosen(self, ranking: Ranking, wheel: Candidate, standing: Standing) -> None:
        """Add a wheel that the goal names. If it is installed and whole, those files give its facts."""
        is_judged = wheel.name != "torch"
        if wheel.project:
            record = self.state.record_of(wheel.name)
            kept = self._installed_build(wheel.name) if record and record.project == wheel.project else None
            ranking.add(kept or Entry.of_source(wheel, self.machine, standing))
            return
        if self._is_whole(wheel):
            (package,), facts = self.state.copies_of(wheel.name), wheel.facts
            record = package.install_record
            # No manifest lists a wheel's symbols, which were judged beside the torch of that time.
            is_as_judged = facts.knows_binaries and record and record.torch == self.machine.installed_torch
            if wheel.name in self.state.of_torch:
                facts = replace(facts, requirements=package.requirements, level="metadata", libraries=())
            elif not is_as_judged and (installed := at_hand.installed_candidate(package)):
                facts = replace(installed.facts, file=facts.file, size=facts.size).with_claims_of(facts.label)
            wheel = replace(wheel, facts=facts, is_installed=True)
        is_next_to_load = self._will_download and wheel.name in self.goal.source.names
        is_worth_reading = self.goal.dependencies or any(
            line.wheel for line in self.goal.lines_on(wheel.name)
        )
        is_known = wheel.facts.level != "name" or is_next_to_load or not is_worth_reading
        ranking.add(Entry(wheel, self.machine, standing, is_judged, is_inspected=is_known))

    def _add_installed(self, ranking: Ranking) -> None:
        name, goal = ranking.name, self.goal
        package, record = self.state.packages.get(name), self.state.record_of(name)
        if not package or name in goal.removals:
            return
        if record and record.project and not record.project.is_by_name and name in self.state.synced:
            return  # A fork that sync once built must not pass for the package of its name.
        is_requested = name in self.requested
        if self._must_rewrite(name) or (is_requested and self.state.copies_of(name)[1:]):
            if wheel := self._recorded(name):
                is_here = wheel.download.local_copy() and not self._upgrades(name)
                if is_here or ((wheel.download.server or wheel.download.on_index) and not is_requested):
                    ranking.add(Entry(wheel, self.machine, Standing.AT_HAND))
            return
        is_read = name not in self.state.of_torch and (is_requested or name not in goal.tolerated)
        wheel = (
            at_hand.installed_candidate(package)
            if is_read
            else at_hand.unread_candidate(name, package, record)
        )
        if wheel:
            is_judged = is_requested or wheel.facts.uses_gpu or wheel.facts.is_placeholder
            entry = Entry(wheel, self.machine, self._standing(wheel), is_judged, is_inspected=True)
            ranking.add(entry)
            ranking.is_closed = name in self.held and entry.fits

    def _standing(self, installed: Candidate) -> Standing:
        """Whether an installed package will do, so that no server is asked."""
        name, facts, record = installed.name, installed.facts, self.state.record_of(installed.name)
        is_for_old_torch = self.changes_torch and any(library.uses_torch for library in facts.libraries)
        if self._upgrades(name) or is_for_old_torch:
            return Standing.NONE
        if (
            name not in self.requested
            or has_kernels(facts)
            or (installed.project and installed.project.is_by_name)
        ):
            return Standing.INSTALLED
        others = [channel for channel in self.catalog.carrying(name) if not channel.is_package_index]
        if record:
            named = [channel.name for channel in others if channel.is_named]
            is_vetted = record.pinned or not any(channel.packages for channel in others)
            is_settled = is_vetted and (not named or record.channel in named or name in self.state.synced)
        else:
            is_settled = not others and not find_shipped("recipes", name)
        return Standing.INSTALLED if is_settled else Standing.STAYS

    def _upgrades(self, name: str) -> bool:
        return self.policy.upgrade and (name in self.requested or self.goal.owns_environment)

    def _must_rewrite(self, name: str) -> bool:
        is_ours = bool(self.state.record_of(name)) or name in self.goal.source.names
        is_asked_for = self.goal.reinstall and (is_ours or name in self.requested) and name not in self.held
        return is_asked_for or name in self.goal.restore or self.state.is_damaged(name)

    def _is_whole(self, wheel: Candidate) -> bool:
        """Whether this very wheel is installed, and neither its files nor its record need writing again."""
        record = self.state.record_of(wheel.name)
        if not record or record.sha256 != wheel.facts.sha256 or self._must_rewrite(wheel.name):
            return False
        is_relabelled = wheel.manifest and record.label and record.label.contradicts(wheel.facts.label)
        return not is_relabelled and (record.pinned or not wheel.is_pinned or wheel.name == "torch")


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
