"""A recipe, once read. `format.py` says what each key means."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cuwheel.projects.history import History
from cuwheel_builder.recipe.archs import ArchList


@dataclass(frozen=True)
class License:
    expression: str | None = None
    """None while it is not known, which allows a build but not `publish`."""
    commercial: bool | None = None
    files: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Extra:
    """A second repository, placed inside the source."""

    git: str
    commit: str
    into: str


@dataclass(frozen=True)
class Download:
    """A file that the build would fetch, placed inside the source."""

    url: str
    sha256: str
    into: str
    unpack: bool = False


@dataclass(frozen=True)
class SourceSpec:
    sdist: str | None = None
    archive: str | None = None
    sha256: str | None = None
    git: str | None = None
    commit: str | None = None
    submodules: bool = False
    path: str | None = None
    subdirectory: str | None = None
    extras: tuple[Extra, ...] = ()
    downloads: tuple[Download, ...] = ()

    def __post_init__(self) -> None:
        if sum(kind is not None for kind in (self.sdist, self.archive, self.git, self.path)) != 1:
            raise ValueError("give exactly one of sdist, archive, git and path")
        if ((self.sdist or self.archive) is None) != (self.sha256 is None):
            raise ValueError(f"{'archive' if self.archive else 'sdist'} and sha256 go together")
        if (self.git is None) != (self.commit is None):
            raise ValueError("git and commit go together")
        if self.submodules and self.git is None:
            raise ValueError("submodules needs a git source")


@dataclass(frozen=True)
class TargetGroup:
    """The Pythons that share one compile."""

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
    optional_libraries: tuple[str, ...] = ()
    recipes: tuple[str, ...] = ()
    config_settings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    cmake: Mapping[str, str] = field(default_factory=dict)
    runtime_kernels: bool = False
    reuse_ptx: bool = False
    network: bool = True
    restore_apis: bool = True
    debug_info: bool = False
    prune_headers: bool | None = None
    stable_torch: str | None = None
    abi3: str | None = None
    cpu_time: float | None = None
    """In seconds."""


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

    @property
    def names_native_code(self) -> bool:
        return bool(self.modules or self.libraries)


@dataclass(frozen=True)
class Recipe:
    format: int
    name: str
    version: str
    source: SourceSpec
    arch: ArchList
    targets: tuple[TargetGroup, ...]
    license: License = License()
    check: Check = Check()
    build: BuildSettings = BuildSettings()
    dependencies: DependencyChanges = DependencyChanges()
    caution: str = ""
    file: Path = Path()
    """Where it was read from. Its paths are relative to this file's directory."""
    is_draft: bool = False
    """cuwheel wrote the file into its cache, so nobody can be told to edit or lock it."""
    is_for_install: bool = False
    """The wheel is installed and not published, so it may lack licence texts and require a package by URL."""
    history: History | None = None
    """What git tells the build. Only an install has one, as a recipe's wheel depends on its files alone."""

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

    @property
    def needs_torch(self) -> bool:
        return self.targets[0].torch is not None
