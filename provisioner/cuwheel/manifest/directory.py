"""Keep a directory's `manifest.yaml` and `SHA256SUMS.txt` in step with its wheels."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from cuwheel.core.files import write_text
from cuwheel.core.locking import lock_directory
from cuwheel.manifest.edit import read_or_create, save_manifest
from cuwheel.manifest.model import MANIFEST_NAME, Manifest, ManifestEntry
from cuwheel.manifest.sums import SUMS_NAME, format_sums, read_sums


def record_wheels(
    directory: Path,
    wheels: Iterable[Path | ManifestEntry],
    drop: Iterable[Path] = (),
    *,
    others: Mapping[str, str] | None = None,
) -> Manifest:
    """Pin `wheels`, which lie below `directory`, and forget those in `drop` and those whose file has gone.

    An entry that has another source stays. `others` are more lines for the sums alone.
    Each of the two files is replaced in one step. After a kill between them, the next call corrects the sums.
    """
    entries = [
        wheel if isinstance(wheel, ManifestEntry) else _inspected(directory, wheel) for wheel in wheels
    ]
    dropped = {_relative(directory, path) for path in drop}
    directory.mkdir(parents=True, exist_ok=True)
    with lock_directory(directory):
        manifest = read_or_create(directory / MANIFEST_NAME)
        if not (directory / MANIFEST_NAME).exists():
            manifest = replace(manifest, name=directory.resolve().name, sources=(".",))
        sums = read_sums(directory / SUMS_NAME) if (directory / SUMS_NAME).exists() else {}
        gone = {
            file
            for file in sums | manifest.sums
            if file.endswith(".whl") and not (directory / file).is_file()
        }
        has_mirror = any(source.rstrip("/") != "." for source in manifest.sources)
        elsewhere = {entry.file for entry in manifest.wheels if has_mirror or entry.url or entry.index}
        gone = dropped | (gone - elsewhere)
        manifest = manifest.without(gone).with_entries(entries)
        save_manifest(directory / MANIFEST_NAME, manifest)
        kept = {file: sha256 for file, sha256 in sums.items() if file not in gone}
        here = {file: sha256 for file, sha256 in manifest.sums.items() if (directory / file).is_file()}
        write_text(directory / SUMS_NAME, format_sums({**kept, **(others or {}), **here}))
    return manifest


def _inspected(directory: Path, wheel: Path) -> ManifestEntry:
    from cuwheel.wheel.read import read_wheel

    return replace(ManifestEntry.of(read_wheel(wheel)), file=_relative(directory, wheel))


def _relative(directory: Path, path: Path) -> str:
    return (path.parent.resolve() / path.name).relative_to(directory.resolve()).as_posix()
