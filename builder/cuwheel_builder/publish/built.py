"""Find the wheels that builds left in a directory, and hold each against its pin again."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.core.files import sha256_of
from cuwheel.core.formatting import shell_command
from cuwheel.manifest.edit import read_or_create
from cuwheel.manifest.model import MANIFEST_NAME, ManifestEntry
from cuwheel.manifest.sums import SUMS_NAME, read_sums
from cuwheel.wheel.read import read_metadata, read_wheel

_PLAIN_PATH = re.compile(r"(\w[\w.+-]*/)*\w[\w.+!-]*", re.ASCII)
_REBUILD = "Build it again, or delete it and its pin."


@dataclass(frozen=True)
class BuiltWheel:
    path: Path
    entry: ManifestEntry
    metadata: bytes
    """Its METADATA file, which installers fetch from beside the wheel (PEP 658)."""


@dataclass(frozen=True)
class Refusal:
    file: str
    cause: str
    fix: str


@dataclass(frozen=True)
class Built:
    directories: tuple[Path, ...]
    wheels: tuple[BuiltWheel, ...]
    refused: tuple[Refusal, ...]


def read_built(top: Path) -> Built:
    """Read and verify the wheels below `top`.

    `top` is a build's output directory, or holds several, as CI's artifacts arrive.
    """
    directories = _build_directories(top)
    wheels: dict[str, BuiltWheel] = {}
    refused: dict[str, Refusal] = {}
    for found in (each for directory in directories for each in _examine_directory(directory, directories)):
        if isinstance(found, Refusal):
            refused[found.file] = found
        elif wheels.setdefault(file := found.entry.file, found).entry.sha256 != found.entry.sha256:
            cause = f"{wheels[file].path} and {found.path} differ"
            refused[file] = Refusal(file, cause, "Keep one of the two.")
    if not wheels and not refused:
        raise InputError(
            f"{top} holds no wheel.", f"Build some first: cuwheel build RECIPE --out {shell_command(top)}"
        )
    valid = tuple(wheel for file, wheel in sorted(wheels.items()) if file not in refused)
    return Built(directories, valid, tuple(refused.values()))


def refusal_error(refused: tuple[Refusal, ...], outcome: str) -> IntegrityError:
    lines = "".join(f"\n  {each.file}: {each.cause}" for each in refused)
    return IntegrityError(f"{outcome}:{lines}", "\n".join(dict.fromkeys(each.fix for each in refused)))


def _build_directories(top: Path) -> tuple[Path, ...]:
    if not top.is_dir():
        raise InputError(
            f"{top} is not a directory.", "Give the directory that `cuwheel build` wrote, such as dist."
        )
    if _has_pins(top):
        return (top,)
    # The top directory stays in, so that a wheel outside the others is refused and not passed over.
    return (top, *sorted(directory for directory in top.iterdir() if _has_pins(directory)))


def _has_pins(directory: Path) -> bool:
    return (directory / SUMS_NAME).is_file() or (directory / MANIFEST_NAME).is_file()


def _examine_directory(directory: Path, directories: tuple[Path, ...]) -> Iterator[BuiltWheel | Refusal]:
    pins = {
        SUMS_NAME: read_sums(directory / SUMS_NAME) if (directory / SUMS_NAME).exists() else {},
        MANIFEST_NAME: read_or_create(directory / MANIFEST_NAME).sums,
    }
    paths = (path.relative_to(directory) for path in directory.rglob("*.whl") if path.is_file())
    own = (path.as_posix() for path in paths if directory / path.parts[0] not in directories)
    # Hidden files are a killed build's drafts, a download's cache or macOS's attributes.
    present = {file for file in own if "/." not in f"/{file}"}
    for file in sorted(present | {file for file in pins[SUMS_NAME] if file.endswith(".whl")}):
        try:
            yield _examine(directory, file, {name: sums[file] for name, sums in pins.items() if file in sums})
        except (IntegrityError, InputError) as error:
            yield Refusal(file, error.message.rstrip("."), error.fix)


def _examine(directory: Path, file: str, pins: Mapping[str, str]) -> BuiltWheel:
    path = directory / file
    if not pins:
        fix = "If you trust it, pin it: " + shell_command(
            "cuwheel", "pin", directory, "--manifest", directory / MANIFEST_NAME
        )
        raise IntegrityError(f"neither {SUMS_NAME} nor {MANIFEST_NAME} pins it", fix)
    if not _PLAIN_PATH.fullmatch(file):
        fix = "Name directories with letters, digits and . + _ - only, and pin the wheel again."
        raise IntegrityError("its path would not survive a URL or a checksum file", fix)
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
    if facts.build and facts.build.commercial is None:
        fix = "Give the licence under `license` in the recipe, which `cuwheel new` writes, and build again."
        raise InputError("its licence is not known", fix)
    return BuiltWheel(path, replace(ManifestEntry.of(facts), file=file), read_metadata(path))
