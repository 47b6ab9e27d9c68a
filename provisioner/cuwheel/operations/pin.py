"""Add inspected wheels to a manifest, and never change a hash unasked."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cuwheel.core.cache import lease
from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.core.progress import Listener
from cuwheel.fetch.fetcher import Fetcher
from cuwheel.fetch.locations import has_password
from cuwheel.manifest.edit import read_or_create, update_manifest
from cuwheel.manifest.model import Manifest, ManifestEntry
from cuwheel.operations.pin_finder import FoundWheels, NameSearch, WheelFinder
from cuwheel.wheel.label import Label


class Pinning(NamedTuple):
    entry: ManifestEntry
    before: ManifestEntry | None


def pin(
    path: Path, given: Sequence[str], lookup: NameSearch, *, repin: bool, label: Label, listener: Listener
) -> list[Pinning]:
    """Write all the entries, or none. `label` is what the user says that the wheels were built for."""
    if any(map(has_password, given)):
        fix = "Put it in your .netrc file, and give the URL without it."
        raise InputError("A URL holds a password, which would be written into the manifest.", fix)
    with lease("downloads"), Fetcher(listener) as fetcher:
        finder = WheelFinder(read_or_create(path), fetcher, listener, lookup)
        found = [finder.find(argument) for argument in given]
    pinnings: list[Pinning] = []

    def change(manifest: Manifest) -> Manifest:
        pinnings.extend(_pinnings(manifest, found, label))
        if not repin:
            _refuse_other_hashes(pinnings, path)
        sources = dict.fromkeys([*manifest.sources, *(wheels.source for wheels in found if wheels.source)])
        new = {entry.file: entry for entry, _ in pinnings}
        changed = manifest.with_entries(new.values())
        return replace(
            changed,
            wheels=tuple(new.get(entry.file, entry) for entry in changed.wheels),
            sources=tuple(sources),
        )

    update_manifest(path, change)
    return pinnings


def _pinnings(manifest: Manifest, found: Sequence[FoundWheels], label: Label) -> list[Pinning]:
    before = {entry.file: entry for entry in manifest.wheels}
    after: dict[str, ManifestEntry] = {}
    for entry in (entry for wheels in found for entry in wheels.entries):
        if after.get(entry.file, entry).sha256 != entry.sha256:
            raise IntegrityError(
                f"Two different files are both named {entry.file}.",
                "Put each variant in a directory of its own, and pin the directory above them.",
            )
        _refuse_contradiction(entry, label)
        after[entry.file] = _labelled(_keeping(entry, after.get(entry.file) or before.get(entry.file)), label)
    return [Pinning(entry, before.get(file)) for file, entry in after.items()]


def _keeping(new: ManifestEntry, old: ManifestEntry | None) -> ManifestEntry:
    """Return the new entry with the label and locations that the old one had for the same bytes."""
    if old is None or old.sha256 != new.sha256:
        return new
    new = new.keeping_label_of(old)
    return replace(new, url=old.url or new.url, index=old.index or new.index, recipe=new.recipe or old.recipe)


def _labelled(entry: ManifestEntry, label: Label) -> ManifestEntry:
    if not entry.facts or entry.wheel.is_pure:
        return entry
    return replace(entry, facts=replace(entry.facts, label=label.filled_from(entry.facts.label)))


def _refuse_contradiction(entry: ManifestEntry, label: Label) -> None:
    wheel = entry.wheel
    cudas = {library.cuda for library in wheel.libraries if library.cuda and not library.bundled}
    own = Label(min(cudas) if len(cudas) == 1 else wheel.cuda, wheel.torch)
    if label.contradicts(own):
        said = " and ".join(
            filter(None, [own.torch and f"torch {own.torch}", own.cuda and f"CUDA {own.cuda}"])
        )
        raise InputError(f"{entry.file} itself shows that it is for {said}.", "Correct --torch or --cuda.")


def _refuse_other_hashes(pinnings: Sequence[Pinning], path: Path) -> None:
    changes = [
        f"{entry.file} is pinned in {path} as {before.sha256}, and this file is {entry.sha256}."
        for entry, before in pinnings
        if before and before.sha256 != entry.sha256
    ]
    if changes:
        raise IntegrityError("\n".join(changes), "If you trust the new file, add --replace.")
