"""Put into a ranking what needs no channel: what the goal names, what is installed, and what was before."""

from dataclasses import replace
from typing import TYPE_CHECKING

from packaging.version import Version

from cuwheel.documents.shipped import find_shipped
from cuwheel.environment.requirements import Assumed
from cuwheel.resolve.entry import Entry, Standing
from cuwheel.resolve.kernels import has_kernels
from cuwheel.resolve.ranking import Ranking
from cuwheel.sources import at_hand
from cuwheel.sources.candidate import Candidate
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.projects.reference import Reference
    from cuwheel.resolve.finder import Finder


class KnownWheels:
    """The part of a Finder that decides how these stand against the wheels that channels list."""

    def __init__(self, finder: "Finder") -> None:
        self._finder, self.goal, self.state = finder, finder.goal, finder.state
        self.session, self.policy = finder.session, finder.policy
        self._bundled = at_hand.bundled_wheels(self.goal.source.directories)

    def add_to(self, ranking: Ranking) -> None:
        name, goal = ranking.name, self.goal
        if name in goal.source.names:
            for wheel in goal.source.candidates(name):
                self._add_chosen(ranking, wheel, Standing.CHOSEN)
            # An unbuilt package is looked for only if the user names a channel.
            is_open = goal.source.unbuilt(name) and self.session.options.names_a_source
            ranking.is_closed = not is_open
        elif name in self._finder.of_torch:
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
            ranking.add(Entry(wheel, self._finder.machine, Standing.AT_HAND))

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
        return (
            None if name in self._finder.requested and self.session.options.names_a_source else record.project
        )

    def _add_project(self, ranking: Ranking, recorded: "Reference") -> None:
        """Add the installed package, or where that will not do, its source to be built again."""
        from cuwheel.sources.projects import unbuilt_candidate

        name, upgrades = ranking.name, self.upgrades(ranking.name)
        is_tolerated = name in self.goal.tolerated and name not in self._finder.requested
        if not upgrades and (entry := self._installed_build(name, is_judged=not is_tolerated)):
            ranking.add(entry)
        else:
            checkout = self.session.checkouts.get(replace(recorded, commit=None) if upgrades else recorded)
            self._add_chosen(ranking, unbuilt_candidate(checkout), Standing.CHOSEN)

    def _installed_build(self, name: str, *, is_judged: bool = True) -> Entry | None:
        """The entry of a package that was built here, if it is whole and may fit."""
        wheel = None if self._must_rewrite(name) else at_hand.installed_candidate(self.state.packages[name])
        entry = wheel and Entry(wheel, self._finder.machine, Standing.CHOSEN, is_judged, is_inspected=True)
        is_for_old_torch = (
            self._finder.changes_torch and wheel and any(lib.uses_torch for lib in wheel.facts.libraries)
        )
        return entry if entry and entry.fits and not (is_judged and is_for_old_torch) else None

    def _add_torchs(self, ranking: Ranking) -> None:
        """Add the one candidate of torch, or of a library of it that is held."""
        name, package = ranking.name, self.state.packages.get(ranking.name)
        if name == "torch" and self.goal.torch:
            self._add_chosen(ranking, self.goal.torch.wheel, Standing.CHOSEN)
        elif self.goal.completes_torch and self._must_rewrite(name) and (wheel := self._recorded(name)):
            self._add_chosen(ranking, wheel, Standing.CHOSEN)
        elif name != "torch" or self._finder.machine.has_torch:
            # torch's metadata may lack the +cu128 that its own version has.
            version = (
                package.version if package and name != "torch" else Version(str(self._finder.machine.torch))
            )
            known = Assumed(version, package.requirements if package else ())
            held = at_hand.unread_candidate(name, known, self.state.record_of(name))
            ranking.hashes = None
            ranking.add(
                Entry(held, self._finder.machine, Standing.INSTALLED, is_judged=False, is_inspected=True)
            )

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
            ranking.add(kept or Entry.of_source(wheel, self._finder.machine, standing))
            return
        if self.is_whole(wheel):
            (package,), facts = self.state.copies_of(wheel.name), wheel.facts
            record = package.install_record
            # No manifest lists a wheel's symbols, which were judged beside the torch of that time.
            is_as_judged = (
                facts.knows_binaries and record and record.torch == self._finder.machine.installed_torch
            )
            if wheel.name in self.state.of_torch:
                facts = replace(facts, requirements=package.requirements, level="metadata", libraries=())
            elif not is_as_judged and (installed := at_hand.installed_candidate(package)):
                facts = replace(installed.facts, file=facts.file, size=facts.size).with_claims_of(facts.label)
            wheel = replace(wheel, facts=facts, is_installed=True)
        is_next_to_load = self._finder.will_download and wheel.name in self.goal.source.names
        is_worth_reading = self.goal.dependencies or any(
            line.wheel for line in self.goal.lines_on(wheel.name)
        )
        is_known = wheel.facts.level != "name" or is_next_to_load or not is_worth_reading
        ranking.add(Entry(wheel, self._finder.machine, standing, is_judged, is_inspected=is_known))

    def _add_installed(self, ranking: Ranking) -> None:
        name, goal = ranking.name, self.goal
        package, record = self.state.packages.get(name), self.state.record_of(name)
        if not package or name in goal.removals:
            return
        if record and record.project and not record.project.is_by_name and name in self.state.synced:
            return  # A fork that sync once built must not pass for the package of its name.
        is_requested = name in self._finder.requested
        if self._must_rewrite(name) or (is_requested and self.state.copies_of(name)[1:]):
            if wheel := self._recorded(name):
                is_here = wheel.download.local_copy() and not self.upgrades(name)
                if is_here or ((wheel.download.server or wheel.download.on_index) and not is_requested):
                    ranking.add(Entry(wheel, self._finder.machine, Standing.AT_HAND))
            return
        is_read = name not in self.state.of_torch and (is_requested or name not in goal.tolerated)
        wheel = (
            at_hand.installed_candidate(package)
            if is_read
            else at_hand.unread_candidate(name, package, record)
        )
        if wheel:
            is_judged = is_requested or wheel.facts.uses_gpu or wheel.facts.is_placeholder
            entry = Entry(wheel, self._finder.machine, self._standing(wheel), is_judged, is_inspected=True)
            ranking.add(entry)
            ranking.is_closed = name in self._finder.held and entry.fits

    def _standing(self, installed: Candidate) -> Standing:
        """Whether an installed package will do, so that no server is asked."""
        name, facts, record = installed.name, installed.facts, self.state.record_of(installed.name)
        is_for_old_torch = self._finder.changes_torch and any(
            library.uses_torch for library in facts.libraries
        )
        if self.upgrades(name) or is_for_old_torch:
            return Standing.NONE
        if (
            name not in self._finder.requested
            or has_kernels(facts)
            or (installed.project and installed.project.is_by_name)
        ):
            return Standing.INSTALLED
        others = [channel for channel in self._finder.catalog.carrying(name) if not channel.is_package_index]
        if record:
            named = [channel.name for channel in others if channel.is_named]
            is_vetted = record.pinned or not any(channel.packages for channel in others)
            is_settled = is_vetted and (not named or record.channel in named or name in self.state.synced)
        else:
            is_settled = not others and not find_shipped("recipes", name)
        return Standing.INSTALLED if is_settled else Standing.STAYS

    def upgrades(self, name: str) -> bool:
        return self.policy.upgrade and (name in self._finder.requested or self.goal.owns_environment)

    def _must_rewrite(self, name: str) -> bool:
        is_ours = bool(self.state.record_of(name)) or name in self.goal.source.names
        is_asked_for = (
            self.goal.reinstall
            and (is_ours or name in self._finder.requested)
            and name not in self._finder.held
        )
        return is_asked_for or name in self.goal.restore or self.state.is_damaged(name)

    def is_whole(self, wheel: Candidate) -> bool:
        """Whether this very wheel is installed, and neither its files nor its record need writing again."""
        record = self.state.record_of(wheel.name)
        if not record or record.sha256 != wheel.facts.sha256 or self._must_rewrite(wheel.name):
            return False
        is_relabelled = wheel.manifest and record.label and record.label.contradicts(wheel.facts.label)
        return not is_relabelled and (record.pinned or not wheel.is_pinned or wheel.name == "torch")
