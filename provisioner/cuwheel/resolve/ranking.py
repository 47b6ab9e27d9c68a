"""Rank one package's published wheels by what is known of each so far. Nothing here asks a server."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.version import Version

from cuwheel.fetch.errors import SourceError
from cuwheel.fit.choose import MERIT, closeness
from cuwheel.fit.judge import fit
from cuwheel.fit.system_rules import accepts_tags_of
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.resolve.kernels import KernelEvidence
from cuwheel.resolve.plan import Selected
from cuwheel.resolve.policy import Policy
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.catalog import Lookup
from cuwheel.sources.channels import ChannelResult, ListedWheel
from cuwheel.sources.published import candidate_of, is_for_other_torch_builds
from cuwheel.variants.specifiers import pins_one_version
from cuwheel.wheel.facts import facts_from_name
from cuwheel.wheel.label import Label

_INSPECTED_AT_ONCE = 4
_MOST_INSPECTED = 60


@dataclass(eq=False)
class Judged:
    """A candidate with its verdict."""

    candidate: Candidate
    machine: Machine
    is_inspected: bool = False
    """All that can be learnt without a download has been."""
    failure: SourceError | None = None
    """Why its server does not give it."""

    @cached_property
    def verdict(self) -> Verdict:
        facts = self.candidate.facts
        if facts.level != "name" or facts.label.cxx11abi is not None:
            return fit(facts, self.machine)
        verdict = _by_name(facts.name, facts.label, facts.tags, facts.requires_python, self.machine)
        return replace(verdict, wheel=facts)

    @cached_property
    def on_later_torch(self) -> Selected | None:
        """The candidate with a label that allows this torch, if its label alone stands in the way."""
        facts = self.candidate.facts
        if not facts.torch or {problem.code for problem in self.verdict.problems} != {"torch-version"}:
            return None
        verdict = fit(replace(facts, label=replace(facts.label, torch_or_later=True)), self.machine)
        return Selected(replace(self.candidate, facts=verdict.wheel), verdict) if verdict.fits else None

    @property
    def selected(self) -> Selected:
        return self.on_later_torch or Selected(self.candidate, self.verdict)

    @property
    def is_free(self) -> bool:
        """Whether its binaries can be judged with no further download."""
        return self.candidate.facts.knows_binaries or self.candidate.is_local


@dataclass
class Ranking:
    name: str
    machine: Machine
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    hashes: frozenset[str] | None = None
    lookup: Lookup = field(default_factory=lambda: Lookup(()))
    judged: list[Judged] = field(default_factory=list)
    for_other_tags: list[ListedWheel] = field(default_factory=list)
    """For another Python or platform. They are most of a listing, and are judged only for a refusal."""
    results: list[ChannelResult] = field(default_factory=list)
    downloads: int = 0
    _seen: set[object] = field(default_factory=set)

    def add(self, lookup: Lookup) -> None:
        """Take in the channels of a lookup that are new."""
        asked, self.lookup = [result.channel for result in self.results], lookup
        installed = {each.candidate.facts.sha256: each for each in self.judged if each.candidate.is_installed}
        for result in (result for result in lookup.results if result.channel not in asked):
            self.results.append(result)
            for listed in result.wheels:
                # pip's indexes often mirror each other.
                identity = (result.channel.name, listed.link.file, listed.link.sha256 or listed.link.location)
                if identity in self._seen:
                    continue
                self._seen.add(identity)
                if not accepts_tags_of(listed.link.file, self.machine):
                    self.for_other_tags.append(listed)
                elif listed.link.sha256 and (twin := installed.get(listed.link.sha256)):
                    twin.candidate = replace(twin.candidate, listed=twin.candidate.listed or listed)
                elif (new := candidate_of(listed)) and not is_for_other_torch_builds(new, self.machine):
                    self.judged.append(Judged(new, self.machine))

    def update(self, old: Judged, new: Candidate, failure: SourceError | None = None) -> None:
        """Put a candidate with more facts in the place of `old`."""
        label = replace(new.facts.label, torch_or_later=old.candidate.facts.label.torch_or_later)
        new = replace(new, facts=replace(new.facts, label=label))
        self.judged[self.judged.index(old)] = Judged(new, self.machine, True, failure)

    def loaded(self, new: Candidate) -> None:
        twins = [each for each in self.judged if each.candidate.download == new.download]
        self.downloads += not twins[0].is_free
        for old in twins:
            self.update(old, replace(new, listed=old.candidate.listed))

    def rejudge(self, candidate: Candidate, machine: Machine) -> None:
        for each in [each for each in self.judged if each.candidate.download == candidate.download]:
            self.judged[self.judged.index(each)] = Judged(each.candidate, machine, True)

    def allowed(self, policy: Policy) -> list[Judged]:
        """Those that the requirement and the policy allow, whether they fit or not."""
        return [each for each in self.judged if self._is_allowed(each, policy)]

    def viable(self, policy: Policy) -> list[Judged]:
        """Those that may be taken, best first."""
        kernels = self.kernels()
        fitting = [
            each
            for each in self.allowed(policy)
            if (each.verdict.fits or (policy.older_torch and each.on_later_torch))
            and (policy.no_kernels or not kernels.is_stand_in(each.candidate))
        ]
        refused = [each.candidate for each in self.judged if self._has_failed(each)]
        names, hashes = (
            {each.facts.file for each in refused},
            {each.facts.sha256 for each in refused} - {None},
        )
        is_torch_named = any(each.candidate.facts.torch for each in fitting)

        def key(each: Judged) -> tuple[Any, ...]:
            candidate = each.candidate
            return (
                kernels.may_be_in(candidate),
                each.verdict.fits,
                candidate.is_installed and not policy.upgrade,
                # One name recurs under several tags, mostly with the same faults.
                candidate.facts.knows_binaries or candidate.facts.file not in names,
                candidate.channel in self.lookup.preferred,
                not (is_torch_named and _is_silent_on_torch(each)),
                *self._preference(each, policy),
            )

        unrefused = (each for each in fitting if each.candidate.facts.sha256 not in hashes)
        return sorted(unrefused, key=key, reverse=True)

    def to_inspect(self, policy: Policy) -> list[Judged]:
        """Those whose metadata should be read before the best is downloaded. Empty once that is known."""
        viable = self.viable(policy)
        inspected = sum(each.is_inspected for each in self.judged)
        if not viable or viable[0].is_inspected or inspected >= _MOST_INSPECTED:
            return []
        # At first only the best one's equals. After a miss, more misses are likely.
        version = viable[0].candidate.facts.version.public
        rivals = (each for each in viable if inspected or each.candidate.facts.version.public == version)
        return [each for each in rivals if not each.is_inspected][:_INSPECTED_AT_ONCE]

    def matching(self, candidate: Candidate) -> bool:
        """Whether its version is one that was asked for. A yanked one must be asked for exactly."""
        is_exact = pins_one_version(self.specifier)
        is_yanked = candidate.listed and candidate.listed.link.is_yanked and not candidate.is_installed
        return self.specifier.contains(candidate.facts.version, prereleases=True) and (
            is_exact or not is_yanked
        )

    def kernels(self) -> KernelEvidence:
        return KernelEvidence(self.name, self.machine, [each.candidate for each in self.judged], self.results)

    def _is_allowed(self, each: Judged, policy: Policy) -> bool:
        candidate, sha256 = each.candidate, each.candidate.facts.sha256
        if each.failure or not self.matching(candidate):
            return False
        # An unlisted hash shows after the download. That of another tool's install never does.
        if (
            self.hashes is not None
            and (sha256 or candidate.is_installed)
            and not (sha256 in self.hashes or policy.any_hash)
        ):
            return False
        if candidate.is_installed:
            return True
        if candidate.channel and not (candidate.channel.is_trusted or policy.third_party):
            return False
        # A pure wheel ranks last, and must not be out of reach because compiled ones were tried first.
        is_affordable = each.is_free or self.downloads < policy.max_downloads + candidate.facts.is_pure
        return is_affordable and (not policy.offline or candidate.download.is_available_offline())

    def _has_failed(self, each: Judged) -> bool:
        return each.candidate.facts.knows_binaries and not (each.verdict.fits or each.on_later_torch)

    def _preference(self, each: Judged, policy: Policy) -> tuple[Any, ...]:
        candidate, facts = each.candidate, each.candidate.facts
        revision = re.search(r"post(\d{1,6})", facts.version.local or "")
        return (
            not facts.version.is_prerelease or bool(self.specifier.prereleases) or policy.prereleases,
            # Of two builds for earlier torches, the nearer is far likelier to load.
            Version("0" if each.verdict.fits else facts.torch or "0").release[:2],
            Version(facts.version.public),
            candidate.is_installed,
            not facts.is_pure,
            facts.knows_binaries and MERIT.get(each.selected.verdict.level, 0) + 1,
            int(revision[1]) if revision else 0,
            *closeness(facts, self.machine),
            bool(candidate.channel and candidate.channel.trust != "third-party"),
            facts.sha256 is not None,
            bool(candidate.channel and candidate.channel.is_package_index),
        )


@lru_cache(maxsize=1024)
def _by_name(name: str, label: Label, tags: frozenset[Tag], python: str | None, machine: Machine) -> Verdict:
    """A listing repeats each variant for many versions, with one verdict unless that names an ABI twin."""
    facts = facts_from_name(f"{name}-0-py3-none-any.whl")
    return fit(replace(facts, label=label, tags=tags, requires_python=python), machine)


def _is_silent_on_torch(each: Judged) -> bool:
    """Whether neither its label nor its metadata says which torch it is for."""
    facts = each.candidate.facts
    if facts.torch or facts.knows_binaries or not each.is_inspected:
        return False
    return not any(re.match(r"torch\s*\(?[=<>~]", line, re.IGNORECASE) for line in facts.requirements)
