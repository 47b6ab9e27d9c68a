"""Pin every wheel of a pipeline, torch and dependencies too, for each kind of machine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cuwheel.core.errors import InputError
from cuwheel.core.formatting import name_list
from cuwheel.core.paths import relative_path
from cuwheel.core.progress import Listener
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fit import torch_builds
from cuwheel.fit.cards import card_list
from cuwheel.installing.builds import Builds
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.manifest.edit import update_manifest
from cuwheel.manifest.model import Lock, Manifest, ManifestEntry, specifier_of
from cuwheel.operations.goals import pipeline_goal
from cuwheel.operations.sync.python import known_pythons
from cuwheel.resolve.loading import scratch_loader
from cuwheel.resolve.locks import entry_of, lock_of, misfit
from cuwheel.resolve.plan import Plan, PlannedWheel
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.resolve.torch_choice import choose_torch
from cuwheel.resolve.torch_options import TorchOptions
from cuwheel.sources.manifest import ManifestSource
from cuwheel.sources.options import SearchOptions
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch

_GPUS = tuple(map(Arch.parse, ("8.6", "12.0", "8.9", "9.0", "10.0", "8.0", "7.5", "7.0", "6.1")))
"""The commonest is first, since a lock that serves the later ones too is the only one written."""
_DRIVERS = (releases.NEWEST_DRIVER, "13.0", "12.9", "12.4", "11.8")


class Locking(NamedTuple):
    locks: list[Lock]
    unserved: list[str]
    """Sentences that name the machines which get no lock."""


def pin_all(
    path: Path,
    platforms: Sequence[str],
    pythons: Sequence[str],
    only: Machine | None,
    prefix: Path | None,
    search: SearchOptions,
    listener: Listener,
) -> Locking:
    """Add locks for these platforms and Pythons, or with none renew all.

    `only` has the one GPU to serve. The environment at `prefix` has the settings for pip.
    """
    if not path.is_file():
        raise InputError(
            f"There is no manifest at {path}.", "Pin its wheels first, or write its `requirements`."
        )
    source = ManifestSource.load(path, (), offline=False)
    targets, locks, unserved = _targets(source.manifest, platforms, pythons), list[Lock](), list[str]()
    kinds = (
        [(only.gpus, only.driver_cuda)]
        if only
        else [((gpu,), driver) for driver in _DRIVERS for gpu in _GPUS]
    )
    with Session(listener, pip_settings(prefix), search) as session:
        for platform, python in targets:
            system = Machine(platform=platform, python=python, torch=ABSENT)
            machines = [replace(system, gpus=gpus, driver_cuda=driver) for gpus, driver in kinds]
            new, left_out = _locks_for(machines, source, session)
            locks += new
            unserved += (
                f"On {platform} with Python {python}, no lock serves {which}." for which in _named(left_out)
            )

    def change(manifest: Manifest) -> Manifest:
        if manifest != source.manifest:
            raise InputError(f"{path} was changed meanwhile.", "Run the command again.")
        others = (lock for lock in manifest.locks if (lock.platform, lock.python) not in targets)
        return replace(manifest, locks=(*others, *locks))

    update_manifest(path, change)
    return Locking(locks, unserved)


def _targets(manifest: Manifest, platforms: Sequence[str], pythons: Sequence[str]) -> list[tuple[str, str]]:
    """List the platforms and Pythons to lock: those asked for, and those whose locks are out of date."""
    had, inputs = [(lock.platform, lock.python) for lock in manifest.locks], manifest.digest(with_locks=False)
    if had and not (platforms or pythons):
        return list(dict.fromkeys(had))
    allowed = known_pythons(specifier_of(manifest.python))
    if not allowed or any(python.rstrip("t") not in allowed for python in pythons):
        possible = (
            f"The Pythons that the manifest and torch allow are: {', '.join(sorted(allowed)) or 'none'}."
        )
        raise InputError(possible, "Correct --python-version, or `python` in the manifest.")
    platforms = platforms or [platform for platform, _ in had] or [read_interpreter().platform]
    pythons = pythons or [python for _, python in had] or allowed[:1]
    stale = [(lock.platform, lock.python) for lock in manifest.locks if lock.inputs != inputs]
    return list(
        dict.fromkeys([*stale, *((platform, python) for platform in platforms for python in pythons)])
    )


def _locks_for(
    machines: Sequence[Machine], source: ManifestSource, session: Session
) -> tuple[list[Lock], list[Machine]]:
    """Return the locks of one platform and Python, and the machines that none of them serves."""
    locks, refused = list[Lock](), list[Plan]()
    goal = replace(pipeline_goal(source, State(machines[0]).markers, session), completes_torch=True)
    with scratch_loader(session, only_to_judge=True, builder=Builds(None, session)) as loader:
        for machine in machines:
            if all(misfit(lock, source, machine) for lock in locks):
                _, plan = choose_torch(
                    goal, TorchOptions(source, machine, session), State(machine), session, loader
                )
                if plan.refusal:
                    refused.append(plan)
                else:
                    entries = (
                        _entry(wheel, source.manifest) for wheel in plan.wheels if not wheel.candidate.project
                    )
                    projects = (
                        project.portable(Path(source.manifest.location).parent) for project in plan.projects
                    )
                    locks.append(
                        lock_of(plan.machine, entries, source.manifest.digest(with_locks=False), projects)
                    )
    if not locks:
        refused[0].complete()
    return locks, [machine for machine in machines if all(misfit(lock, source, machine) for lock in locks)]


def _entry(wheel: PlannedWheel, manifest: Manifest) -> ManifestEntry:
    """The manifest has the facts of its own wheels. A path is written from the manifest's directory."""
    entry = entry_of(replace(wheel, verdict=None) if wheel.candidate.manifest else wheel)
    if entry.url and isinstance(place := wheel.candidate.download.locations[0], Path):
        return replace(entry, url=relative_path(place.resolve(), Path(manifest.location).parent.resolve()))
    return entry


def _named(machines: Sequence[Machine]) -> Iterator[str]:
    """Name the GPUs that are left out with every driver, and then the others that some torch would serve."""
    always = [
        gpu for gpu in sorted(_GPUS) if sum(gpu in machine.gpus for machine in machines) == len(_DRIVERS)
    ]
    yield from [card_list(always)] if always else []
    drivers: dict[str, list[str]] = {}
    for driver in _DRIVERS:
        possible = (
            machine
            for machine in machines
            if machine.driver_cuda == driver and any(torch_builds.suitable(machine))
        )
        if gpus := sorted({gpu for machine in possible for gpu in machine.gpus}.difference(always)):
            drivers.setdefault(card_list(gpus), []).append(driver)
    yield from (f"{cards} with a driver for CUDA {name_list(some, 'or')}" for cards, some in drivers.items())
