"""What a manifest offers one machine, and what it lacks."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cuwheel.errors import InputError, MisfitError
from cuwheel.fit.choose import Choice, choose
from cuwheel.fit.verdict import Verdict
from cuwheel.gather.whereabouts import Whereabouts
from cuwheel.install.record import spelled
from cuwheel.machine.model import Machine
from cuwheel.pins.manifest import Entry, Manifest, Unbuilt
from cuwheel.wheel.facts import WheelFacts

_SHOWN = 20


@dataclass(frozen=True)
class Pick:
    entry: Entry
    verdict: Verdict


class Catalog:
    def __init__(
        self, manifest: Manifest, machine: Machine, *, sources: Sequence[str | Path] = (), force: bool = False
    ) -> None:
        self.manifest = manifest
        self.machine = machine
        self.force = force
        self.whereabouts = Whereabouts(manifest, sources)
        self.entries: dict[str, list[Entry]] = {}
        self._unbuilt: dict[str, list[Unbuilt]] = {}
        for entry in manifest.wheels:
            self.entries.setdefault(entry.wheel.name, []).append(entry)
        for target in manifest.unbuilt:
            self._unbuilt.setdefault(target.recipe, []).append(target)
        self.names = dict.fromkeys([*self.entries, *self._unbuilt]).keys()
        self._measured: dict[str, WheelFacts] = {}
        self._choices: dict[str, Choice] = {}

    def select(self, asked: Iterable[str] = ()) -> tuple[list[str], list[str]]:
        """The names to take, and those skipped because they are listed only for other platforms."""
        if names := list(dict.fromkeys(map(self._known, asked))):
            return names, []
        if not self.names:
            raise MisfitError(f"{self.manifest.given} lists no wheel.", "Add some with `cuwheel pin`.")
        foreign = {name: self._is_for_other_platforms(name) for name in self.names}
        skipped = [name for name in self.names if foreign[name]]
        if all(foreign.values()):
            raise self._refusal(
                skipped, [], f"{self.manifest.given} has nothing for {self.machine.platform}."
            )
        return [name for name in self.names if not foreign[name]], skipped

    def pick(self, names: Sequence[str], at_hand: Collection[str]) -> list[Pick]:
        """The best variant of each, or one error for all that have none.

        A wheel with no source counts as none, unless its hash is `at_hand`.
        """
        picks = {name: self._pick(name) for name in names}
        lacking = [name for name, pick in picks.items() if pick is None]
        found = [pick for pick in picks.values() if pick is not None]
        needed = [pick.entry for pick in found if pick.entry.sha256 not in at_hand]
        unpublished = [entry for entry in needed if not self.whereabouts.has_source(entry)]
        if lacking or unpublished:
            blocked = {*lacking, *(entry.wheel.name for entry in unpublished)}
            rest = [name for name in names if name not in blocked]
            raise self._refusal(lacking, unpublished, rest=rest)
        return found

    def learn(self, entry: Entry, facts: WheelFacts) -> None:
        """From now on, judge this entry by its binaries and not by what the manifest says of them."""
        self._measured[entry.file] = facts
        self._choices.pop(entry.wheel.name, None)

    def _known(self, asked: str) -> str:
        if (name := spelled(asked)) in self.names:
            return name
        near = difflib.get_close_matches(name, self.names, n=1)
        guess = f"Did you mean {near[0]}?" if near else f"It lists {', '.join([*self.names][:_SHOWN])}."
        raise InputError(f"{self.manifest.given} does not list {asked}.", guess)

    def _facts(self, entry: Entry) -> WheelFacts:
        return self._measured.get(entry.file) or entry.wheel

    def _choice(self, name: str) -> Choice:
        if name not in self._choices:
            self._choices[name] = choose(map(self._facts, self.entries[name]), self.machine)
        return self._choices[name]

    def _pick(self, name: str) -> Pick | None:
        if name not in self.entries:
            return None
        choice = self._choice(name)
        if verdict := choice.best or (choice.ranked[0] if self.force else None):
            return Pick(
                next(each for each in self.entries[name] if self._facts(each) is verdict.wheel), verdict
            )
        return None

    def _is_for_other_platforms(self, name: str) -> bool:
        if any(self.machine.platform in (None, target.platform) for target in self._unbuilt.get(name, ())):
            return False
        return name not in self.entries or self._choice(name).other_platforms_only

    def _refusal(
        self,
        lacking: Sequence[str],
        unpublished: Sequence[Entry],
        opening: str = "",
        rest: Sequence[str] = (),
    ) -> MisfitError:
        reasons = [reason for name in lacking[:_SHOWN] for reason in self._reasons(name)]
        reasons += [
            f"{entry.wheel.file} is not published: no source has it." for entry in unpublished[:_SHOWN]
        ]
        if unshown := len(lacking[_SHOWN:]) + len(unpublished[_SHOWN:]):
            reasons.append(f"... and {unshown} more.")
        given, fixes = self.manifest.argument, []
        if unpublished:
            fixes.append("If you have the wheels, name their folder or address with --source.")
        recipes = [name for name in lacking if name in self._unbuilt]
        recipes += [entry.recipe for entry in unpublished if entry.recipe]
        if recipes:
            is_part = len(recipes) < len(self.names) and len(recipes) <= _SHOWN  # one can take hours
            words = " ".join([given, *recipes]) if is_part else given
            fixes.append(f"To build them: cuwheel build --manifest {words}, then cuwheel install dist")
        if 0 < len(rest) <= _SHOWN:
            fixes.append(f"To take only the rest, name them after the manifest: {given} {' '.join(rest)}")
        return MisfitError("\n".join(filter(None, [opening, *reasons])), "\n".join(fixes))

    def _reasons(self, name: str) -> list[str]:
        from cuwheel.fit.words import misfit_text

        reasons = [misfit_text(name, self._choice(name))] if name in self.entries else []
        targets = self._unbuilt.get(name, [])
        here = [target for target in targets if target.platform == self.machine.platform]
        if targets:
            reasons.append(f"{name} is not built yet for {'; '.join(map(str, here or targets))}.")
        return reasons
