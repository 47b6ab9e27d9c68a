"""A manifest: the pinned wheels of one pipeline, where to get them, and what is not built yet."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from packaging.version import Version

from cuwheel.documents import spellings, tree
from cuwheel.documents.shapes import Key, ListOf, Record, Scalar
from cuwheel.errors import InputError
from cuwheel.fetch.documents import read_remembered
from cuwheel.fetch.sources import Location, check_source, child, is_address, name_of, resolve, shown
from cuwheel.folders import locate, mistaken
from cuwheel.progress import Listener, unheard
from cuwheel.quoting import shell_command
from cuwheel.wheel.facts import Build, Contents, WheelFacts, facts_from_name
from cuwheel.wheel.written import FACTS

MANIFEST_NAME = "manifest.yaml"


@dataclass(frozen=True, kw_only=True)
class Entry:
    file: str
    """Relative to each source, with `/`."""
    sha256: str
    size: int | None = None
    url: str | None = None
    index: bool = False
    recipe: str | None = None
    facts: Contents | None = None

    @classmethod
    def of(cls, wheel: WheelFacts, folder: str = "") -> "Entry":
        """The entry of a measured wheel that lies in `folder` of its source."""
        assert wheel.sha256 is not None
        contents = Contents(**{each.name: getattr(wheel, each.name) for each in fields(Contents)})
        libraries = tuple(replace(library, torch_symbols=frozenset()) for library in wheel.libraries)
        return cls(
            file=spellings.RELATIVE_PATH.parse(f"{folder or '.'}/{wheel.file}"),
            sha256=wheel.sha256,
            size=wheel.size,
            recipe=wheel.build.recipe if wheel.build else None,
            facts=replace(contents, libraries=libraries),
        )

    def keeping_label_of(self, old: "Entry | None") -> "Entry":
        """A person may have written the label of these very bytes, and no measurement can give it back."""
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

    def is_met_by(self, build: Build) -> bool:
        def target(of: "Unbuilt | Build") -> tuple[object, ...]:
            torch = Version(of.torch).release if of.torch else ()
            return of.recipe, of.platform, of.python, of.cuda, torch and (*torch, 0)[:3]

        return target(self) == target(build)

    def __str__(self) -> str:
        torch = f", torch {self.torch}" if self.torch else ""
        return f"{self.platform}, Python {self.python}{torch}, CUDA {self.cuda}"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = 1
    name: str = ""
    description: str = ""
    sources: tuple[str, ...] = ()
    wheels: tuple[Entry, ...] = ()
    unbuilt: tuple[Unbuilt, ...] = ()
    location: Location = field(default=Path(MANIFEST_NAME), compare=False)
    """Where it was read from. Relative sources start beside it."""
    given: str = field(default=MANIFEST_NAME, compare=False)
    """What the user called it."""

    @property
    def argument(self) -> str:
        """For a command that a message suggests."""
        return shell_command(self.given)

    def with_entries(self, entries: Iterable[Entry]) -> "Manifest":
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

    @property
    def sums(self) -> dict[str, str]:
        return {entry.file: entry.sha256 for entry in self.wheels}


def _wheel_path(text: str) -> str:
    path = spellings.RELATIVE_PATH.parse(unquote(text))
    try:
        facts_from_name(path)
    except InputError as failure:
        raise ValueError(f"{failure.message} {failure.fix}") from None
    return path


_SOURCE = Scalar(check_source, examples=("hf://datasets/OWNER/NAME@COMMIT", "../dist"))

ENTRY = Record(
    Entry,
    {
        "file": Key(Scalar(_wheel_path), "The wheel's path inside each source.", required=True),
        "sha256": Key(spellings.SHA256, "The wheel's SHA-256.", required=True),
        "size": Key(spellings.COUNT, "Its size in bytes. A download is cut off there."),
        "url": Key(_SOURCE, "Its own address, tried before the manifest's sources."),
        "index": Key(spellings.FLAG, "Whether it is on the package index, which is tried last."),
        "recipe": Key(spellings.NAME, "The recipe that builds it."),
        "facts": Key(FACTS, "What its binaries hold, as `cuwheel pin` or `cuwheel build` measured it."),
    },
)

UNBUILT = Record(
    Unbuilt,
    {
        "recipe": Key(spellings.NAME, "The recipe's name.", required=True),
        "platform": Key(spellings.PLATFORM, "The target's platform.", required=True),
        "python": Key(spellings.PYTHON, "The target's Python.", required=True),
        "torch": Key(spellings.VERSION, "The target's torch."),
        "cuda": Key(spellings.CUDA, "The target's CUDA.", required=True),
    },
)

MANIFEST = Record(
    Manifest,
    {
        "format": Key(spellings.format_number(1), "The format's number, 1."),
        "name": Key(spellings.TEXT, "The pipeline's name."),
        "description": Key(spellings.TEXT, "What the pipeline is for."),
        "sources": Key(ListOf(_SOURCE), "Folders, HTTP addresses and hf:// names, tried in order."),
        "wheels": Key(ListOf(ENTRY, unique=lambda entry: entry.file), "The pinned wheels."),
        "unbuilt": Key(ListOf(UNBUILT), "Targets that the pipeline needs and nobody has built yet."),
    },
)


def parse_manifest(text: str, location: Location) -> Manifest:
    origin = shown(location)
    document = tree.parse(text, origin)
    if document.has("targets"):
        raise mistaken("recipes", origin)
    return replace(MANIFEST.load(document, origin), location=location, given=origin)


def load_manifest(given: str | Path, listener: Listener = unheard, *, offline: bool = False) -> Manifest:
    """From a file, a folder or source that holds `manifest.yaml`, an address, or a shipped name."""
    location = find_manifest(str(given))
    text = read_remembered(location, listener, offline=offline)
    if text is None:
        raise InputError(
            f"There is no manifest at {shown(location)}.",
            f"Check the address, or make one: cuwheel pin SOURCE --manifest {MANIFEST_NAME}",
        )
    manifest = parse_manifest(text, location)
    is_shipped = isinstance(location, Path) and not (is_address(str(given)) or Path(given).exists())
    return replace(manifest, given=str(given)) if is_shipped else manifest


def find_manifest(given: str) -> Location:
    if given.lower().endswith(".whl"):
        raise InputError(
            f"{given} is a wheel, not a manifest.",
            f"Pin it first: cuwheel pin {shell_command(given)} --manifest {MANIFEST_NAME}",
        )
    if is_address(given):
        place = resolve(given)
        is_file = name_of(place).lower().endswith((".yaml", ".yml", ".json"))
        return place if is_file else child(place, MANIFEST_NAME)
    if Path(given, MANIFEST_NAME).is_file():
        return Path(given, MANIFEST_NAME)
    try:
        return locate("manifests", given)
    except InputError:
        if Path(given).is_dir():
            return Path(given, MANIFEST_NAME)
        raise
