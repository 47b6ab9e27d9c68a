"""Write a plan as a lock, and find the lock whose wheels will run on a machine."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.version import Version

from cuwheel.core.errors import InputError, MisfitError
from cuwheel.core.formatting import shell_command
from cuwheel.fit import torch_builds
from cuwheel.fit.format import machine_text
from cuwheel.fit.judge import fit
from cuwheel.fit.remedies import TorchBuild
from cuwheel.fit.system_rules import accepts_tags_of
from cuwheel.fit.verdict import Problem
from cuwheel.machine.model import Machine
from cuwheel.manifest.model import Lock, ManifestEntry
from cuwheel.projects.reference import Reference
from cuwheel.resolve.goal import ExactTorch
from cuwheel.resolve.plan import PlannedWheel
from cuwheel.sources.channel import PACKAGE_INDEX
from cuwheel.sources.manifest import ManifestSource

_SHOWN = 6


def entry_of(wheel: PlannedWheel) -> ManifestEntry:
    """Make a wheel's entry in a lock. It has no URL of the package index, so that any mirror serves it."""
    candidate = wheel.candidate
    is_on_index = candidate.download.on_index or bool(
        candidate.listed and candidate.listed.channel.name == PACKAGE_INDEX
    )
    is_elsewhere = not (candidate.manifest or is_on_index or candidate.is_installed)
    return ManifestEntry(
        file=candidate.facts.file,
        sha256=candidate.sha256,
        size=candidate.facts.size,
        url=candidate.url if is_elsewhere else None,
        index=is_on_index,
        facts=ManifestEntry.of(candidate.facts).facts if wheel.verdict else None,
    )


def lock_of(
    machine: Machine, entries: Iterable[ManifestEntry], inputs: str, projects: Iterable[Reference] = ()
) -> Lock:
    return Lock(
        platform=str(machine.platform),
        python=str(machine.python),
        torch=machine.installed_torch,
        cuda=machine.torch_cuda if machine.torch_cuda_major else None,
        inputs=inputs,
        wheels=tuple(sorted(entries, key=lambda entry: entry.wheel.name)),
        projects=tuple(sorted(projects, key=lambda project: str(project.name))),
    )


def locked_wheels(lock: Lock, source: ManifestSource, bare: Machine) -> Iterator[PlannedWheel]:
    """A lock's wheels once they are installed. Those with facts, and the manifest's own, are judged."""
    machine = replace(torch_builds.assuming(bare, _build_of(lock)), torch=lock.torch) if lock.torch else bare
    for wheel in map(source.locked, lock.wheels):
        is_judged = wheel.name != "torch" and wheel.is_pinned
        yield PlannedWheel(wheel, fit(wheel.facts, machine) if is_judged else None, "kept")


def locked_torch(lock: Lock, source: ManifestSource) -> ExactTorch | None:
    """Return the lock's wheel of torch: None if it has no torch, or one that another tool installed."""
    entries = (entry for entry in lock.wheels if entry.wheel.name == "torch")
    return next((ExactTorch(_build_of(lock), source.locked(entry)) for entry in entries), None)


def misfit(lock: Lock, source: ManifestSource, bare: Machine) -> tuple[str, Problem] | None:
    """The first package of a lock that will not run on the machine, and why."""
    if problem := lock.torch and torch_builds.obstacle(bare, _build_of(lock)):
        return "torch", problem
    for wheel in locked_wheels(lock, source, bare):
        facts = wheel.candidate.facts
        verdict = wheel.verdict or (None if accepts_tags_of(facts.file, bare) else fit(facts, bare))
        if verdict and verdict.problems:
            return facts.name, verdict.problems[0]
    return None


def is_for(lock: Lock, machine: Machine) -> bool:
    return (lock.platform, lock.python) == (machine.platform, machine.python)


def choose_lock(source: ManifestSource, bare: Machine) -> Lock:
    """The first of the manifest's locks that will run."""
    manifest = source.manifest
    renew = f"cuwheel pin --all --manifest {shell_command(source.title)}"
    if any(lock.inputs != manifest.digest(with_locks=False) for lock in manifest.locks):
        raise InputError(f"{source.title} has changed since its locks were written.", f"Renew them: {renew}")
    reasons = []
    for lock in (lock for lock in manifest.locks if is_for(lock, bare)):
        if not (reason := misfit(lock, source, bare)):
            return lock
        reasons.append((lock, *reason))
    heading = f"No lock of {source.title} is for this machine: {machine_text(bare)}."
    if not reasons:
        others = "; ".join(dict.fromkeys(f"{lock.platform}, Python {lock.python}" for lock in manifest.locks))
        fix = f"Its author can add one: {renew} --platform {bare.platform} --python-version {bare.python}"
        code = "python-tag" if any(lock.platform == bare.platform for lock in manifest.locks) else "platform"
        raise MisfitError(f"{heading}\nIt has locks for {others}.", fix).about(None, code)
    lines = [
        f"  With torch {lock.torch}, {name}: {problem.message}" for lock, name, problem in reasons[:_SHOWN]
    ]
    _, name, problem = min(reasons, key=lambda reason: reason[2].code != "driver")
    fix = (
        "Update the NVIDIA driver."
        if problem.code == "driver"
        else "Ask its author for wheels that serve it."
    )
    raise MisfitError("\n".join([heading, *lines]), fix).about(name, problem.code)


def _build_of(lock: Lock) -> TorchBuild:
    return TorchBuild(Version(str(lock.torch)).public, lock.cuda or Machine(torch=lock.torch).torch_cuda)
