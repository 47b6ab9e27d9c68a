"""The sync record: what `sync` has put in an environment, now and before, and whether it made it."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from cuwheel.core.cache import cache_dir
from cuwheel.core.errors import InputError
from cuwheel.core.files import replacing, write_text
from cuwheel.documents import tree, validators
from cuwheel.documents.schema import Key, ListOf, Struct
from cuwheel.documents.text import read_text
from cuwheel.environment.distributions import Distribution
from cuwheel.manifest.model import Lock
from cuwheel.manifest.schema import ENTRY, LOCK

SYNC_RECORD = "cuwheel-sync.json"

_STATES_KEPT = 3


@dataclass(frozen=True, kw_only=True)
class SyncRecord:
    format: int = 1
    created: bool = False
    history: tuple[Lock, ...] = ()
    venv_files: tuple[str, ...] = ()

    @cached_property
    def hashes(self) -> set[str]:
        return {entry.sha256 for lock in self.history for entry in lock.wheels}

    def has_installed(self, package: Distribution) -> bool:
        return package.install_record is not None and package.install_record.sha256 in self.hashes

    def synced(self, packages: Iterable[Distribution]) -> set[str]:
        """The names of those packages that sync installed."""
        return {package.name for package in packages if self.has_installed(package)}

    def with_lock(self, lock: Lock) -> "SyncRecord":
        def identity(of: Lock) -> object:
            return of.inputs, of.python, of.torch, {entry.sha256 for entry in of.wheels}

        others = (earlier for earlier in self.history if identity(earlier) != identity(lock))
        return replace(self, history=(lock, *others)[:_STATES_KEPT])


_WHEELS = replace(LOCK.keys["wheels"], schema=ListOf(replace(ENTRY, extensible=True)))
_RECORD = Struct(
    SyncRecord,
    {
        "format": Key(validators.format_number(1), "The format's number, 1.", required=True),
        "created": Key(validators.FLAG, "Whether sync made the environment."),
        "history": Key(
            ListOf(Struct(Lock, {**LOCK.keys, "wheels": _WHEELS}, extensible=True)), "The newest is first."
        ),
        "venv_files": Key(ListOf(validators.SHA256), "The hashes of the files that `venv` wrote."),
    },
    extensible=True,
)


def read_sync_record(directory: Path) -> SyncRecord:
    if not (path := directory / SYNC_RECORD).is_file():
        return SyncRecord()
    try:
        return _RECORD.load(tree.parse(read_text(path), str(path)), str(path))
    except InputError as error:
        fix = (
            "Delete that file and sync again. sync then takes the environment for yours, and prunes nothing."
        )
        raise InputError(error.message, fix) from None


def write_sync_record(directory: Path, record: SyncRecord) -> None:
    write_text(directory / SYNC_RECORD, json.dumps(_RECORD.dump(record)) + "\n")


def register(directory: Path) -> None:
    """Tell `cache prune` of an environment. A cache that cannot be written cannot be pruned either."""
    name = os.fsencode(directory)
    with suppress(OSError):
        if not (path := _registry() / hashlib.sha256(name).hexdigest()).is_file():
            with replacing(path) as draft:
                draft.write_bytes(name)


def registered() -> Iterator[tuple[Path, Path]]:
    """Yield each file of the registry, with the environment's directory that it names."""
    for path in filter(Path.is_file, sorted(_registry().glob("*"))):
        if hashlib.sha256(name := path.read_bytes()).hexdigest() == path.name:
            yield path, Path(os.fsdecode(name))


def _registry() -> Path:
    return cache_dir() / "environments"
