"""The builds of torch that a manifest allows on a machine, best first."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from cuwheel.fetch.errors import SourceError
from cuwheel.fetch.threads import result_of
from cuwheel.fit import torch_builds
from cuwheel.fit.choose import Choice, choose
from cuwheel.fit.context import RuleContext
from cuwheel.fit.device_rules import torch_problems
from cuwheel.fit.remedies import TorchBuild
from cuwheel.fit.system_rules import accepts_tags_of
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.manifest.model import specifier_of
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.refusal import NoTorch, Unavailable
from cuwheel.resolve.session import Session
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.manifest import ManifestSource
from cuwheel.variants import releases
from cuwheel.variants.markers import marker_environment
from cuwheel.variants.names import normalize_name
from cuwheel.wheel.facts import WheelFacts


def serves_gpu(machine: Machine) -> bool:
    """Whether the machine's torch has code for its GPUs and runs on its driver."""
    return not (
        torch_builds.leaves_gpu_idle(machine) or any(problem.refuses for problem in torch_problems(machine))
    )


class TorchOption(NamedTuple):
    machine: Machine
    """With this torch."""
    build: TorchBuild | None = None
    """None where there is nothing to install: the environment's own torch stays, or none is needed."""
    pinned: Candidate | None = None
    """The manifest's own wheel of it."""


class _Trial(NamedTuple):
    """The manifest's wheels, judged beside one torch."""

    option: TorchOption
    goal: Goal
    choices: dict[str, Choice]

    @property
    def misfits(self) -> list[str]:
        return [name for name, choice in self.choices.items() if not choice.best]

    @property
    def is_possible(self) -> bool:
        """Whether every misfit is a package that the manifest lists as unbuilt, which a channel may have."""
        return all(self.goal.is_unbuilt(name, self.option.machine) for name in self.misfits)

    @property
    def flaws(self) -> tuple[int, int]:
        verdicts = [choice.best or choice.ranked[0] for choice in self.choices.values() if choice.ranked]
        return len(self.misfits), sum(len(verdict.problems + verdict.warnings) for verdict in verdicts)


class TorchOptions:
    def __init__(self, source: ManifestSource, machine: Machine, session: Session) -> None:
        """`machine` has the environment's present torch, if any. That is preferred, except in an upgrade."""
        _inspect_entries(source, machine, session)
        self._source = source
        self._present = machine
        self._upgrade = session.policy.upgrade
        self.bare = replace(machine.without_torch(), executable=None, loader=None, numpy=None)
        self._goal = Goal(source=source.without("torch"))
        markers = marker_environment(machine.python, str(machine.platform)) | {"extra": ""}
        named = [
            requirement
            for requirement in map(Requirement, source.manifest.requirements)
            if normalize_name(requirement.name) == "torch"
        ]
        named = [
            requirement
            for requirement in named
            if not requirement.marker or requirement.marker.evaluate(markers)
        ]
        self.specifier = specifier_of(source.manifest.torch) & ",".join(
            str(requirement.specifier) for requirement in named
        )
        self._pinned = [
            wheel for wheel in source.candidates("torch") if accepts_tags_of(wheel.facts.file, machine)
        ]
        self.is_asked_for = bool(source.manifest.torch or named or self._pinned)

    def __iter__(self) -> Iterator[TorchOption]:
        """Yield the torches beside which the manifest's wheels may fit. Of equals, the newer comes first."""
        first, builds = self._without_a_download(), self._of_builds(self.bare)
        yield from (trial.option for trial in map(self._trial, first) if trial.is_possible)
        flawed = []
        for trial in filter(lambda trial: trial.is_possible, map(self._trial, builds)):
            if any(trial.flaws):
                flawed.append(trial)
            else:
                yield trial.option
        yield from (trial.option for trial in sorted(flawed, key=lambda trial: trial.flaws))

    def refusal(self, none: NoTorch) -> NoTorch:
        """Fill in why there is no option."""
        anywhere = replace(self.bare, gpus=(), gpu_names=(), driver_cuda=None)
        possible = (trial for trial in map(self._trial, self._of_builds(anywhere)) if trial.is_possible)
        builds = [trial.option.build for trial in possible if trial.option.build]
        blocked = [
            (build, problem) for build in builds if (problem := torch_builds.obstacle(self.bare, build))
        ]
        if builds and len(blocked) == len(builds):
            # A driver can be updated, and a GPU cannot.
            return replace(none, blocked=sorted(blocked, key=lambda pair: pair[1].code != "driver"))
        trials = map(self._trial, [*self._of_builds(self.bare), *self._without_a_download()])
        if not (nearest := min(trials, key=lambda trial: trial.flaws, default=None)):
            return none
        misfits = {name: nearest.choices[name] for name in nearest.misfits}
        return replace(none, nearest=Unavailable(self._goal, nearest.option.machine, misfits))

    def refusal_of_platform(self) -> Unavailable | None:
        """Refuse a manifest that asks for nothing here."""
        names, skipped = self._goal.source_names(self.bare)
        manifest = self._source.manifest
        if names or (not skipped and (self.is_asked_for or manifest.requirements or manifest.projects)):
            return None
        return Unavailable(self._goal, self.bare, self._choices(skipped, self.bare), has_nothing=True)

    def _trial(self, option: TorchOption) -> _Trial:
        machine = replace(option.machine, loader=None, numpy=None)
        return _Trial(option, self._goal, self._choices(self._goal.source_names(machine)[0], machine))

    def _choices(self, names: list[str], machine: Machine) -> dict[str, Choice]:
        return {
            name: choose((wheel.facts for wheel in self._source.candidates(name)), machine) for name in names
        }

    def _without_a_download(self) -> list[TorchOption]:
        present = self._present
        if not present.has_torch:
            return [] if self.is_asked_for else [TorchOption(present)]
        serves = serves_gpu(present) or (present.torch_cuda == ABSENT and "+cpu" in str(self.specifier))
        may_stay = serves and self._allows(str(present.torch)) and not (self._upgrade or self._pinned)
        return [TorchOption(present)] if may_stay else []

    def _of_builds(self, machine: Machine) -> Iterator[TorchOption]:
        pinned = sorted(self._pinned, key=lambda wheel: wheel.facts.version, reverse=True)
        builds: list[tuple[TorchBuild, Candidate | None]] = [
            (self._build_of(wheel), wheel) for wheel in pinned
        ]
        builds = builds or [
            (build, None) for version in self._versions for build in self._builds(machine, version)
        ]
        for build, wheel in builds:
            if self._allows(str(build)) and not torch_builds.obstacle(machine, build):
                yield TorchOption(torch_builds.assuming(machine, build), build, wheel)

    def _build_of(self, wheel: Candidate) -> TorchBuild:
        """Tell the build of a wheel of torch. Where its name gives no CUDA, the table of releases does."""
        version, release = wheel.facts.version, releases.torch_release(wheel.facts.version.public)
        has_cuda = releases.default_has_cuda(version.public, self.bare.platform)
        plain = ABSENT if not has_cuda else release.default if release else None
        return TorchBuild(version.public, wheel.facts.cuda or Machine(torch=str(version)).torch_cuda or plain)

    def _builds(self, machine: Machine, version: str) -> list[TorchBuild]:
        locals_ = (
            Machine(torch=specifier.version).torch_cuda
            for specifier in self.specifier
            if specifier.operator == "=="
        )
        if cuda := next(filter(None, locals_), None):
            return [TorchBuild(version, cuda)]
        if releases.torch_release(version):
            # One of the very CUDA that a wheel was built with is the likeliest to have been tried with it.
            claims = (
                wheel
                for wheel in self._facts
                if Version(wheel.torch or version).release[:2] == Version(version).release[:2]
            )
            cudas = {wheel.cuda for wheel in claims}
            major = (self._source.cuda or "").partition(".")[0]
            builds = torch_builds.of_release(machine, version)
            builds = [build for build in builds if major in ("", str(build.cuda).partition(".")[0])]
            return sorted(builds, key=lambda build: build.cuda not in {*cudas, self._source.cuda})
        like = torch_builds.of_release(machine, releases.nearest_torch_release(version).latest)
        return [*(TorchBuild(version, build.cuda) for build in like), TorchBuild(version, None)]

    @cached_property
    def _facts(self) -> list[WheelFacts]:
        wheels = (
            wheel.facts for name in self._goal.source.names for wheel in self._goal.source.candidates(name)
        )
        return [wheel for wheel in wheels if accepts_tags_of(wheel.file, self.bare)]

    @cached_property
    def _versions(self) -> list[str]:
        """The table's releases and any that the manifest or a wheel names: newest or nearest a pin first."""
        known = [
            Version(releases.nearest_torch_release(release).latest) for release in releases.TORCH_RELEASES
        ]
        versions = {
            Version(f"{version.major}.{version.minor}.{patch}")
            for version in known
            for patch in range(version.micro + 1)
        }
        specifiers = [self.specifier]
        for wheel in self._facts:
            specifiers += (
                requirement.specifier for requirement in RuleContext(wheel, self.bare).torch_requirements
            )
            versions |= {Version(wheel.torch)} if wheel.torch else set()
        named = (
            clause.version for specifier in specifiers for clause in specifier if clause.operator == "=="
        )
        versions |= {Version(pin.removesuffix(".*")) for pin in named}
        ordered = sorted(versions, reverse=True)
        if pin := self._source.near.get("torch"):
            ordered.sort(key=lambda version: (version != pin, releases.distance(str(version), str(pin))))
        return list(dict.fromkeys(map(_in_full, ordered)))

    def _allows(self, torch: str) -> bool:
        return self.specifier.contains(torch, prereleases=True)


def _in_full(version: Version) -> str:
    return version.public if version.is_prerelease else ".".join(map(str, (*version.release, 0, 0)[:3]))


def _inspect_entries(source: ManifestSource, machine: Machine, session: Session) -> None:
    """Learn what a manifest does not say of its wheels. What cannot be read is left for the download."""
    wheels = (
        wheel for name in source.names for wheel in source.candidates(name) if wheel.facts.level == "name"
    )
    futures = [
        session.inspect(wheel, binaries=wheel.name != "torch")
        for wheel in wheels
        if accepts_tags_of(wheel.facts.file, machine)
    ]
    for future in futures:
        with suppress(SourceError):
            source.learn(result_of(future))
