"""Check files on this machine against checksum files and manifests."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cuwheel.errors import InputError
from cuwheel.fetch.faults import AbsentError, SourceError
from cuwheel.fetch.fetcher import check_in_place
from cuwheel.fetch.store import Store
from cuwheel.gather.whereabouts import Whereabouts
from cuwheel.pins.manifest import MANIFEST_NAME, Manifest, load_manifest
from cuwheel.pins.sums import SUMS_NAME, read_sums
from cuwheel.quoting import shell_command


class Pinned(NamedTuple):
    path: Path
    sha256: str
    required: bool = True
    """False for a manifest's wheel, which need not be on this machine."""


class Result(NamedTuple):
    file: Pinned
    fault: str | None
    absent: bool = False


def find_pinned(given: str, folder: Path | None = None) -> list[Pinned]:
    """What a folder, checksum file or manifest pins. `folder` holds the files if they are not beside it."""
    path = Path(given)
    if path.is_dir():
        return _of_folder(path, folder or path)
    if path.is_file() and path.suffix.lower() not in (".yaml", ".yml", ".json", ".whl"):
        return [Pinned((folder or path.parent) / file, sha256) for file, sha256 in read_sums(path).items()]
    return list(_of_manifest(load_manifest(given), folder))


def check(file: Pinned) -> Result:
    try:
        check_in_place(file.path, file.sha256)
    except SourceError as fault:
        return Result(file, fault.cause, isinstance(fault, AbsentError))
    return Result(file, None)


def unpinned_wheels(folder: Path, pinned: list[Pinned]) -> list[Path]:
    return sorted(set(folder.rglob("*.whl")) - {file.path for file in pinned})


def _of_folder(path: Path, folder: Path) -> list[Pinned]:
    """Both lists count, so a file on which they disagree fails one of them."""
    lists = [read_sums(path / SUMS_NAME)] if (path / SUMS_NAME).is_file() else []
    lists += [load_manifest(path).sums] if (path / MANIFEST_NAME).is_file() else []
    if not lists:
        raise InputError(
            f"{path} has neither {SUMS_NAME} nor {MANIFEST_NAME}.",
            f"Name the checksum file or the manifest: cuwheel verify FILE --source {shell_command(path)}",
        )
    return list(
        dict.fromkeys(Pinned(folder / file, sha256) for sums in lists for file, sha256 in sums.items())
    )


def _of_manifest(manifest: Manifest, folder: Path | None) -> Iterator[Pinned]:
    whereabouts = Whereabouts(manifest, [folder] if folder else [])
    for entry in manifest.wheels:
        places = whereabouts.wanted(entry).locations
        copies = [place for place in places if isinstance(place, Path) and place.is_file()]
        for path in [*copies, *Store.pinned().files(entry.sha256)] or [Path(entry.file)]:
            yield Pinned(path, entry.sha256, required=False)
