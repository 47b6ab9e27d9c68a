"""A manifest: the pinned wheels of one pipeline, where to get them, and what is not built yet."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.documents import validators
from cuwheel.fetch.locations import (
    Location,
)
from cuwheel.projects.reference import Reference
from cuwheel.projects.schema import REFERENCE
from cuwheel.wheel.facts import BuildRecord, Contents, WheelFacts, facts_from_name
from cuwheel.wheel.label import Label

MANIFEST_NAME = "manifest.yaml"


def specifier_of(key: str) -> SpecifierSet:
    """Of a manifest's `python` or `torch`."""
    return SpecifierSet("" if key == "*" else key)


@dataclass(frozen=True, kw_only=True)
class ManifestEntry:
    file: str
    """Relative to each source, with `/`."""
    sha256: str
    size: int | None = None
    url: str | None = None
    index: bool = False
    recipe: str | None = None
    facts: Contents | None = None

    @classmethod
    def of(cls, wheel: WheelFacts, directory: str = "") -> "ManifestEntry":
        """The entry of an inspected wheel that lies in `directory` of its source."""
        assert wheel.sha256 is not None
        contents = Contents(**{key.name: getattr(wheel, key.name) for key in fields(Contents)})
        libraries = tuple(
            replace(library, torch_symbols=frozenset(), other_symbols=frozenset())
            for library in wheel.libraries
        )
        return cls(
            file=validators.RELATIVE_PATH.parse(f"{directory or '.'}/{wheel.file}"),
            sha256=wheel.sha256,
            size=wheel.size,
            recipe=wheel.build.recipe if wheel.build else None,
            facts=replace(contents, libraries=libraries, sources=None),
        )

    def keeping_label_of(self, old: "ManifestEntry | None") -> "ManifestEntry":
        """Keep the label that `old` gives the same bytes. A person may have written it."""
        if not (old and old.facts and self.facts and old.sha256 == self.sha256):
            return self
        return replace(self, facts=replace(self.facts, label=old.facts.label.filled_from(self.facts.label)))

    @cached_property
    def wheel(self) -> WheelFacts:
        """All that is known of the wheel without downloading it."""
        return facts_from_name(self.file, self.facts, sha256=self.sha256, size=self.size)


@dataclass(frozen=True, kw_only=True)
class Unbuilt:
    recipe: str
    platform: str
    python: str
    torch: str | None = None
    cuda: str

    def is_met_by(self, build: BuildRecord) -> bool:
        def target(of: "Unbuilt | BuildRecord") -> tuple[object, ...]:
            torch = Version(of.torch).release if of.torch else ()
            return of.recipe, of.platform, of.python, of.cuda, torch and (*torch, 0)[:3]

        return target(self) == target(build)

    def __str__(self) -> str:
        torch = f", torch {self.torch}" if self.torch else ""
        return f"{self.platform}, Python {self.python}{torch}, CUDA {self.cuda}"


@dataclass(frozen=True, kw_only=True)
class Lock:
    """Every wheel of an environment, for one platform, Python and build of torch."""

    platform: str
    python: str
    torch: str | None = None
    cuda: str | None = None
    inputs: str
    """The digest of the manifest that it was resolved from."""
    wheels: tuple[ManifestEntry, ...] = ()
    """Those with facts are judged."""
    projects: tuple[Reference, ...] = ()
    """The sources that are built on each machine."""

    @property
    def published(self) -> list[ManifestEntry]:
        """The wheels that were not built here. A sync record lists the others too."""
        built = {project.name for project in self.projects}
        return [entry for entry in self.wheels if entry.wheel.name not in built]

    def __str__(self) -> str:
        return f"{self.platform}, Python {self.python}" + (f", torch {self.torch}" if self.torch else "")


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = 1
    name: str = ""
    description: str = ""
    python: str = ""
    torch: str = ""
    """Both are version specifiers. `*` allows any."""
    requirements: tuple[str, ...] = ()
    projects: tuple[Reference, ...] = ()
    sources: tuple[str, ...] = ()
    wheels: tuple[ManifestEntry, ...] = ()
    unbuilt: tuple[Unbuilt, ...] = ()
    locks: tuple[Lock, ...] = ()
    location: Location = field(default=Path(MANIFEST_NAME), compare=False)
    """Where it was read from. Relative sources start beside it."""
    given: str = field(default=MANIFEST_NAME, compare=False)
    """What the user called it."""

    def with_entries(self, entries: Iterable[ManifestEntry]) -> "Manifest":
        """Each takes the place of the entry of the same `file`, and of the `unbuilt` line that it meets."""
        known = {entry.file: entry for entry in self.wheels}
        added = {entry.file: entry.keeping_label_of(known.get(entry.file)) for entry in entries}
        builds = [entry.facts.build for entry in added.values() if entry.facts and entry.facts.build]
        return replace(
            self,
            wheels=tuple((known | added).values()),
            unbuilt=tuple(target for target in self.unbuilt if not any(map(target.is_met_by, builds))),
        )

    def without(self, files: Iterable[str]) -> "Manifest":
        dropped = set(files)
        return replace(self, wheels=tuple(entry for entry in self.wheels if entry.file not in dropped))

    def digest(self, *, with_locks: bool) -> str:
        """Of all that decides which wheels an environment gets. Locks hold it, so it must never change."""

        def pins(entries: Iterable[ManifestEntry]) -> list[list[str]]:
            labels = ((entry.sha256, entry.facts.label if entry.facts else Label()) for entry in entries)
            return sorted([sha256, label.torch or "", label.cuda or ""] for sha256, label in labels)

        inputs = [self.python, self.torch, sorted(self.requirements), pins(self.wheels)]
        unbuilt = sorted({unbuilt.recipe for unbuilt in self.unbuilt})
        locks = [sorted(entry.sha256 for entry in lock.wheels) for lock in self.locks if with_locks]
        projects = [
            *self.projects,
            *(project for lock in self.locks if with_locks for project in lock.projects),
        ]
        more = [list(map(REFERENCE.dump, projects))] if projects else []
        return hashlib.sha256(json.dumps([inputs, unbuilt, locks, *more]).encode()).hexdigest()

    @property
    def sums(self) -> dict[str, str]:
        return {entry.file: entry.sha256 for entry in self.wheels}
