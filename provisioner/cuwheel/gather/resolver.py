"""Have pip choose and download ordinary dependencies, around the packages that it must leave alone."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from cuwheel.errors import MisfitError, TransferError
from cuwheel.fetch.index import DRY_RUN, NO_ENVIRONMENT, pip, question_directory, read_report
from cuwheel.fetch.store import Store
from cuwheel.files import sha256_of
from cuwheel.install.record import spelled
from cuwheel.pins.sums import SUMS_NAME, read_sums
from cuwheel.progress import Listener, Progress

DEPENDENCIES = "dependencies"
"""The folder in which `download` puts them."""

_WITHOUT = "To install the pinned wheels alone, add --no-deps."


class Question(NamedTuple):
    missing: Sequence[str]
    """The names that made it necessary."""
    requirements: Sequence[str]
    constraints: Sequence[str]
    fixed: Mapping[str, Version]
    """pip sees an empty stand-in for each, so that it never asks the index for that name."""


class Found(NamedTuple):
    path: Path
    sha256: str


class _Chosen(NamedTuple):
    name: str
    version: str
    sha256: str | None


@dataclass(frozen=True)
class Resolver:
    listener: Listener
    python: Path | None = None
    """The interpreter whose packages count as installed. With none, `flags` describe the machine."""
    flags: Sequence[str] = ()
    folders: Sequence[Path] = ()
    """Sources that `download` may have made."""
    offline: bool = False

    def resolve(self, question: Question) -> list[Found]:
        """Wheels on this machine are preferred, so that an install that worked once needs no network."""
        names = ", ".join(question.missing)
        at_hand = dependencies_at_hand(self.folders)
        with question_directory() as folder:
            _write_question(question, at_hand, folder)
            if self.offline or {_name_in(path) for path in at_hand.values()} >= set(question.missing):
                with suppress(TransferError, MisfitError):
                    chosen = self._ask(question, folder, alone=True)
                    found = [Found(at_hand[each.sha256], each.sha256) for each in chosen if each.sha256]
                    if all(sha256_of(path) == sha256 for path, sha256 in found):
                        return found
            if self.offline:
                message = (
                    f"The cache and the sources have no sound wheels for {names} and all that they need."
                )
                raise TransferError(message, f"Run it once without --offline. {_WITHOUT}")
            self.listener(Progress("note", f"Asking the package index for {names}."))
            return self._download(self._ask(question, folder, alone=False))

    def _ask(self, question: Question, folder: Path, *, alone: bool) -> list[_Chosen]:
        words = [*DRY_RUN, "-r", "needs.txt", "-c", "limits.txt"]
        words += ["--find-links=at-hand.html"] if alone else []
        words += [] if self.python else [*NO_ENVIRONMENT, *self.flags]
        try:
            pip(words, doing="resolve the dependencies", folder=folder, python=self.python, alone=alone)
        except TransferError as failure:
            if "ResolutionImpossible" in failure.message:
                cause = "torch, its CUDA libraries and pinned packages are held as they are."
                raise MisfitError(failure.message, f"{cause} {_WITHOUT}") from None
            raise TransferError(failure.message, f"{failure.fix} {_WITHOUT}") from None
        return list(_chosen(folder, question))

    def _download(self, chosen: Sequence[_Chosen]) -> list[Found]:
        store = Store.dependencies()
        cached = {each: store.find(each.sha256) if each.sha256 else None for each in chosen}
        found = [Found(path, path.parent.name) for path in cached.values() if path]
        if wanted := [f"{each.name}=={each.version}" for each, path in cached.items() if path is None]:
            words = ["download", "--no-deps", "--dest=new", *self.flags, *wanted]
            with store.scratch() as folder:
                pip(words, doing="download the dependencies", folder=folder, python=self.python)
                paths = map(store.adopt, sorted((folder / "new").iterdir()))
                found += [Found(path, path.parent.name) for path in paths]
        return found


def dependencies_at_hand(folders: Sequence[Path]) -> dict[str, Path]:
    """By the hash that each should have: those in the cache, and in folders that `download` made."""
    found = {path.parent.name: path for path in Store.dependencies().files()}
    for folder in folders:
        if (folder / DEPENDENCIES).is_dir() and (folder / SUMS_NAME).is_file():
            for file, sha256 in read_sums(folder / SUMS_NAME).items():
                if file.startswith(f"{DEPENDENCIES}/") and (folder / file).is_file():
                    found[sha256] = (folder / file).absolute()
    return found


def _write_question(question: Question, at_hand: Mapping[str, Path], folder: Path) -> None:
    stand_ins = [f"{name} @ {_stand_in(name, at, folder).as_uri()}" for name, at in question.fixed.items()]
    links = (f'<a href="{path.as_uri()}#sha256={sha256}">.</a>' for sha256, path in at_hand.items())
    for name, lines in {
        "needs.txt": question.requirements,
        "limits.txt": [*stand_ins, *question.constraints],
        "at-hand.html": ["<!DOCTYPE html>", *links],
    }.items():
        (folder / name).write_text("\n".join(lines), "utf-8")


def _stand_in(name: str, version: Version, folder: Path) -> Path:
    import zipfile

    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    return path


def _chosen(folder: Path, question: Question) -> Iterator[_Chosen]:
    for item in read_report(folder):
        name, origin = spelled(item["metadata"]["name"]), item["download_info"]
        if name in question.fixed:
            continue
        if item["is_direct"]:
            raise MisfitError(
                f"A dependency asks for {name} by its address, and cuwheel installs nothing named so.",
                f"Pin {name} in the manifest. {_WITHOUT}",
            )
        sha256 = origin["archive_info"].get("hashes", {}).get("sha256")
        yield _Chosen(name, item["metadata"]["version"], sha256)


def _name_in(wheel: Path) -> str:
    return spelled(wheel.name.partition("-")[0])
