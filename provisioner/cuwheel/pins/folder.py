"""Keep a folder's `manifest.yaml` and `SHA256SUMS.txt` in step with its wheels."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from cuwheel.files import write_text
from cuwheel.locking import lock_directory
from cuwheel.pins.edit import read_or_begin, save_manifest
from cuwheel.pins.manifest import MANIFEST_NAME, Entry, Manifest
from cuwheel.pins.sums import SUMS_NAME, format_sums, read_sums


def record_wheels(
    folder: Path,
    wheels: Iterable[Path | Entry],
    drop: Iterable[Path] = (),
    *,
    others: Mapping[str, str] | None = None,
) -> Manifest:
    """Pin `wheels`, which lie below `folder`, and forget those in `drop` and those whose file has gone.

    `others` are more lines for the sums alone.
    Each of the two files is replaced in one step. After a kill between them, the next call mends the sums.
    """
    entries = [wheel if isinstance(wheel, Entry) else _measured(folder, wheel) for wheel in wheels]
    dropped = {_relative(folder, path) for path in drop}
    folder.mkdir(parents=True, exist_ok=True)
    with lock_directory(folder):
        manifest = read_or_begin(folder / MANIFEST_NAME)
        if not (folder / MANIFEST_NAME).exists():
            manifest = replace(manifest, name=folder.resolve().name, sources=(".",))
        sums = read_sums(folder / SUMS_NAME) if (folder / SUMS_NAME).exists() else {}
        gone = dropped | {file for file in sums | manifest.sums if not (folder / file).is_file()}
        manifest = manifest.without(gone).with_entries(entries)
        save_manifest(folder / MANIFEST_NAME, manifest)
        kept = {file: sha256 for file, sha256 in sums.items() if file not in gone}
        write_text(folder / SUMS_NAME, format_sums({**kept, **(others or {}), **manifest.sums}))
    return manifest


def _measured(folder: Path, wheel: Path) -> Entry:
    from cuwheel.wheel.read import read_wheel

    return replace(Entry.of(read_wheel(wheel)), file=_relative(folder, wheel))


def _relative(folder: Path, path: Path) -> str:
    return (path.parent.resolve() / path.name).relative_to(folder.resolve()).as_posix()
