"""Find the wheels that builds left in a folder, and hold each against its pin again."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.errors import InputError, IntegrityError
from cuwheel.files import sha256_of
from cuwheel.pins.edit import read_or_begin
from cuwheel.pins.manifest import MANIFEST_NAME, Entry
from cuwheel.pins.sums import SUMS_NAME, read_sums
from cuwheel.quoting import shell_command
from cuwheel.wheel.read import read_metadata, read_wheel

_PLAIN_PATH = re.compile(r"(\w[\w.+-]*/)*\w[\w.+!-]*", re.ASCII)
_REBUILD = "Build it again, or delete it and its pin."


@dataclass(frozen=True)
class BuiltWheel:
    path: Path
    entry: Entry
    metadata: bytes
    """Its METADATA file, which installers fetch from beside the wheel (PEP 658)."""


@dataclass(frozen=True)
class Refusal:
    file: str
    cause: str
    fix: str


@dataclass(frozen=True)
class Built:
    folders: tuple[Path, ...]
    wheels: tuple[BuiltWheel, ...]
    refused: tuple[Refusal, ...]


def read_built(top: Path) -> Built:
    """`top` is a build's output folder, or holds several, as CI's artifacts arrive."""
    folders = _build_folders(top)
    wheels: dict[str, BuiltWheel] = {}
    refused: dict[str, Refusal] = {}
    for found in (each for folder in folders for each in _examine_folder(folder, folders)):
        if isinstance(found, Refusal):
            refused[found.file] = found
        elif wheels.setdefault(file := found.entry.file, found).entry.sha256 != found.entry.sha256:
            cause = f"{wheels[file].path} and {found.path} differ"
            refused[file] = Refusal(file, cause, "Keep one of the two.")
    if not wheels and not refused:
        raise InputError(
            f"{top} holds no wheel.", f"Build some first: cuwheel build RECIPE --out {shell_command(top)}"
        )
    sound = tuple(wheel for file, wheel in sorted(wheels.items()) if file not in refused)
    return Built(folders, sound, tuple(refused.values()))


def refusal_error(refused: tuple[Refusal, ...], outcome: str) -> IntegrityError:
    lines = "".join(f"\n  {each.file}: {each.cause}" for each in refused)
    return IntegrityError(f"{outcome}:{lines}", "\n".join(dict.fromkeys(each.fix for each in refused)))


def _build_folders(top: Path) -> tuple[Path, ...]:
    if not top.is_dir():
        raise InputError(
            f"{top} is not a folder.", "Give the folder that `cuwheel build` wrote, such as dist."
        )
    if _has_pins(top):
        return (top,)
    # The top folder stays in, so that a wheel outside the others is refused and not passed over.
    return (top, *sorted(folder for folder in top.iterdir() if _has_pins(folder)))


def _has_pins(folder: Path) -> bool:
    return (folder / SUMS_NAME).is_file() or (folder / MANIFEST_NAME).is_file()


def _examine_folder(folder: Path, folders: tuple[Path, ...]) -> Iterator[BuiltWheel | Refusal]:
    pins = {
        SUMS_NAME: read_sums(folder / SUMS_NAME) if (folder / SUMS_NAME).exists() else {},
        MANIFEST_NAME: read_or_begin(folder / MANIFEST_NAME).sums,
    }
    paths = (path.relative_to(folder) for path in folder.rglob("*.whl") if path.is_file())
    own = (path.as_posix() for path in paths if folder / path.parts[0] not in folders)
    # Hidden files are a killed build's drafts, a download's cache or macOS's attributes.
    present = {file for file in own if "/." not in f"/{file}"}
    for file in sorted(present | {file for file in pins[SUMS_NAME] if file.endswith(".whl")}):
        try:
            yield _examine(folder, file, {name: sums[file] for name, sums in pins.items() if file in sums})
        except (IntegrityError, InputError) as error:
            yield Refusal(file, error.message.rstrip("."), error.fix)


def _examine(folder: Path, file: str, pins: Mapping[str, str]) -> BuiltWheel:
    path = folder / file
    if not pins:
        fix = "If you trust it, pin it: " + shell_command(
            "cuwheel", "pin", folder, "--manifest", folder / MANIFEST_NAME
        )
        raise IntegrityError(f"neither {SUMS_NAME} nor {MANIFEST_NAME} pins it", fix)
    if not _PLAIN_PATH.fullmatch(file):
        fix = "Name folders with letters, digits and . + _ - only, and pin the wheel again."
        raise IntegrityError("its path would not survive an address or a checksum file", fix)
    if not path.is_file():
        raise IntegrityError(f"{SUMS_NAME} lists it, and it is missing", _REBUILD)
    sha256 = sha256_of(path)
    for document, pinned in pins.items():
        if pinned != sha256:
            raise IntegrityError(f"its SHA-256 is {sha256}, and {document} says {pinned}", _REBUILD)
    facts = read_wheel(path, sha256=sha256)
    if facts.renamed_from or facts.file != path.name:
        raise IntegrityError(f"its contents are those of {facts.renamed_from or facts.file}", "Name it so.")
    if facts.invalid_modules:
        raise IntegrityError(f"its module {facts.invalid_modules[0]} is not a library", _REBUILD)
    return BuiltWheel(path, replace(Entry.of(facts), file=file), read_metadata(path))
