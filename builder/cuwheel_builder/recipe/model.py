"""A recipe, once read. `format.py` says what each key means."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cuwheel_builder.recipe.archs import ArchList


@dataclass(frozen=True)
class License:
    expression: str
    commercial: bool
    files: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Extra:
    """A second repository, placed inside the source."""

    git: str
    commit: str
    into: str


@dataclass(frozen=True)
class SourceSpec:
    sdist: str | None = None
    sha256: str | None = None
    git: str | None = None
    commit: str | None = None
    submodules: bool = False
    path: str | None = None
    subdirectory: str | None = None
    extras: tuple[Extra, ...] = ()

    def __post_init__(self) -> None:
        if sum(kind is not None for kind in (self.sdist, self.git, self.path)) != 1:
            raise ValueError("give exactly one of sdist, git and path")
        if (self.sdist is None) != (self.sha256 is None):
            raise ValueError("sdist and sha256 go together")
        if (self.git is None) != (self.commit is None):
            raise ValueError("git and commit go together")
        if self.submodules and self.git is None:
            raise ValueError("submodules needs a git source")


@dataclass(frozen=True)
class TargetGroup:
    """A line of `targets`: the Pythons that share one compile."""

    platform: str
    python: tuple[str, ...]
    cuda: str
    torch: str | None = None

    def __post_init__(self) -> None:
        if not self.python:
            raise ValueError("python lists no version")


@dataclass(frozen=True)
class BuildSettings:
    memory_per_job: int = 2 << 30
    shards: int = 1
    number: int = 0
    env: Mapping[str, str] = field(default_factory=dict)
    requires: tuple[str, ...] = ()
    patches: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    bundle: tuple[str, ...] = ()
    own_arch: tuple[str, ...] = ()
    plain_version: bool = False


@dataclass(frozen=True)
class DependencyChanges:
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


@dataclass(frozen=True)
class Check:
    modules: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    preload: tuple[str, ...] = ()
    smoke: str = ""

    def __post_init__(self) -> None:
        if not self.modules and not self.libraries:
            raise ValueError("name the native code that must load, under modules or libraries")


@dataclass(frozen=True)
class Recipe:
    format: int
    name: str
    version: str
    license: License
    source: SourceSpec
    arch: ArchList
    targets: tuple[TargetGroup, ...]
    check: Check
    build: BuildSettings = BuildSettings()
    dependencies: DependencyChanges = DependencyChanges()
    caution: str = ""
    file: Path = Path()
    """Where it was read from. Its paths are relative to this file's directory."""

    def __post_init__(self) -> None:
        if "+" in self.version:
            raise ValueError("version must have no +local part: the builder adds it")
        if not self.targets:
            raise ValueError("targets lists nothing")
        if len({row.torch is None for row in self.targets}) > 1:
            raise ValueError("either every target names a torch or none does")

    @property
    def directory(self) -> Path:
        return self.file.parent
