"""Copy a plan's wheels into a directory from which another machine installs with no network."""

import shutil
from dataclasses import replace
from pathlib import Path

from cuwheel.errors import IntegrityError
from cuwheel.fetch.pip import target_flags
from cuwheel.files import replacing, sha256_of
from cuwheel.machine.model import Machine
from cuwheel.manifest.directory import record_wheels
from cuwheel.manifest.model import ManifestEntry
from cuwheel.operations.options import Selection
from cuwheel.outcome import Outcome
from cuwheel.progress import Listener
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.pip import DEPENDENCIES, PipResolver
from cuwheel.resolve.plan import InstallPlan
from cuwheel.resolve.resolver import resolve
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.manifest import ManifestSource
from cuwheel.variants.tags import platform_tags

_TORCHS_GLIBC = "2.28"
"""Assumed where a machine file gives none, since torch's own wheels need it."""


def download(selection: Selection, machine: Machine, out: Path, listener: Listener) -> Outcome:
    offline = selection.offline
    source = ManifestSource.load(selection.manifest, selection.sources, offline=offline, listener=listener)
    flags = target_flags(
        str(machine.python), platform_tags(str(machine.platform), machine.glibc or _TORCHS_GLIBC)
    )
    pip = PipResolver(listener, flags=flags, directories=source.directories, offline=offline)
    with Downloader(WheelLoader(listener, offline=offline), pip) as downloader:
        plan = resolve(
            source,
            machine,
            InstalledState.of_machine(machine),
            selection.names,
            downloader=downloader,
            dependencies=selection.dependencies,
            force=selection.force,
        )
        plan.require_complete()
        _copy_plan(plan, out)
    return replace(plan, wheels=tuple(replace(each, action="downloaded") for each in plan.wheels)).outcome(
        out
    )


def _copy_plan(plan: InstallPlan, out: Path) -> None:
    entries, others = [], {}
    for planned in plan.wheels:
        wheel = planned.candidate
        if planned.is_from_source:
            file = wheel.path_in_source
            entries.append(replace(ManifestEntry.of(wheel.facts), file=file))
        else:
            file = f"{DEPENDENCIES}/{wheel.facts.file}"
            others[file] = wheel.sha256
        _copy(wheel, out / file)
    record_wheels(out, entries, others=others)


def _copy(wheel: Candidate, path: Path) -> None:
    assert wheel.file is not None
    if not (path.is_file() and sha256_of(path) == wheel.sha256):
        with replacing(path) as draft:
            if sha256_of(shutil.copyfile(wheel.file, draft)) != wheel.sha256:
                raise IntegrityError(f"{path} was damaged as it was copied.", "Check that disk.")
