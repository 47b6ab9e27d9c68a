"""Select the variant of each package that fits a machine best: from the source, or else the channels."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.environment.requirements import Dependency, torch_and_its_libraries
from cuwheel.fit.choose import Choice, rank
from cuwheel.fit.judge import fit
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.resolve.plan import Selected
from cuwheel.resolve.request import Request
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.resolve.finder import Finder

_NAMES_SHOWN = 20


class Selector:
    def __init__(self, request: Request, machine: Machine, state: InstalledState, *, force: bool) -> None:
        """With `force`, the nearest variant is selected where none fits."""
        self.request = request
        self.source = request.source
        self.machine = machine
        self.searched: set[str] = set()
        """The packages that were left to the finder."""
        self.judged = {
            line.name
            for line in request.constraints
            if line.hashes or ((record := state.record_of(line.name)) and record.pinned)
        }
        """The dependencies that are never ordinary: they have hashes, or their binaries need the judge."""
        self._state = state
        self._force = force
        self._candidates: dict[str, list[Candidate]] = {}
        self._choices: dict[str, Choice] = {}
        self._rejected: dict[int, Verdict] = {}

    @cached_property
    def finder(self) -> "Finder":
        assert self.request.make_finder
        finder = self.request.make_finder(self.machine, self._state)
        for line in (*(self.request.requirements or ()), *self.request.constraints):
            finder.restrict(line.name, line.requirement.specifier, self.request.hashes_of(line.name))
        return finder

    @cached_property
    def torch(self) -> Collection[str]:
        """The names of torch and of the libraries that came with it, which are never looked for."""
        if not self._state.holds_torchs_libraries:
            return {"torch"}
        return torch_and_its_libraries(self._state.packages, self._state.markers)

    def requested(self) -> tuple[list[str], list[str]]:
        """The names to select, and those to skip because the source has them only for other platforms."""
        required = [each.name for each in self.request.requirements or () if each.name not in self.torch]
        listed, skipped = list(map(self._listed_name, self.request.names)), []
        if not listed:
            only_if_needed = {line.name for line in self.request.constraints if line.wheel}
            names = [name for name in self.source.names if name not in only_if_needed]
            others = (name for name in names if name not in required)
            skipped = list(filter(self._is_for_other_platforms, others))
            listed = [name for name in names if name not in skipped]
        return list(dict.fromkeys([*listed, *required])), skipped

    def offered(self, names: Collection[str]) -> set[str]:
        """Which of these dependencies are not ordinary, and so are chosen here."""
        listed = {name for name in names if name in self.source.names or name in self.judged}
        others = [name for name in names if name not in listed and name not in self.torch]
        return listed | (self.finder.offered(others) if others and self.request.make_finder else set())

    def restrict(self, dependencies: Iterable[Dependency]) -> list[str]:
        """Hold the finder to these requirements. Return the names for which that is news."""
        searched = (each for each in dependencies if each.name not in self.source.names)
        news = [each.name for each in searched if self.finder.restrict(each.name, each.requirement.specifier)]
        return list(dict.fromkeys(news))

    def select(self, names: Sequence[str]) -> dict[str, Selected | None]:
        best = {name: self._best(name) for name in names}
        if to_search := [name for name in names if not best[name] and self._may_search(name)]:
            self.searched.update(to_search)
            best |= self.finder.select(to_search, force=self._force)
        return best

    def is_ordinary(self, candidate: Candidate, *, presume: bool) -> bool:
        is_searched = candidate.name in self.searched and candidate.name not in self.source.names
        return (
            is_searched
            and candidate.name not in self.judged
            and self.finder.is_ordinary(candidate, presume=presume)
        )

    def warnings(self, planned: Iterable[Candidate]) -> Iterator[str]:
        if self.searched:
            yield from self.finder.warnings(each for each in planned if each.name in self.searched)

    def _may_search(self, name: str) -> bool:
        """A manifest's package is looked for only if it is unbuilt, and the user names a channel."""
        if name not in self.source.names:
            return True
        return bool(self.request.make_finder and self.source.unbuilt(name) and self.finder.has_named_channel)

    def _best(self, name: str) -> Selected | None:
        choice = self.choice(name)
        verdict = choice.best or next(iter(choice.ranked if self._force else ()), None)
        if verdict is None:
            return None
        return Selected(next(each for each in self.candidates(name) if each.facts is verdict.wheel), verdict)

    def choice(self, name: str) -> Choice:
        if name not in self._choices:
            judged = (
                self._rejected.get(id(e.facts)) or fit(e.facts, self.machine) for e in self.candidates(name)
            )
            self._choices[name] = rank(judged, self.machine)
        return self._choices[name]

    def reject(self, candidate: Candidate, verdict: Verdict, machine: Machine) -> None:
        """Pass over a candidate that does not fit `machine`, which has the rest of its plan."""
        if any(each is candidate for each in self.candidates(candidate.name)):
            self._rejected[id(candidate.facts)] = verdict
            self._choices.pop(candidate.name, None)
        else:
            self.finder.ranking(candidate.name).rejudge(candidate, machine)

    def candidates(self, name: str) -> list[Candidate]:
        if name not in self._candidates:
            offered, torch = self.source.candidates(name), self.machine.installed_torch
            self._candidates[name] = [self._state.with_installed_facts(each, torch) for each in offered]
        return self._candidates[name]

    def update(self, old: Candidate, loaded: Candidate) -> None:
        """From now on, judge this candidate by its binaries and not by what the source says of them."""
        if not any(each is old for each in self.candidates(old.name)):
            self.finder.ranking(old.name).loaded(loaded)
            return
        if (hashes := self.request.hashes_of(old.name)) is not None and loaded.sha256 not in hashes:
            raise IntegrityError(
                f"{old.facts.file} has the SHA-256 {loaded.sha256}, which the requirements do not give.",
                "Do not use this file. Get the pinned one, or correct the hash.",
            )
        self._candidates[old.name] = [loaded if each is old else each for each in self.candidates(old.name)]
        self._choices.pop(old.name, None)

    def is_unbuilt_here(self, name: str) -> bool:
        return any(self.machine.platform in (None, target.platform) for target in self.source.unbuilt(name))

    def _is_for_other_platforms(self, name: str) -> bool:
        choice = self.choice(name)
        return not self.is_unbuilt_here(name) and (choice.other_platforms_only or not choice.ranked)

    def _listed_name(self, given: str) -> str:
        if (name := normalize_name(given)) in self.source.names:
            return name
        import difflib

        names = list(self.source.names)
        near = difflib.get_close_matches(name, names, n=1)
        guess = f"Did you mean {near[0]}?" if near else f"It lists {', '.join(names[:_NAMES_SHOWN])}."
        raise InputError(f"{self.source.title} does not list {given}.", guess)
