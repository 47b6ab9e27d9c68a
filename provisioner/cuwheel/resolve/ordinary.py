"""Choose the ordinary packages of a plan with resolvelib, around those that are held or judged.

An ordinary package is one that no manifest and no channel of GPU packages has.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.core.cancellation import checkpoint
from cuwheel.core.errors import MisfitError
from cuwheel.environment.requirements import Dependency, Package, dependencies_of
from cuwheel.resolve.releases import Releases
from cuwheel.resolve.selection import Selector
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.variants.specifiers import pins_one_version

MAX_ROUNDS = 200_000

_Key = tuple[str, tuple[str, ...]]
"""A package's name and some of its extras."""


class OrdinaryRequest(NamedTuple):
    requirements: Sequence[Dependency]
    constraints: Sequence[Dependency]
    fixed: Mapping[str, Version | None]
    """The packages that are not chosen here, each with its version if that is known."""


@dataclass(frozen=True)
class _Choice:
    """A release of a package. With extras, it also requires the same release without them."""

    key: _Key
    version: Version | None
    """None for a package that is chosen elsewhere, and so meets any requirement."""
    package: Package | None = field(default=None, compare=False)
    """None if its requirements are not followed here."""
    wheel: Candidate | None = field(default=None, compare=False)
    """None if there is nothing to install."""


def choose_ordinary(
    request: OrdinaryRequest, releases: Releases, selector: Selector, state: InstalledState
) -> list[Candidate]:
    """The wheels to install, with their requirements. What is installed stays if it can."""
    provider = _Provider(request, releases, selector, state)
    provider.prefetch(request.requirements)
    try:
        resolver = resolvelib.Resolver(provider, resolvelib.BaseReporter[Dependency, _Choice, _Key]())
        chosen = resolver.resolve(_with_plain(request.requirements), MAX_ROUNDS).mapping
    except resolvelib.ResolutionImpossible as failure:
        from cuwheel.resolve.unresolvable import unresolvable

        raise unresolvable(
            [cause.requirement for cause in failure.causes], request, selector.finder
        ) from None
    except resolvelib.ResolutionTooDeep:
        raise MisfitError(
            f"The dependencies could not be resolved within the limit of {MAX_ROUNDS:,} steps.",
            "Narrow the versions of some packages, or add constraints with -c in a requirements file.",
        ).about(None, "conflict") from None
    for choice in (choice for choice in chosen.values() if choice.wheel):
        provider.refuse_urls(choice)
    return [choice.wheel for (_, extras), choice in chosen.items() if choice.wheel and not extras]


def _with_plain(needs: Sequence[Dependency]) -> list[Dependency]:
    """Add each requirement that has extras again without them, so that a conflict names who made it."""
    plain = (
        replace(need, requirement=Requirement(need.constraint)) for need in needs if need.requirement.extras
    )
    return [*plain, *needs]


class _Provider(resolvelib.AbstractProvider[Dependency, _Choice, _Key]):
    def __init__(
        self, request: OrdinaryRequest, releases: Releases, selector: Selector, state: InstalledState
    ) -> None:
        self._request = request
        self._releases = releases
        self._selector = selector
        self._state = state
        self._order = {need.name: -number for number, need in enumerate(reversed(request.requirements), 1)}
        self._prefetched: set[str] = set()

    def identify(self, requirement_or_candidate: Dependency | _Choice) -> _Key:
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
            each for line in known["information"][identifier] for each in line.requirement.specifier
        ]
        is_pinned = pins_one_version(specifiers)
        is_bounded = any(each.operator in ("<", "<=", "~=", "==") for each in specifiers)
        return not is_pinned, not is_bounded, self._order.get(identifier[0], 0), not specifiers, identifier

    def find_matches(
        self,
        identifier: _Key,
        requirements: Mapping[_Key, Iterator[Dependency]],
        incompatibilities: Mapping[_Key, Iterator[_Choice]],
    ) -> Any:
        checkpoint()
        name, refused = identifier[0], set(incompatibilities[identifier])
        # A package with extras is also bound by what is required of it without them.
        needs = [*requirements[identifier], *(requirements.get((name, ()), ()) if identifier[1] else ())]
        specifier = self._allowed(name, needs)
        return lambda: (choice for choice in self._choices(identifier, specifier) if choice not in refused)

    def is_satisfied_by(self, requirement: Dependency, candidate: _Choice) -> bool:
        return candidate.version is None or requirement.specifier.contains(
            candidate.version, prereleases=True
        )

    def get_dependencies(self, candidate: _Choice) -> list[Dependency]:
        name, extras = candidate.key
        needs = [need for need in self._needs(candidate) if not need.requirement.url]
        if extras and candidate.package:
            same = Requirement(f"{name}==={candidate.version}")
            needs.insert(0, Dependency(f"{name}[{','.join(extras)}]", name, same, False))
        self.prefetch(needs)
        return _with_plain(needs)

    def prefetch(self, needs: Sequence[Dependency]) -> None:
        """Read the likely release of each package, and then of what those require, a whole level at once."""
        while wanted := {need.name: self._allowed(need.name, [need]) for need in needs if self._is_new(need)}:
            self._prefetched.update(wanted)
            self._selector.finder.catalog.prefetch(wanted)
            ordinary = [pair for pair in wanted.items() if self._is_likely_ordinary(pair[0])]
            extras = {need.name: need.requirement.extras for need in needs}
            needs = [
                need
                for wheel in self._releases.prefetch(ordinary)
                for need in dependencies_of(
                    wheel.name, wheel.facts, self._state.markers, ["", *extras[wheel.name]]
                )
            ]

    def refuse_urls(self, choice: _Choice) -> None:
        for need in self._needs(choice):
            if need.requirement.url and need.name not in (*self._state.packages, *self._request.fixed):
                raise MisfitError(
                    f"{need.by} has a direct URL requirement on {need.name}, which cuwheel does not install.",
                    f"Install {need.name} first, or pin it in the manifest.",
                )

    def _needs(self, choice: _Choice) -> list[Dependency]:
        name, extras = choice.key
        if not choice.package:
            return []
        return dependencies_of(
            f"{name} {choice.version}", choice.package, self._state.markers, extras or [""]
        )

    def _allowed(self, name: str, needs: Iterable[Dependency]) -> SpecifierSet:
        specifier = SpecifierSet()
        for need in (*needs, *(each for each in self._request.constraints if each.name == name)):
            specifier &= need.specifier
        return specifier

    def _is_new(self, need: Dependency) -> bool:
        """Whether a server will be asked for the package, and has not been."""
        if need.name in self._prefetched or need.name in self._request.fixed or need.requirement.url:
            return False
        return next(self._at_hand((need.name, ()), self._allowed(need.name, [need])), None) is None

    def _is_likely_ordinary(self, name: str) -> bool:
        lookup = self._selector.finder.catalog.survey(name, third_party=False)
        return not (lookup.unreadable or self._selector.offered([name]))

    def _at_hand(self, key: _Key, specifier: SpecifierSet) -> Iterator[_Choice]:
        package = self._state.packages.get(key[0])
        if package and specifier.contains(package.version, prereleases=True):
            yield _Choice(key, package.version, package)
        for wheel in self._releases.bundled(key[0], specifier):
            yield _Choice(key, wheel.facts.version, wheel.facts, wheel)

    def _choices(self, key: _Key, specifier: SpecifierSet) -> Iterator[_Choice]:
        """Best first. No server is asked until what is at hand has been turned down."""
        name = key[0]
        if name in self._request.fixed:
            version = self._request.fixed[name]
            if version is None or specifier.contains(version, prereleases=True):
                yield _Choice(key, version)
            return
        seen = set()
        for choice in self._at_hand(key, specifier):
            yield from [] if choice in seen else [choice]
            seen.add(choice)
        if self._selector.offered([name]):
            yield _Choice(key, None)
            return
        for wheel in self._releases.listed(name, specifier):
            if (choice := _Choice(key, wheel.facts.version, wheel.facts, wheel)) not in seen:
                yield choice
