"""Point manifests at a published commit, and keep the repository's checksum file in step with them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.core.files import write_text
from cuwheel.manifest.edit import read_or_create, update_manifest
from cuwheel.manifest.model import Manifest, ManifestEntry, Unbuilt
from cuwheel.manifest.sums import SUMS_NAME, format_sums
from cuwheel_builder.publish.snapshot import Snapshot


@dataclass(frozen=True)
class Repinned:
    path: Path
    changed: bool
    differing: tuple[str, ...]
    """Wheels that it pins to other bytes than the dataset has. Only a person may change a pin."""
    lacking: tuple[str, ...]
    """Wheels that it has no source for but the dataset, which does not have them."""


def manifests_in(directory: Path) -> list[Path]:
    return sorted(path for path in directory.glob("*.y*ml") if path.suffix in (".yaml", ".yml"))


def repin(path: Path, dataset: Snapshot) -> Repinned:
    before = read_or_create(path)
    after = _repinned(before, dataset)
    if after != before:
        after = update_manifest(path, lambda manifest: _repinned(manifest, dataset))
    depend_on_it = [entry for entry in after.wheels if not entry.url and not entry.index]
    differing = (
        entry.file for entry in depend_on_it if dataset.sums.get(entry.file) not in (None, entry.sha256)
    )
    lacking = (entry.file for entry in depend_on_it if entry.file not in dataset.sums)
    is_only_source = after.sources == (dataset.source,)
    return Repinned(path, after != before, tuple(differing), tuple(lacking) if is_only_source else ())


def renew_pins(path: Path, built: Iterable[ManifestEntry]) -> list[ManifestEntry]:
    """Pin the built wheels that the manifest pins already or lists as unbuilt. Return what changed."""
    manifest = read_or_create(path)

    def is_wanted(entry: ManifestEntry) -> bool:
        build = entry.wheel.build
        return entry.file in manifest.sums or bool(
            build and any(line.is_met_by(build) for line in manifest.unbuilt)
        )

    changed = [entry for entry in built if is_wanted(entry) and entry not in manifest.wheels]
    if changed:
        update_manifest(path, lambda current: current.with_entries(changed))
    return changed


def sums_path(manifests: Path) -> Path:
    return manifests.resolve().parent / SUMS_NAME


def sums_of(manifests: Path) -> str:
    """The checksum file of every wheel that a manifest in the directory pins."""
    first_pins: dict[str, tuple[str, Path]] = {}
    for path in manifests_in(manifests):
        for file, sha256 in read_or_create(path).sums.items():
            known, first = first_pins.setdefault(file, (sha256, path))
            if known != sha256:
                raise InputError(
                    f"{first} and {path} pin {file} to different hashes.",
                    "Pin the same file in both with `cuwheel pin`.",
                )
    return format_sums({file: sha256 for file, (sha256, _) in first_pins.items()})


def write_sums(manifests: Path) -> bool:
    """Whether the file beside the directory had to change."""
    path, text = sums_path(manifests), sums_of(manifests)
    stale = not path.exists() or path.read_bytes() != text.encode()
    if stale:
        write_text(path, text)
    return stale


def _repinned(manifest: Manifest, dataset: Snapshot) -> Manifest:
    pinned = manifest.sums
    newest = (_newest(target, dataset.wheels) for target in manifest.unbuilt)
    manifest = manifest.with_entries(
        entry for entry in newest if entry and pinned.get(entry.file) in (None, entry.sha256)
    )
    if not manifest.sums.items() & dataset.sums.items():
        return manifest
    sources = [dataset.source if _names(source, dataset) else source for source in manifest.sources]
    return replace(manifest, sources=tuple(dict.fromkeys([*sources, dataset.source])))


def _newest(target: Unbuilt, entries: Iterable[ManifestEntry]) -> ManifestEntry | None:
    meeting = (entry for entry in entries if entry.wheel.build and target.is_met_by(entry.wheel.build))
    return max(meeting, key=lambda entry: (entry.wheel.version, entry.wheel.build_tag), default=None)


def _names(source: str, dataset: Snapshot) -> bool:
    """Whether `source` is the dataset's top directory, at any revision."""
    name, _, revision = source.rstrip("/").partition("@")
    return name.lower() == dataset.name.lower() and "/" not in revision
