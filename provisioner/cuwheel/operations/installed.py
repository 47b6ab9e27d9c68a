"""List what cuwheel has installed, and write it as a manifest."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cuwheel.core.errors import IntegrityError
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.install_record import InstallRecord
from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.model import Environment
from cuwheel.installing.recovery import interruption_warnings
from cuwheel.sources.at_hand import is_from_index
from cuwheel.sources.channel import PACKAGE_INDEX
from cuwheel.wheel.label import Label

if TYPE_CHECKING:
    from cuwheel.manifest.model import Manifest


class InstalledWheel(NamedTuple):
    package: Distribution
    record: InstallRecord

    @property
    def is_from_index(self) -> bool:
        return is_from_index(self.record)

    def as_json(self) -> dict[str, Any]:
        record = self.record
        return {
            "name": self.package.name,
            "version": str(self.package.version),
            "file": record.file,
            "sha256": record.sha256,
            "url": record.url,
            "channel": PACKAGE_INDEX if self.is_from_index else record.channel,
            "source": str(record.project) if record.project else None,
            "pinned": record.pinned,
            "torch": record.torch,
        }


def list_installed(interpreter: Interpreter) -> list[InstalledWheel]:
    packages = sorted(Environment(interpreter).own, key=lambda package: package.name)
    return [InstalledWheel(package, package.install_record) for package in packages if package.install_record]


def freeze(interpreter: Interpreter) -> tuple[str, list[str]]:
    """A manifest that installs the same files again, and warnings about it."""
    from cuwheel.environment.requirements import torch_and_its_libraries
    from cuwheel.machine.torch import read_torch
    from cuwheel.manifest.edit import format_manifest

    installed = list_installed(interpreter)
    # `install` would judge these as a manifest's own wheels, and never changes torch.
    of_torch = torch_and_its_libraries(Environment(interpreter).visible, interpreter.markers)
    has_ours = any(wheel.package.name == "torch" and not wheel.record.pinned for wheel in installed)
    wheels = [
        wheel
        for wheel in installed
        if wheel.record.pinned or not has_ours or wheel.package.name not in of_torch
    ]
    torch = read_torch(interpreter) if has_ours else None
    manifest = replace(manifest_of(wheels, interpreter), torch=f"=={torch.version}" if torch else "")
    named = {wheel.package.name for wheel in installed}
    return format_manifest(manifest), [
        *_warnings(wheels),
        *omission_warnings(interpreter, named, "another tool installed"),
    ]


def omission_warnings(interpreter: Interpreter, named: Collection[str], why: str) -> list[str]:
    """Name the installed packages that a written file leaves out, with the versions that pip would take."""
    packages = [package for package in Environment(interpreter).own if package.name not in (*named, "pip")]
    releases = sorted({f"{package.name}=={package.version}" for package in packages})
    return [f"Left out, since {why} them: {' '.join(releases)}"] if releases else []


def manifest_of(wheels: list[InstalledWheel], interpreter: Interpreter) -> "Manifest":
    from cuwheel.environment.extensions import installed_facts
    from cuwheel.manifest.model import Manifest, ManifestEntry

    if unfinished := interruption_warnings(interpreter):
        raise IntegrityError(*unfinished)

    def entry(wheel: InstalledWheel) -> ManifestEntry:
        record, facts = wheel.record, None
        if record.pinned:
            read = installed_facts(wheel.package).with_claims_of(record.label or Label())
            facts = ManifestEntry.of(replace(read, sha256=record.sha256)).facts
        url = None if wheel.is_from_index else record.url
        return ManifestEntry(
            file=record.file, sha256=record.sha256, url=url, index=wheel.is_from_index, facts=facts
        )

    return Manifest(
        name=interpreter.prefix.name,
        wheels=tuple(entry(wheel) for wheel in wheels if not wheel.record.project),
        projects=tuple(wheel.record.project.portable(Path.cwd()) for wheel in wheels if wheel.record.project),
    )


def _warnings(wheels: list[InstalledWheel]) -> Iterator[str]:
    for wheel in (wheel for wheel in wheels if not wheel.is_from_index):
        if project := wheel.record.project:
            if not (project.is_by_name or project.portable(Path.cwd()).is_remote):
                yield f"{wheel.package.name} is built from {project}, which another computer needs too."
        elif not wheel.record.url:
            yield f"Where {wheel.record.file} came from is not recorded. To install it, add --source."
        elif wheel.record.url.startswith("file:"):
            yield f"{wheel.record.file} came from a file on this computer. On another, add --source."
