"""What a dataset lacks, and so what the next commit holds. Nothing here touches the network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cuwheel.manifest.edit import format_manifest
from cuwheel.manifest.model import MANIFEST_NAME
from cuwheel.manifest.sums import SUMS_NAME, format_sums
from cuwheel_builder.publish.built import BuiltWheel, Refusal
from cuwheel_builder.publish.card import updated_card
from cuwheel_builder.publish.snapshot import CARD_NAME, Snapshot, Upload

FILES_PER_COMMIT = 100
"""The Hub's advice."""

_LICENSE_FIX = "Name the text under license.files or license.packages in the recipe, and build it again."
_TAKEN_FIX = (
    "A published file never changes, because people have pinned it. Raise build.number in the recipe and "
    "build it again."
)


@dataclass(frozen=True)
class Changes:
    accepted: tuple[BuiltWheel, ...]
    refused: tuple[Refusal, ...]
    files: tuple[Upload, ...]
    documents: tuple[Upload, ...]

    @property
    def is_last(self) -> bool:
        return len(self.files) + len(self.documents) <= FILES_PER_COMMIT

    @property
    def next_commit(self) -> tuple[Upload, ...]:
        """The files to commit next.

        The documents go last and together, so they never list a file that is not there.
        """
        return self.files + self.documents if self.is_last else self.files[:FILES_PER_COMMIT]


def changes_to(dataset: Snapshot, wheels: Sequence[BuiltWheel]) -> Changes:
    judged = [(wheel, _refusal(dataset, wheel)) for wheel in wheels]
    accepted = tuple(wheel for wheel, refusal in judged if not refusal)
    return Changes(
        accepted=accepted,
        refused=tuple(refusal for _, refusal in judged if refusal),
        files=tuple(upload for wheel in accepted for upload in _uploads(wheel) if not dataset.has(upload)),
        documents=_documents(dataset, accepted) if accepted else (),
    )


def _uploads(wheel: BuiltWheel) -> tuple[Upload, Upload]:
    file = wheel.entry.file
    return Upload(file, wheel.path, wheel.entry.sha256), Upload.of(f"{file}.metadata", wheel.metadata)


def _refusal(dataset: Snapshot, wheel: BuiltWheel) -> Refusal | None:
    if not wheel.entry.wheel.has_license_text:
        return Refusal(wheel.entry.file, "it holds no licence text", _LICENSE_FIX)
    if dataset.contradicts(_uploads(wheel)[0]):
        return Refusal(wheel.entry.file, f"{dataset.repo} has other bytes under this path", _TAKEN_FIX)
    return None


def _documents(dataset: Snapshot, wheels: Sequence[BuiltWheel]) -> tuple[Upload, ...]:
    entries = [wheel.entry for wheel in wheels]
    manifest = dataset.manifest.with_entries(entries)
    manifest = replace(manifest, wheels=tuple(sorted(manifest.wheels, key=lambda entry: entry.file)))
    sums = dataset.sums | {entry.file: entry.sha256 for entry in entries}
    held = [entry for entry in manifest.wheels if entry.file in sums]
    old = dataset.documents
    texts = {
        CARD_NAME: updated_card(old.get(CARD_NAME), dataset.repo, held),
        MANIFEST_NAME: format_manifest(manifest, old.get(MANIFEST_NAME)),
        SUMS_NAME: format_sums(sums),
    }
    return tuple(Upload.of(name, text.encode()) for name, text in texts.items() if text != old.get(name))
