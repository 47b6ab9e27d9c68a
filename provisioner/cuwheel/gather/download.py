"""Make a folder from which another machine installs with no network."""

import shutil
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from cuwheel.cancellation import cancellable_by
from cuwheel.errors import IntegrityError
from cuwheel.files import replacing, sha256_of
from cuwheel.gather.catalog import Catalog
from cuwheel.gather.gathering import Arrival, Destination, Gathering
from cuwheel.gather.needs import Package
from cuwheel.gather.resolver import DEPENDENCIES, Resolver
from cuwheel.gather.target import markers_of, pip_flags_of, read_target
from cuwheel.leases import lease
from cuwheel.machine.model import Machine
from cuwheel.outcome import Outcome, Step
from cuwheel.pins.folder import record_wheels
from cuwheel.pins.manifest import Entry, load_manifest
from cuwheel.progress import Listener, unheard
from cuwheel.wheel.facts import WheelFacts
from cuwheel.wheel.read import read_wheel


@dataclass(frozen=True)
class _Assumed:
    version: Version
    requirements: tuple[str, ...] = ()


def download_manifest(
    manifest: str | Path,
    out: str | Path,
    names: Sequence[str] = (),
    *,
    python: str | Path | None = None,
    machine: str | Path | None = None,
    sources: Sequence[str | Path] = (),
    dependencies: bool = True,
    offline: bool = False,
    force: bool = False,
    listener: Listener = unheard,
) -> Outcome:
    """Add to `out` what the machine needs, if it has only torch. The arguments are `cuwheel download`'s."""
    paths: dict[str | None, Path] = {}

    def receive(wheel: Arrival, _: threading.Event) -> WheelFacts:
        paths[wheel.sha256] = wheel.path
        return read_wheel(wheel.path, file=wheel.file, sha256=wheel.sha256)

    with cancellable_by(listener, "manifest") as listener, lease("downloads"):
        pins, target = load_manifest(manifest, listener, offline=offline), read_target(python, machine)
        catalog = Catalog(pins, target, sources=sources, force=force)
        destination = Destination(receive, markers_of(target), _torch_of(target))
        gathering = Gathering(catalog, destination, listener, offline=offline)
        gathering.take(names)
        if dependencies:
            folders = catalog.whereabouts.folders
            gathering.take_dependencies(Resolver(listener, None, pip_flags_of(target), folders, offline))
        _fill(Path(out), gathering, paths)
    steps = [Step(wheel, "downloaded", verdict) for wheel, verdict in gathering.wheels]
    return gathering.outcome(Path(out), steps)


def _torch_of(machine: Machine) -> dict[str, Package]:
    return {"torch": _Assumed(Version(str(machine.torch)))} if machine.has_torch else {}


def _fill(out: Path, gathering: Gathering, paths: Mapping[str | None, Path]) -> None:
    entries = [replace(Entry.of(pick.verdict.wheel), file=pick.entry.file) for pick in gathering.picks]
    unpinned = (wheel for wheel, verdict in gathering.wheels if verdict is None)
    others = {f"{DEPENDENCIES}/{wheel.file}": str(wheel.sha256) for wheel in unpinned}
    for file, sha256 in ({entry.file: entry.sha256 for entry in entries} | others).items():
        if not ((out / file).is_file() and sha256_of(out / file) == sha256):
            with replacing(out / file) as draft:
                if sha256_of(shutil.copyfile(paths[sha256], draft)) != sha256:
                    raise IntegrityError(f"{out / file} was damaged as it was copied.", "Check that disk.")
    record_wheels(out, entries, others=others)
