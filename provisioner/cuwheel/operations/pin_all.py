"""Pin every wheel of a pipeline, torch and dependencies too, for each kind of machine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cuwheel.core.cache import lease
from cuwheel.core.errors import InputError, MisfitError
from cuwheel.core.paths import relative_path
from cuwheel.core.progress import Listener
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.fetch.connection import Connection
from cuwheel.fit.cards import card_list
from cuwheel.fit.judge import fit
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.manifest.edit import update_manifest
from cuwheel.manifest.model import Lock, Manifest, ManifestEntry, specifier_of
from cuwheel.operations.options import SearchOptions
from cuwheel.operations.request import pipeline_request
from cuwheel.operations.sync.python import known_pythons
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.pipeline.builds import TorchOptions
from cuwheel.resolve.pipeline.entries import inspect_entries
from cuwheel.resolve.pipeline.locks import entry_of, lock_of, misfit
from cuwheel.resolve.pipeline.search import PipelineResolver
from cuwheel.resolve.plan import PlannedWheel
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.manifest import ManifestSource
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch
from cuwheel.variants.markers import marker_environment

_GPUS = tuple(map(Arch.parse, ("8.6", "12.0", "8.9", "9.0", "10.0", "8.0", "7.5", "7.0", "6.1")))
"""The commonest is first, since a lock that serves the later ones too is the only one written."""
_DRIVERS = (releases.NEWEST_DRIVER, "13.0", "12.9", "12.4", "11.8")


class Locking(NamedTuple):
    locks: list[Lock]
    unserved: list[str]
    """A sentence for each platform and Python on which some GPUs get no lock."""


def pin_all(
    path: Path,
    platforms: Sequence[str],
    pythons: Sequence[str],
    only: Machine | None,
    search: SearchOptions,
    listener: Listener,
) -> Locking:
    """Add locks for these platforms and Pythons, or with none renew all. `only` has the one GPU to serve."""
    if not path.is_file():
        raise InputError(
            f"There is no manifest at {path}.", "Pin its wheels first, or write its `requirements`."
        )
    source = ManifestSource.load(path, (), offline=False)
    targets, locks, unserved = _targets(source.manifest, platforms, pythons), list[Lock](), list[str]()
    with lease("downloads"), Connection(listener) as connection:
        for platform, python in targets:
            locker = _Locker(
                source, Machine(platform=platform, python=python, torch=ABSENT), search, connection
            )
            kinds = (
                [(only.gpus, only.driver_cuda)]
                if only
                else [((gpu,), each) for each in _DRIVERS for gpu in _GPUS]
            )
            served = {gpu for gpus, driver in kinds if locker.serve(gpus, driver) for gpu in gpus}
            locks += locker.require_any()
            if left := [] if only else sorted(set(_GPUS) - served):
                unserved.append(f"On {platform} with Python {python}, no lock serves {card_list(left)}.")

    def change(manifest: Manifest) -> Manifest:
        if manifest != source.manifest:
            raise InputError(f"{path} was changed meanwhile.", "Run the command again.")
        others = (each for each in manifest.locks if (each.platform, each.python) not in targets)
        return replace(manifest, locks=(*others, *locks))

    update_manifest(path, change)
    return Locking(locks, unserved)


def _targets(manifest: Manifest, platforms: Sequence[str], pythons: Sequence[str]) -> list[tuple[str, str]]:
    """Those asked for, and those whose locks are out of date."""
    had, inputs = [(each.platform, each.python) for each in manifest.locks], manifest.digest(with_locks=False)
    if had and not (platforms or pythons):
        return list(dict.fromkeys(had))
    allowed = known_pythons(specifier_of(manifest.python))
    if not allowed or any(each.rstrip("t") not in allowed for each in pythons):
        possible = (
            f"The Pythons that the manifest and torch allow are: {', '.join(sorted(allowed)) or 'none'}."
        )
        raise InputError(possible, "Correct --python-version, or `python` in the manifest.")
    platforms = platforms or [platform for platform, _ in had] or [read_interpreter().platform]
    pythons = pythons or [python for _, python in had] or allowed[:1]
    stale = [(each.platform, each.python) for each in manifest.locks if each.inputs != inputs]
    return list(
        dict.fromkeys([*stale, *((platform, python) for platform in platforms for python in pythons)])
    )


class _Locker:
    """Makes the locks of one platform and Python."""

    def __init__(
        self, source: ManifestSource, system: Machine, search: SearchOptions, connection: Connection
    ) -> None:
        self._source = source
        self._system = system
        self._connection = connection
        self._markers = marker_environment(system.python, str(system.platform))
        self._request = pipeline_request(source, self._markers, search, connection, offline=False)
        self._loader = WheelLoader(connection, offline=False)
        self._locks: list[Lock] = []
        self._refusals: list[MisfitError] = []
        inspect_entries(source, system, connection, offline=False)

    def serve(self, gpus: tuple[Arch, ...], driver: str | None) -> bool:
        """Add a lock for this kind of machine, unless one serves it already."""
        machine = replace(self._system, gpus=gpus, driver_cuda=driver)
        if all(misfit(each, self._source, machine) for each in self._locks):
            try:
                self._locks.append(self._lock_for(machine))
            except MisfitError as refusal:
                self._refusals.append(refusal)
                return False
        return True

    def require_any(self) -> list[Lock]:
        if not self._locks:
            raise self._refusals[0]
        return self._locks

    def _lock_for(self, machine: Machine) -> Lock:
        options = TorchOptions(self._source, machine)
        resolver = PipelineResolver(self._request, options, self._markers, self._connection, upgrade=True)
        resolution = resolver.resolve()
        for torch in (each.candidate for each in resolution.wheels if each.candidate.name == "torch"):
            if torch.facts.level == "name":  # Its server gives no metadata.
                (torch,) = self._loader.load([torch], InstalledState(), binaries=True)
                resolution = resolver.beside(resolution.machine, torch)
        entries = self._entries(resolution.wheels, resolution.machine)
        return lock_of(resolution.machine, entries, self._source.manifest.digest(with_locks=False))

    def _entries(self, wheels: Sequence[PlannedWheel], machine: Machine) -> Iterator[ManifestEntry]:
        """A wheel is downloaded only to judge it or to learn its hash."""
        for planned in wheels:
            wheel, is_judged = planned.candidate, planned.verdict and not planned.candidate.manifest
            if not wheel.facts.sha256 or (is_judged and not wheel.facts.knows_binaries):
                (wheel,) = self._loader.load([wheel], InstalledState(), binaries=True)
            for problem in fit(wheel.facts, machine).problems[:1] if is_judged else ():
                message = f"{wheel.facts.file} does not fit beside torch {machine.torch}. {problem.message}"
                raise MisfitError(message, f"Pin a wheel of {wheel.name} first: `cuwheel pin`.").about(
                    wheel.name, problem.code
                )
            entry = entry_of(
                replace(planned, candidate=wheel, verdict=planned.verdict if is_judged else None)
            )
            if entry.url and isinstance(place := wheel.download.locations[0], Path):
                entry = replace(
                    entry,
                    url=relative_path(place.resolve(), Path(self._source.manifest.location).parent.resolve()),
                )
            yield entry
