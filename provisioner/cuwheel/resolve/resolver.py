"""Choose one wheel of each package so that every requirement holds. resolvelib does the backtracking.

It goes by what the finder knows, which is names and metadata until a wheel has been loaded.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, Literal, NamedTuple

import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from cuwheel.core.cancellation import checkpoint
from cuwheel.core.errors import CuwheelError
from cuwheel.environment.requirements import requirements_of
from cuwheel.fetch.threads import Tasks
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.finder import Finder
from cuwheel.sources.at_hand import unread_candidate
from cuwheel.variants import releases
from cuwheel.variants.names import normalize_name
from cuwheel.variants.specifiers import pins_one_version
from cuwheel.wheel.facts import WheelFacts

MAX_TRIES = 20_000
"""How often a release may be tried, counting each time that backtracking comes to it again."""
_LAST_NUMPY_1 = "1.26.4"
_PREFETCHED_AT_ONCE = 24

_Key = tuple[str, tuple[str, ...]]
"""A package's name and some of its extras."""


class Need(NamedTuple):
    name: str
    requirement: Requirement
    by: WheelFacts | Literal["user", "constraint"]

    @property
    def specifier(self) -> SpecifierSet:
        return self.requirement.specifier

    @property
    def by_name(self) -> str | None:
        return None if isinstance(self.by, str) else self.by.name


class _Choice(NamedTuple):
    """A wheel of a package. With extras, it also requires the same release without them."""

    key: _Key
    entry: Entry


class UnresolvableError(Exception):
    """No choice meets these requirements. With none, the search passed MAX_TRIES."""

    def __init__(self, needs: Sequence[Need]) -> None:
        self.needs = needs


class Resolver(resolvelib.AbstractProvider[Need, _Choice, _Key]):
    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        self._first_need: dict[str, Need] = {}
        """What brought each package in."""
        goal = finder.goal
        roots = [Need(name, Requirement(name), "user") for name in finder.source_names]
        roots += (Need(line.name, line.requirement, "user") for line in goal.requirements or ())
        self.direct: dict[str, list[Need]] = {}
        """What each source requires by URL. `plan` adds those to the goal."""
        self._roots = [self._knowable(need) for need in roots if self._counts(need)]
        self._places = {need.name: -number for number, need in enumerate(reversed(self._roots), 1)}
        self._bounds: dict[str, list[Need]] = {}
        for need in (*self._roots, *filter(self._counts, self._all_constraints())):
            self._bounds.setdefault(need.name, []).append(self._knowable(need))
        self._prefetching = Tasks[None](finder.session.workers, _PREFETCHED_AT_ONCE)
        self._needs: dict[tuple[Entry, tuple[str, ...]], tuple[WheelFacts, list[Need]]] = {}
        self._first_tried: dict[str | None, WheelFacts] = {}
        self._first_misfit: Sequence[Need] = ()
        """The first requirements that failed on a wheel's binaries. What fails later is of older releases."""
        self._against_user: dict[Entry, Need] = {}
        """The releases that require what the user's own lines rule out."""
        self._tries = 0
        self._is_done = False

    def resolve(self) -> dict[str, Entry]:
        """Return the chosen wheels, the requested ones first, or raise UnresolvableError."""
        try:
            return self._resolve()
        except UnresolvableError as failure:
            raise UnresolvableError(self._first_misfit or failure.needs) from None
        finally:
            self._is_done = True

    def _resolve(self) -> dict[str, Entry]:
        self._prefetch(self._roots)
        # All that are missing are named at once, where resolvelib would stop at the first.
        if missing := [
            need for need, best in zip(self._roots, self.best_of_requested(), strict=True) if not best
        ]:
            raise UnresolvableError(missing)
        try:
            resolver = resolvelib.Resolver(self, resolvelib.BaseReporter[Need, _Choice, _Key]())
            choices = resolver.resolve(_with_plain(self._roots), 2 * MAX_TRIES).mapping.values()
        except resolvelib.ResolutionImpossible as failure:
            raise UnresolvableError([cause.requirement for cause in failure.causes]) from None
        except resolvelib.ResolutionTooDeep:
            raise UnresolvableError([]) from None
        chosen = {name: entry for (name, extras), entry in choices if not extras}
        return dict(sorted(chosen.items(), key=lambda item: (self._places.get(item[0], 0), item[0])))

    def best_of_requested(self) -> list[Entry | None]:
        """The best wheel for each of the user's requirements, whatever it requires."""
        for need in self._roots:
            if self._needs_a_server(need):
                self.finder.catalog.prefetch(need.name)
        return [self.best(need) for need in self._roots]

    def bounds(self, name: str) -> list[Need]:
        """The user's requirements and the constraints on a package, which hold whatever is chosen."""
        return self._bounds.get(name, [])

    def allowed(self, name: str, needs: Iterable[Need]) -> SpecifierSet:
        specifiers = {specifier for need in (*needs, *self.bounds(name)) for specifier in need.specifier}
        return SpecifierSet(specifiers)

    def chain(self, need: Need) -> list[Need]:
        """A package's requirement, the one that brought that package in, and so on up to the user's."""
        chain: list[Need] = []
        link: Need | None = need
        while link and link.by_name and link not in chain:
            chain.append(link)
            link = None if link.by_name in self._places else self._first_need.get(link.by_name)
        return chain

    def best(self, need: Need) -> Entry | None:
        return next(self.finder.matches(need.name, self.allowed(need.name, [need])), None)

    def identify(self, requirement_or_candidate: Need | _Choice) -> _Key:
        if isinstance(requirement_or_candidate, _Choice):
            return requirement_or_candidate.key
        return requirement_or_candidate.name, tuple(sorted(requirement_or_candidate.requirement.extras))

    def narrow_requirement_selection(self, identifiers: Iterable[_Key], *_: Any, **known: Any) -> list[_Key]:
        """After a conflict, go on with the packages that caused it."""
        causes = known["backtrack_causes"]
        blamed = {self.identify(cause.requirement) for cause in causes}
        blamed |= {cause.parent.key for cause in causes if cause.parent}
        keys = list(identifiers)
        return [key for key in keys if key in blamed] or keys

    def get_preference(self, identifier: _Key, *_: Any, **known: Any) -> tuple[bool, bool, int, bool, _Key]:
        """pip's order: pinned packages, those with an upper bound, and then the order of the request."""
        specifiers = [
            clause for line in known["information"][identifier] for clause in line.requirement.specifier
        ]
        is_bounded = any(specifier.operator in ("<", "<=", "~=", "==") for specifier in specifiers)
        place = self._places.get(identifier[0], 0)
        return not pins_one_version(specifiers), not is_bounded, place, not specifiers, identifier

    def find_matches(
        self,
        identifier: _Key,
        requirements: Mapping[_Key, Iterator[Need]],
        incompatibilities: Mapping[_Key, Iterator[_Choice]],
    ) -> Any:
        checkpoint()
        name, refused = identifier[0], {choice.entry for choice in incompatibilities[identifier]}
        # A package with extras is also bound by what is required of it without them.
        needs = [*requirements[identifier], *(requirements.get((name, ()), ()) if identifier[1] else ())]
        specifier = self.allowed(name, needs)

        def choices() -> Iterator[_Choice]:
            entries = []
            for entry in self.finder.matches(name, specifier):
                entries.append(entry)
                yield from [] if entry in refused else [_Choice(identifier, entry)]
            self._after_the_last(entries, needs, specifier)

        return choices

    def is_satisfied_by(self, requirement: Need, candidate: _Choice) -> bool:
        """resolvelib asks this of every package in each round."""
        specifier = requirement.requirement.specifier
        return not specifier or specifier.contains(candidate.entry.facts.version, prereleases=True)

    def get_dependencies(self, candidate: _Choice) -> list[Need]:
        self._tries += 1
        if self._tries > MAX_TRIES:
            raise UnresolvableError([])
        (name, extras), facts = candidate.key, candidate.entry.facts
        self._first_tried.setdefault(name, facts)
        needs = self._needs_of(candidate.entry, extras)
        for need in needs:
            self._first_need.setdefault(need.name, need)
            if not extras and self.bounds(need.name) and not self.best(need):
                self._against_user[candidate.entry] = need
        self._prefetch(needs)
        same = [Need(name, Requirement(f"{name}==={facts.version}"), facts)] if extras else []
        return [*same, *_with_plain(needs)]

    def _needs_of(self, entry: Entry, extras: tuple[str, ...]) -> list[Need]:
        known = self._needs.get((entry, extras))
        if not known or known[0] is not entry.facts:
            known = self._needs[entry, extras] = (
                entry.facts,
                list(filter(self._counts, self._read_needs(entry, extras))),
            )
        return known[1]

    def _read_needs(self, entry: Entry, extras: tuple[str, ...]) -> Iterator[Need]:
        """Yield a wheel's requirements. Of another tool's package, only those that are met count."""
        finder, facts = self.finder, entry.facts
        goal, state = finder.goal, finder.state
        is_kept = entry.candidate.is_installed and not extras
        if not goal.dependencies or (is_kept and facts.name in finder.of_torch and not goal.completes_torch):
            return
        is_ours = goal.owns_environment or facts.name in finder.requested or state.record_of(facts.name)
        for requirement in requirements_of(facts, state.markers, extras or [""]):
            need = Need(normalize_name(requirement.name), requirement, facts)
            if requirement.url and entry.candidate.project and not self._is_named(need.name, is_kept):
                self.direct.setdefault(facts.name, []).append(need)
            elif is_ours or not is_kept or self._is_installed(need):
                yield self._knowable(need)

    def _is_named(self, name: str, may_be_installed: bool) -> bool:
        """Whether the goal says where a package comes from, or else it stays as it is."""
        finder = self.finder
        stays = may_be_installed and name in finder.state.packages and name not in finder.state.synced
        return stays or name in finder.goal.source.names or name in finder.of_torch

    def _knowable(self, need: Need) -> Need:
        """Drop a requirement's specifier while only a build can tell the package's version."""
        if not (need.specifier and self.finder.goal.is_project(need.name)):
            return need
        checkouts = (entry.candidate.checkout for entry in self.finder.ranking(need.name).entries)
        if all(not checkout or checkout.description.version for checkout in checkouts):
            return need
        requirement = copy(need.requirement)
        requirement.specifier = SpecifierSet()
        return need._replace(requirement=requirement)

    def _all_constraints(self) -> Iterator[Need]:
        """The user's, and the requirements of held packages that are met. Only the user may break those."""
        finder = self.finder
        for line in finder.goal.constraints:
            is_pinned = any(wheel.manifest for wheel in finder.goal.source.candidates(line.name))
            if not (line.is_setting and (is_pinned or line.name in finder.of_torch)):
                yield Need(line.name, line.requirement, "constraint")
        yield from self._unstated_by_torch()
        held = finder.held | (set() if finder.goal.completes_torch else finder.of_torch)
        for name in sorted(held & finder.state.packages.keys()) if finder.goal.dependencies else ():
            facts = unread_candidate(name, finder.state.packages[name], None).facts
            for requirement in requirements_of(facts, finder.state.markers):
                need = Need(normalize_name(requirement.name), requirement, facts)
                is_free = need.name in (*finder.requested, *finder.goal.source.names, "torch")
                yield from [need] if self._is_installed(need) and not is_free else []

    def _unstated_by_torch(self) -> Iterator[Need]:
        """An old torch does not say that it needs NumPy 1. The user's own choice of NumPy 2 stands."""
        goal = self.finder.goal
        if not goal.torch or releases.takes_numpy_2(goal.torch.build.version) or "numpy" in goal.source.names:
            return
        if all(line.requirement.specifier.contains(_LAST_NUMPY_1) for line in goal.lines_on("numpy")):
            yield Need("numpy", Requirement("numpy<2"), goal.torch.wheel.facts)

    def _counts(self, need: Need) -> bool:
        """Whether a requirement is resolved. `check` names those that are left unmet."""
        finder, name = self.finder, need.name
        goal, machine = finder.goal, finder.machine
        is_unknown_torch = name == "torch" and machine.torch is None and name in finder.of_torch
        if name in goal.left_out or (is_unknown_torch and name not in goal.source.names):
            return False
        is_fixed = name in goal.source.names or name in finder.of_torch or name in finder.held
        if need.requirement.url and not (
            is_fixed or name in finder.requested or name in finder.state.packages
        ):
            return finder.is_on_gpu_channel(name)
        return not (goal.force and is_fixed) or bool(finder.ranking(name).matching(need.specifier))

    def _needs_a_server(self, need: Need) -> bool:
        return self.finder.needs_a_server(need.name, self.allowed(need.name, [need]))

    def _is_installed(self, need: Need) -> bool:
        package = self.finder.state.packages.get(need.name)
        return package is not None and need.specifier.contains(package.version, prereleases=True)

    def _after_the_last(
        self, entries: Sequence[Entry], needs: Sequence[Need], specifier: SpecifierSet
    ) -> None:
        """End the search if no choice of other packages can help, which resolvelib would take long to see."""
        name = needs[0].name
        if entries and all(need.by == "user" for need in needs) and all(map(self._against_user.get, entries)):
            raise UnresolvableError([self._against_user[entry] for entry in entries])
        is_of_first_choice = any(self._first_tried.get(need.by_name) is need.by for need in needs)
        if not entries and is_of_first_choice and self._is_dead_end(name, specifier):
            raise UnresolvableError(needs)
        if not entries and any(entry.has_failed for entry in self.finder.ranking(name).matching(specifier)):
            self._first_misfit = self._first_misfit or needs

    def _is_dead_end(self, name: str, specifier: SpecifierSet) -> bool:
        """Whether a package lacks only a torch or a build, so that an older dependant is no answer."""
        ranking = self.finder.ranking(name)
        if entries := ranking.matching(specifier):
            return any(
                entry.candidate.listed and entry.verdict.codes == {"torch-missing"} for entry in entries
            )
        may_be_built = self.finder.goal.takes_sdist(name)
        return may_be_built and any(specifier.filter(ranking.order.source_only, prereleases=False))

    def _prefetch(self, needs: Iterable[Need]) -> None:
        """Read the likely release of each package in the background, and then of what that requires."""

        def prefetch(need: Need) -> None:
            with suppress(CuwheelError):  # It is raised again if it matters.
                if entry := not self._is_done and self.best(need):
                    for extras in {(), self.identify(need)[1]}:
                        self._prefetch(self._needs_of(entry, extras))

        for need in needs:
            key = self.identify(need), str(need.specifier)
            # Another release of a package that was tried is needed only if backtracking comes to it.
            is_new = key not in self._prefetching.futures and need.name not in self._first_tried
            if is_new and self._needs_a_server(need):
                if need.by_name:
                    self.finder.session.note_once("Resolving the dependencies.")
                self._prefetching.start(key, partial(prefetch, need))


def _with_plain(needs: Sequence[Need]) -> list[Need]:
    """Add each requirement that has extras again without them, so that a conflict names who made it."""
    plain = (
        need._replace(requirement=Requirement(f"{need.name}{need.specifier}"))
        for need in needs
        if need.requirement.extras
    )
    return [*plain, *needs]
