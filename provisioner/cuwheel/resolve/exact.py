"""Find one particular wheel on the channels: a build of torch, or a copy to restore a package from."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

from packaging.version import Version

from cuwheel.environment.distributions import Distribution
from cuwheel.fit.torch_builds import TorchBuild
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.origins import Origins
from cuwheel.resolve.state import InstalledState
from cuwheel.resolve.withheld import withheld_lines
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.installed import repair_candidate
from cuwheel.variants import releases
from cuwheel.wheel.label import other_processor

_OF_THE_SYSTEM = ("platform", "python-tag", "glibc")


class ExactFinder:
    def __init__(
        self,
        make_finder: Callable[[Machine, InstalledState], Finder],
        machine: Machine,
        former: Origins,
    ) -> None:
        """`former` tells where the packages came from that these wheels replace."""
        self._former = former
        self.withheld: list[str] = []
        """A sentence for each channel that was left out."""
        self.failures: list[str] = []
        """A sentence for each channel that could not be read."""
        self._machine = machine
        self._make_finder = make_finder
        self._listed = cache(self._search)

    def torch(self, builds: Iterable[TorchBuild]) -> Iterator[tuple[TorchBuild, Candidate]]:
        """Those of the builds that a channel has."""
        for build in builds:
            listed = self._listed("torch", build.cuda or self._machine.torch_cuda)
            if found := next((each for each in listed if self._is_build(each, build)), None):
                yield build, found

    def copy_of(self, package: Distribution) -> Candidate | None:
        """The wheel that an installed package came from, or one of the same version."""
        record = package.install_record
        if record and (cached := repair_candidate(record)):
            return cached
        listed = self._listed(package.name, self._machine.torch_cuda)
        same = [each for each in listed if each.facts.version == package.version]
        if record:
            return next((each for each in same if each.facts.sha256 in (None, record.sha256)), None)
        return max(same, key=lambda each: each.facts.build_tag, default=None)

    def _search(self, name: str, cuda: str | None) -> list[Candidate]:
        """A channel's page may depend on the CUDA."""
        machine = self._machine if self._machine.has_torch else replace(self._machine, torch="0")
        finder = self._make_finder(
            replace(machine, torch_cuda=cuda, loader=None), InstalledState(former=self._former)
        )
        ranking = finder.ranking(name)
        finder.search([ranking], third_party=False)
        self.withheld += withheld_lines(name, ranking.lookup)
        self.failures += [each.failure_text() for each in ranking.results if each.failure]
        return [
            each.candidate
            for each in ranking.judged
            if not any(problem.code in _OF_THE_SYSTEM for problem in each.verdict.problems)
            and (not finder.policy.offline or each.candidate.download.is_available_offline())
        ]

    def _is_build(self, wheel: Candidate, build: TorchBuild) -> bool:
        facts, release = wheel.facts, releases.torch_release(build.version)
        if Version(facts.version.public) != Version(build.version):
            return False
        if build.cuda == ABSENT:
            return other_processor(facts.version.local) == "cpu"
        if facts.version.local or facts.cuda:
            return facts.cuda == build.cuda if build.cuda else facts.cuda is not None
        is_default = not build.cuda or bool(release and release.default == build.cuda)
        return is_default and self._machine.platform == "linux_x86_64"
