"""What a dataset holds at one commit, and the files that we would add to it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cuwheel.fetch.locations import parse_location
from cuwheel.manifest.model import MANIFEST_NAME, Manifest, ManifestEntry
from cuwheel.manifest.schema import parse_manifest
from cuwheel.manifest.sums import SUMS_NAME, parse_sums

CARD_NAME = "README.md"
DOCUMENTS = (CARD_NAME, MANIFEST_NAME, SUMS_NAME)
"""The files that each publication rewrites. All others are written once."""


@dataclass(frozen=True)
class Upload:
    path: str
    content: Path | bytes
    sha256: str

    @classmethod
    def of(cls, path: str, data: bytes) -> "Upload":
        return cls(path, data, hashlib.sha256(data).hexdigest())


@dataclass(frozen=True)
class Stored:
    size: int
    blob_id: str
    sha256: str | None
    """The Hub gives it for LFS files only."""

    def is_same_as(self, upload: Upload) -> bool:
        if self.sha256:
            return self.sha256 == upload.sha256
        if isinstance(upload.content, Path) and upload.content.stat().st_size != self.size:
            return False
        data = upload.content if isinstance(upload.content, bytes) else upload.content.read_bytes()
        algorithm = "sha256" if len(self.blob_id) == 64 else "sha1"
        return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest() == self.blob_id


@dataclass(frozen=True)
class Snapshot:
    """A wheel that was deleted on the Hub counts as withdrawn, though the documents still list it."""

    repo: str
    commit: str = ""
    """Empty if the dataset does not exist yet."""
    files: Mapping[str, Stored] = field(default_factory=dict)
    documents: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"hf://datasets/{self.repo}"

    @property
    def source(self) -> str:
        """What a manifest lists to get these very files."""
        return f"{self.name}@{self.commit}"

    @cached_property
    def manifest(self) -> Manifest:
        if MANIFEST_NAME not in self.documents:
            # `.` serves a copy of the dataset and any revision of it; the name serves the file on its own.
            return Manifest(name=self.repo.partition("/")[2], sources=(".", self.name))
        listed = parse_manifest(self.documents[MANIFEST_NAME], parse_location(f"{self.name}/{MANIFEST_NAME}"))
        held_here = (entry.file for entry in listed.wheels if not entry.url and not entry.index)
        return listed.without(file for file in held_here if file not in self.files)

    @cached_property
    def sums(self) -> dict[str, str]:
        listed = parse_sums(self.documents.get(SUMS_NAME, ""), f"{self.name}/{SUMS_NAME}")
        return {
            file: sha256
            for file, sha256 in (listed | self.manifest.sums).items()
            if file in self.files and file not in DOCUMENTS
        }

    @property
    def wheels(self) -> list[ManifestEntry]:
        """The manifest's entries whose files are in the dataset itself."""
        return [entry for entry in self.manifest.wheels if entry.file in self.files]

    def has(self, upload: Upload) -> bool:
        return upload.path in self.files and self.files[upload.path].is_same_as(upload)

    def contradicts(self, upload: Upload) -> bool:
        """Whether other bytes are stored or pinned under its path."""
        pinned = self.sums.get(upload.path, upload.sha256)
        return upload.path in self.files and not (pinned == upload.sha256 and self.has(upload))
