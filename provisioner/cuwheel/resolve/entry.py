"""One candidate in a ranking, with what has been learnt of it and the verdict on it alone."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache

from packaging.tags import Tag

from cuwheel.fetch.errors import SourceError
from cuwheel.fit.judge import fit
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.sources.candidate import Candidate
from cuwheel.wheel.facts import WheelFacts, facts_from_name
from cuwheel.wheel.label import Label


class Standing(IntEnum):
    """Why a wheel is tried before the others. From AT_HAND up, that is before any channel is asked."""

    NONE = 0
    STAYS = 1
    """The wheel is installed, but a channel may have a wheel with kernels."""
    AT_HAND = 2
    INSTALLED = 3
    CHOSEN = 4


@dataclass(eq=False)
class Entry:
    """A candidate, with what has been learnt of it."""

    candidate: Candidate
    machine: Machine
    standing: Standing = Standing.NONE
    is_judged: bool = True
    is_inspected: bool = False
    """All that can be learnt without a download has been."""
    is_loaded: bool = False
    failure: SourceError | None = None
    """Why its server does not give it."""
    rejection: Verdict | None = None
    """Why it does not fit beside the rest of a plan."""
    _verdict: Verdict | None = None

    @classmethod
    def of_source(cls, unbuilt: Candidate, machine: Machine, standing: Standing = Standing.NONE) -> "Entry":
        """Make the entry for a source. It is judged only once a build has left its wheel in the cache."""
        from cuwheel.sources.projects import with_cached_wheel

        wheel = with_cached_wheel(unbuilt, machine)
        return cls(wheel, machine, standing, is_judged=not wheel.is_unbuilt, is_inspected=True)

    @property
    def facts(self) -> WheelFacts:
        return self.candidate.facts

    @property
    def verdict(self) -> Verdict:
        """The verdict on the wheel alone, unless `check` has rejected it."""
        verdict, facts = self.rejection or self._verdict, self.facts
        if not verdict or (verdict.wheel is not facts and not self.rejection):
            verdict = self._verdict = (
                _judged_alone(facts, self.machine) if self.is_judged else Verdict(facts, "ok")
            )
        return verdict

    @property
    def fits(self) -> bool:
        """Whether the wheel may fit. `check` decides whether another package brings a library it lacks."""
        is_checked_later = self.machine.loader and not self.rejection
        return all(is_checked_later and problem.missing for problem in self.verdict.problems)

    @property
    def on_later_torch(self) -> WheelFacts | None:
        """The wheel's facts relabelled to allow this torch, if only its label stands in the way."""
        if not self.facts.torch or self.verdict.codes != {"torch-version"}:
            return None
        facts = replace(self.facts, label=replace(self.facts.label, torch_or_later=True))
        return facts if _judged_alone(facts, self.machine).fits else None

    @property
    def has_failed(self) -> bool:
        """Whether the wheel's binaries have shown that it does not fit."""
        return self.facts.knows_binaries and not (self.fits or self.on_later_torch)


def _judged_alone(facts: WheelFacts, machine: Machine) -> Verdict:
    """Judge a wheel against the system, torch and the GPU, and not against the other packages."""
    if facts.level == "name" and facts.label.cxx11abi is None:
        return replace(
            _by_name(facts.name, facts.label, facts.tags, facts.requires_python, machine), wheel=facts
        )
    if machine.loader and facts.libraries:
        has_stack = machine.allows_exec_stack or machine.loader.python_has_exec_stack
        machine = replace(machine, loader=None, numpy=None, allows_exec_stack=has_stack)
    return replace(fit(facts if facts.libraries else replace(facts, sources=None), machine), wheel=facts)


@lru_cache(maxsize=1024)
def _by_name(name: str, label: Label, tags: frozenset[Tag], python: str | None, machine: Machine) -> Verdict:
    """A listing repeats each variant for many versions, with one verdict unless that names an ABI twin."""
    facts = facts_from_name(f"{name}-0-py3-none-any.whl")
    return fit(replace(facts, label=label, tags=tags, requires_python=python), machine)
