"""Candidates that are built from source on this machine, and the cache of their wheels."""

from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from cuwheel.fetch.request import DownloadRequest
from cuwheel.machine.model import Machine
from cuwheel.projects.cache import build_cache, digest
from cuwheel.projects.checkout import Checkout
from cuwheel.projects.wheels import loosened
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.channel import Channel
from cuwheel.variants import releases
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel.facts import Contents, facts_from_name


def unbuilt_candidate(checkout: Checkout, channel: Channel | None = None) -> Candidate:
    known, reference = checkout.description, checkout.reference
    facts = facts_from_name(
        f"{known.name}-{known.version or 0}-py3-none-any.whl",
        Contents(requirements=tuple(loosened(line, reference.loosened) for line in known.requirements)),
        level="metadata" if known.is_complete else "name",
    )
    return Candidate(
        facts,
        DownloadRequest(facts.file, None, None, ()),
        is_pinned=not reference.is_by_name,
        project=reference,
        checkout=checkout,
        sdist_channel=channel,
    )


def with_cached_wheel(candidate: Candidate, machine: Machine) -> Candidate:
    """The same candidate with the wheel that an earlier build made for this machine, if there is one."""
    assert candidate.checkout
    directory = wheel_directory(candidate.checkout, machine)
    wheel = next(directory.glob("*.whl"), None) if (directory / ".complete").exists() else None
    if wheel is None:
        return candidate
    from cuwheel.wheel.read import read_wheel

    built = Candidate.of_file(wheel, read_wheel(wheel))
    return replace(candidate, facts=built.facts, download=built.download, file=wheel)


def wheel_directory(checkout: Checkout, machine: Machine) -> Path:
    needs, torch = checkout.needs, machine.installed_torch
    # Until torch is downloaded, its local version is only a guess.
    of_torch = [torch and torch.partition("+")[0], machine.torch_cuda, machine.cxx11abi]
    of_gpu = [sorted(map(str, set(machine.gpus))), None if needs.torch else machine.driver_cuda]
    system = machine.python, machine.implementation, machine.platform, machine.glibc
    return build_cache("wheels") / digest(
        checkout.key, checkout.reference.loosened, system, needs.torch and of_torch, needs.cuda and of_gpu
    )


def has_toolchain(machine: Machine) -> bool:
    """Whether the builder can compile against this machine's torch."""
    torch = machine.installed_torch
    if not torch or Version(torch).release < version_tuple(releases.TORCH_RELEASES[0]):
        return False
    cuda = machine.torch_cuda
    return cuda is None or bool(machine.torch_cuda_major and releases.toolkit_for(cuda, machine.platform))
