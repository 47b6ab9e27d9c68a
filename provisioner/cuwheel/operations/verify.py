"""Check files on this machine against checksum files and manifests."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cuwheel.core.errors import InputError
from cuwheel.core.formatting import shell_command
from cuwheel.fetch.errors import NotFoundError, SourceError
from cuwheel.fetch.fetcher import check_in_place
from cuwheel.fetch.store import Store
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.model import MANIFEST_NAME, Manifest
from cuwheel.manifest.sums import SUMS_NAME, read_sums
from cuwheel.sources.manifest import ManifestSource


class ExpectedFile(NamedTuple):
    path: Path
    sha256: str
    required: bool = True
    """False for a manifest's wheel, which need not be on this machine."""


class FileCheck(NamedTuple):
    file: ExpectedFile
    fault: str | None
    absent: bool = False


def find_expected(given: str, directory: Path | None = None) -> list[ExpectedFile]:
    """What a directory, checksum file or manifest pins. `directory` holds the files if they lie elsewhere."""
    path = Path(given)
    if path.is_dir():
        return _of_directory(path, directory or path)
    if path.is_file() and path.suffix.lower() not in (".yaml", ".yml", ".json", ".whl"):
        return [
            ExpectedFile((directory or path.parent) / file, sha256)
            for file, sha256 in read_sums(path).items()
        ]
    return list(_of_manifest(load_manifest(given), directory))


def check(file: ExpectedFile) -> FileCheck:
    try:
        check_in_place(file.path, file.sha256)
    except SourceError as fault:
        return FileCheck(file, fault.cause, isinstance(fault, NotFoundError))
    return FileCheck(file, None)


def unpinned_wheels(directory: Path, pinned: list[ExpectedFile]) -> list[Path]:
    return sorted(set(directory.rglob("*.whl")) - {file.path for file in pinned})


def _of_directory(path: Path, directory: Path) -> list[ExpectedFile]:
    """List what a directory's checksum file and manifest pin.

    Both lists count, so a file on which they disagree fails one of them.
    """
    lists = [read_sums(path / SUMS_NAME)] if (path / SUMS_NAME).is_file() else []
    lists += [load_manifest(path).sums] if (path / MANIFEST_NAME).is_file() else []
    if not lists:
        raise InputError(
            f"{path} has neither {SUMS_NAME} nor {MANIFEST_NAME}.",
            f"Name the checksum file or the manifest: cuwheel verify FILE --source {shell_command(path)}",
        )
    return list(
        dict.fromkeys(
            ExpectedFile(directory / file, sha256) for sums in lists for file, sha256 in sums.items()
        )
    )


def _of_manifest(manifest: Manifest, directory: Path | None) -> Iterator[ExpectedFile]:
    source = ManifestSource(manifest, [directory] if directory else [])
    for entry in manifest.wheels:
        places = source.download_of(entry).all_locations()
        copies = [place for place in places if isinstance(place, Path) and place.is_file()]
        for path in [*copies, *Store.pinned().files(entry.sha256)] or [Path(entry.file)]:
            yield ExpectedFile(path, entry.sha256, required=False)
