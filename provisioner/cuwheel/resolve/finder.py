"""Find a package's best wheel on the channels, at the least cost: by name, then metadata, then binaries."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from packaging.specifiers import SpecifierSet

from cuwheel.core.errors import UnreadableSourceError
from cuwheel.environment.requirements import may_belong_to_torch
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import NotFoundError, SourceError
from cuwheel.fit.choose import choose
from cuwheel.machine.model import Machine
from cuwheel.manifest.shipped import find_shipped
from cuwheel.resolve.kernels import has_kernels, lacks_kernels
from cuwheel.resolve.plan import Selected
from cuwheel.resolve.policy import Policy
from cuwheel.resolve.ranking import Judged, Ranking
from cuwheel.resolve.state import InstalledState
from cuwheel.resolve.withheld import has_later_elsewhere, withheld_lines
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.catalog import Catalog, Lookup
from cuwheel.sources.channels import Channels
from cuwheel.variants.names import normalize_name
from cuwheel.wheel.facts import WheelFacts

_AT_ONCE = 12


class Finder:
    def __init__(
        self,
        open_catalog: Callable[[], Catalog],
        connection: Connection,
        machine: Machine,
        state: InstalledState,
        policy: Policy,
    ) -> None:
        self.connection = connection
        self.machine = machine
        self.policy = policy
        self._open_catalog = open_catalog
        self._state = state
        self._rankings: dict[str, Ranking] = {}

    @cached_property
    def catalog(self) -> Catalog:
        return self._open_catalog()

    @property
    def channels(self) -> Channels:
        return self.catalog.channels

    @property
    def has_named_channel(self) -> bool:
        return any(each.is_named for each in self.channels.all)

    def ranking(self, name: str) -> Ranking:
        return self._rankings.setdefault(name, Ranking(name, self.machine))

    def restrict(self, name: str, specifier: SpecifierSet, hashes: frozenset[str] | None = None) -> bool:
        """From now on, take only these versions of the package. Return whether that is news."""
        ranking = self.ranking(name)
        before, ranking.specifier = ranking.specifier, ranking.specifier & specifier
        ranking.hashes = ranking.hashes if hashes is None else hashes
        return set(before) != set(ranking.specifier)

    def offered(self, names: Collection[str]) -> set[str]:
        """Which of these packages are not ordinary: a channel of GPU packages or a stranger has the name.

        So is one of which the user's own source has compiled wheels that the package index does not.
        """
        carrying = {name: self.catalog.carrying(name) for name in names}
        known = {
            name
            for name, channels in carrying.items()
            if name in self.channels.strangers
            or any(each.packages and each.trust != "user" for each in channels)
        }
        unknown = [
            name
            for name, channels in carrying.items()
            if name not in known
            if self._state.record_of(name)
            or any(each.is_trusted and not each.is_package_index for each in channels)
        ]
        self.catalog.prefetch(unknown)
        return known | {name for name in unknown if _needs_a_judge(self.catalog.look_up(name))}

    def select(self, names: Sequence[str], *, force: bool = False) -> dict[str, Selected | None]:
        """The best candidate of each package, as far as can be told without another download."""
        rankings = list(map(self.ranking, names))
        for each in rankings:
            if not (each.judged or each.results) and (own := self._state.candidate_for(each.name)):
                each.judged.append(Judged(own, self.machine, is_inspected=True))
        self.narrow([each for each in rankings if not self._is_settled(each)], self.policy)
        return {each.name: self._best(each) or (self._nearest(each) if force else None) for each in rankings}

    def narrow(self, rankings: Sequence[Ranking], policy: Policy) -> None:
        """Search, and read metadata until the best candidate of each is known."""
        self.search(rankings, third_party=policy.third_party)
        while True:
            # Third parties may show that a wheel with no kernels is not the real thing.
            tops = ((each, each.viable(policy)) for each in rankings)
            self.search([each for each, top in tops if top and lacks_kernels(top[0].candidate.facts)])
            if not (batch := [(each, one) for each in rankings for one in each.to_inspect(policy)]):
                return
            self._inspect(batch)

    def search(self, rankings: Sequence[Ranking], *, third_party: bool = True) -> None:
        """Ask the channels that have not been asked yet."""
        if rankings:
            self.catalog.prefetch((each.name for each in rankings), third_party=third_party)
        for ranking in rankings:
            ranking.add(self.catalog.look_up(ranking.name, third_party=third_party))

    def is_ordinary(self, candidate: Candidate, *, presume: bool) -> bool:
        """Whether another version may be chosen with no judge: it uses neither CUDA nor torch.

        With `presume`, a wheel whose binaries are unread is taken at the word of its name and metadata.
        """
        facts = candidate.facts
        is_known = facts.knows_binaries or facts.is_pure or (presume and not _mentions_torch_or_cuda(facts))
        if not is_known or self.ranking(candidate.name).hashes is not None:
            return False
        if any(library.uses_cuda_or_torch for library in facts.libraries) or self._state.is_pinned(candidate):
            return False
        return candidate.is_installed or bool(candidate.listed and not self.offered([candidate.name]))

    def warnings(self, planned: Iterable[Candidate]) -> Iterator[str]:
        """Name what a planned wheel lacks, and each channel that failed and might have had a better one."""
        for wheel in planned:
            files = wheel.unpacked.files if wheel.unpacked else ()
            if lacks_kernels(wheel.facts) and any(file.endswith(".cu") for file in files):
                yield f"{wheel.name} has CUDA sources but no compiled kernels, so it needs nvcc when it runs."
            elif not wheel.is_installed and self.ranking(wheel.name).kernels().is_stand_in(wheel):
                yield f"{wheel.facts.file} has no compiled kernels."
            if self.policy.upgrade and has_later_elsewhere(wheel, lookup := self.ranking(wheel.name).lookup):
                yield from withheld_lines(wheel.name, lookup)
        results = [each for ranking in self._rankings.values() for each in ranking.results if each.failure]
        yield from dict.fromkeys(each.failure_text() for each in results)
        for each in (each for ranking in self._rankings.values() for each in ranking.judged):
            if each.failure:
                yield f"{each.candidate.url} was passed over: {each.failure.cause}."

    def _is_settled(self, ranking: Ranking) -> bool:
        """Whether what the environment has will do, so that no server is asked."""
        if ranking.results or self.policy.upgrade or not (viable := ranking.viable(self.policy)):
            return False
        own = viable[0].candidate
        if has_kernels(own.facts) or not own.is_installed:
            return True
        others = [each for each in self.catalog.carrying(ranking.name) if not each.is_package_index]
        if record := self._state.record_of(ranking.name):
            named = [each.name for each in others if each.is_named]
            is_vetted = record.pinned or not any(each.packages for each in others)
            return is_vetted and (not named or record.channel in named)
        return not others and not find_shipped("recipes", ranking.name)

    def _best(self, ranking: Ranking) -> Selected | None:
        if not (viable := ranking.viable(self.policy)):
            return None
        best = viable[0].candidate
        if best.listed and not (best.facts.sha256 or best.is_local or self.policy.offline):
            from cuwheel.sources.github import digest_of

            listings, link = self.channels.listings, best.listed.link
            if sha256 := listings.connection.workers.call(lambda: digest_of(listings, link)):
                download, facts = replace(best.download, sha256=sha256), replace(best.facts, sha256=sha256)
                ranking.update(viable[0], replace(best, download=download, facts=facts))
                return self._best(ranking)
        return viable[0].selected

    def _nearest(self, ranking: Ranking) -> Selected | None:
        """For --force, which overrides neither trust nor a hash. It stays with a wheel that it has loaded."""
        allowed = [each.candidate for each in ranking.allowed(self.policy)]
        loaded = [each for each in allowed if each.file]
        ranked = choose((each.facts for each in loaded or allowed), self.machine).ranked
        return next((Selected(each, ranked[0]) for each in allowed if each.facts is ranked[0].wheel), None)

    def _inspect(self, batch: Sequence[tuple[Ranking, Judged]]) -> None:
        connection = self.connection

        def inspect(item: tuple[Ranking, Judged]) -> Candidate:
            from cuwheel.sources.metadata import with_binaries, with_metadata

            candidate = item[1].candidate
            path = candidate.download.locations[0]
            # Only the binaries tell equals apart, and here they cost no download.
            if isinstance(path, Path) and _has_equal(item[1], (each for _, each in batch)):
                return with_binaries(candidate, path)
            is_out_of_reach = self.policy.offline and not candidate.download.local_copy()
            return candidate if is_out_of_reach else with_metadata(candidate, connection)

        for (ranking, old), outcome in connection.workers.as_done(inspect, batch, _AT_ONCE):
            if isinstance(outcome, SourceError):
                channel = old.candidate.channel
                if channel and not (channel.may_be_skipped or isinstance(outcome, NotFoundError)):
                    message = f"{channel.title} did not give {old.candidate.facts.file}: {outcome.cause}."
                    raise UnreadableSourceError(message, outcome.fix).about(ranking.name)
                ranking.update(old, old.candidate, outcome)
            elif isinstance(outcome, BaseException):
                raise outcome
            else:
                ranking.update(old, outcome)


def _needs_a_judge(lookup: Lookup) -> bool:
    return any(
        result.channel.trust != "user"
        or (result.channel in lookup.preferred and not wheel.link.file.endswith("-any.whl"))
        for result in lookup.results
        for wheel in result.wheels
    )


def _mentions_torch_or_cuda(facts: WheelFacts) -> bool:
    names = (re.split(r"[^\w.-]", line)[0] for line in facts.requirements if "extra" not in line)
    return bool(facts.torch or facts.cuda) or any(may_belong_to_torch(normalize_name(each)) for each in names)


def _has_equal(one: Judged, others: Iterable[Judged]) -> bool:
    def release(each: Judged) -> tuple[str, str]:
        return each.candidate.name, each.candidate.facts.version.public

    return any(each is not one and release(each) == release(one) for each in others)
