"""Select the variant of each package that fits a machine best."""

from collections.abc import Iterable
from typing import NamedTuple

from cuwheel.errors import InputError
from cuwheel.fit.choose import Choice, choose
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate, Source
from cuwheel.variants.names import normalize_name

_NAMES_SHOWN = 20


class Selected(NamedTuple):
    candidate: Candidate
    verdict: Verdict


class Selector:
    def __init__(self, source: Source, machine: Machine, state: InstalledState, *, force: bool) -> None:
        """With `force`, the nearest variant is selected where none fits."""
        self.source = source
        self.machine = machine
        self._state = state
        self._force = force
        self._candidates: dict[str, list[Candidate]] = {}
        self._choices: dict[str, Choice] = {}

    def requested(self, given: Iterable[str]) -> tuple[list[str], list[str]]:
        """The names to select, and those to skip. With none given, all but those for other platforms."""
        if names := list(dict.fromkeys(map(self._listed_name, given))):
            return names, []
        skipped = [name for name in self.source.names if self._is_for_other_platforms(name)]
        return [name for name in self.source.names if name not in skipped], skipped

    def best(self, name: str) -> Selected | None:
        choice = self.choice(name)
        verdict = choice.best or next(iter(choice.ranked if self._force else ()), None)
        if verdict is None:
            return None
        return Selected(next(each for each in self.candidates(name) if each.facts is verdict.wheel), verdict)

    def choice(self, name: str) -> Choice:
        if name not in self._choices:
            self._choices[name] = choose((each.facts for each in self.candidates(name)), self.machine)
        return self._choices[name]

    def candidates(self, name: str) -> list[Candidate]:
        if name not in self._candidates:
            offered, torch = self.source.candidates(name), self.machine.installed_torch
            self._candidates[name] = [self._state.with_installed_facts(each, torch) for each in offered]
        return self._candidates[name]

    def update(self, old: Candidate, loaded: Candidate) -> None:
        """From now on, judge this candidate by its binaries and not by what the source says of them."""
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
