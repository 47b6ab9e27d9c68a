"""What the builder tells the launcher, and what it reports back. Both are files in the build directory."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from .diagnostics import Symptom

UnitStatus = Literal["compiled", "cached", "skipped", "failed", "out-of-memory"]

PLACEHOLDER = b"cuwheel placeholder: this unit belongs to another shard\n"
"""Stands for an object that this pass does not compile, and for whatever is linked from one."""

PACKAGE = "cuwheel_launcher"
"""What the copy of this package is called, in the build directory's tools/."""

USERS_CCACHE = ("CCACHE_REMOTE_STORAGE", "CCACHE_REMOTE_ONLY", "CCACHE_RESHARE", "CCACHE_MAXSIZE")
"""Where the cache is shared and how large it grows are the user's to choose; how it hashes is not."""

JOBS, GENCODE = "CUWHEEL_JOBS", "CUWHEEL_GENCODE"
"""The variables that give a lent launcher what depends on the machine: its jobs and nvcc's architectures."""


@dataclass(frozen=True)
class Tool:
    path: str
    """The real program, relative to the build directory where it can be."""
    compile: list[str] = field(default_factory=list)
    link: list[str] = field(default_factory=list)
    probe: list[str] = field(default_factory=list)
    """Added to calls that are otherwise passed on as they are."""


@dataclass(frozen=True)
class Restoration:
    """A removed API, and what gives it back to a unit. The paths are relative to the build directory."""

    name: str
    symptom: Symptom
    directory: str | None = None
    """Holds shadow headers."""
    header: str | None = None
    """Is included before the unit's first line."""


@dataclass(frozen=True)
class Lending:
    """What the launcher needs to serve a user's own commands, under `cuwheel run`."""

    search_last: list[str] = field(default_factory=list)
    """The flags by which gcc finds the headers that neither the command nor the sysroot has."""
    link_last: list[str] = field(default_factory=list)
    """The same for libraries."""
    newer_libstdcxx: list[str] = field(default_factory=list)
    """The flags that link what this machine's libstdc++ lacks."""
    libraries: dict[str, str] = field(default_factory=dict)
    """The directory of each of NVIDIA's libraries in the environment, by a name like `libcublas`."""


@dataclass(frozen=True)
class LauncherConfig:
    tools: dict[str, Tool]
    aliases: dict[str, str]
    """Directories outside the build directory, and the links inside it that stand for them."""
    archs: list[str]
    own_arch: list[str]
    seeded: bool
    """Whether nvcc knows --frandom-seed."""
    ccache: str
    ccache_variables: dict[str, str] = field(default_factory=dict)
    """Kept out of the build's environment, where they would serve a ccache that wraps the launcher."""
    jobs: int = 1
    only: list[str] | None = None
    """The units to compile, if not all. The others get placeholders."""
    cxx_standard: int | None = None
    """The oldest that torch's headers allow."""
    first_on_path: str | None = None
    """The directory of MSVC. nvcc refuses to work if the first cl.exe on PATH is another, such as ours."""
    longest_command: int | None = None
    """On Windows ccache moves a longer one into an `@file`, which nvcc does not read."""
    compilers: str = ""
    """Changes whenever a compiler does."""
    staged_nvcc: str | None = None
    """An nvcc that calls the launcher for its stages."""
    reuse_ptx: bool = False
    """Whether to spend time on a key for the whole device side, which only another torch gains from."""
    restorations: Sequence[Restoration] = ()
    keeps_debug_info: bool = False
    prunes_headers: bool = False
    lending: Lending | None = None

    def for_ccache(self, variables: Mapping[str, str], statistics: Path) -> dict[str, str]:
        others = {name: value for name, value in variables.items() if not name.startswith("CCACHE_")}
        users = {name: variables[name] for name in USERS_CCACHE if name in variables}
        return others | self.ccache_variables | users | {"CCACHE_STATSLOG": str(statistics)}

    def write(self, root: Path) -> None:
        (root / "plan.json").write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def read(cls, root: Path) -> LauncherConfig:
        data = json.loads((root / "plan.json").read_bytes())
        tools = {name: Tool(**tool) for name, tool in data["tools"].items()}
        apis = [Restoration(**api | {"symptom": Symptom(*api["symptom"])}) for api in data["restorations"]]
        lending = data["lending"] and Lending(**data["lending"])
        return cls(**data | {"tools": tools, "restorations": apis, "lending": lending})


@dataclass(frozen=True)
class Unit:
    """One source file's way through the compiler."""

    name: str
    """The source's path in the package."""
    key: str
    """Tells apart two compiles of one source, and names the files in obj/."""
    outcome: UnitStatus
    probe: bool = False
    cpu_seconds: float = 0
    peak_bytes: int = 0
    output: str = ""
    """The compiler's output, if it failed."""
    is_cuda: bool = False
    cached_stages: Sequence[str] = ()
    """Those of nvcc's stages that came from the cache although the unit did not."""
    restored: Sequence[str] = ()
    """The names of the removed APIs that it was given."""
    dropped: Sequence[str] = ()
    """The flags for debug information that the source gave, and the launcher left out."""
    has_depfile: bool = False
    """Whether its call asks for a dependency file, as those of ninja do and those of setuptools do not."""
    needed_full_headers: bool = False
    """Whether the unit failed to compile with torch's pruned headers, and so got the full ones."""

    def object(self, root: Path) -> Path:
        return root / "obj" / f"{self.key}.o"

    def write(self, root: Path) -> None:
        write_whole(root / "obj" / f"{self.key}.json", json.dumps(asdict(self)))


def read_units(root: Path) -> list[Unit]:
    """Read the launcher's reports, in the order in which the units ended."""
    files = sorted(root.glob("obj/*.json"), key=lambda file: file.stat().st_mtime_ns)
    return [Unit(**json.loads(file.read_bytes())) for file in files]


def write_whole(file: Path, text: str) -> None:
    """Write a file that another process, perhaps on another machine, may read or write at the same time."""
    draft = file.with_suffix(f".{os.urandom(4).hex()}.tmp")
    draft.write_text(text)
    draft.replace(file)


def short_hash(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:12]
