"""A pipeline that is given by a repository's directory or a requirements file, and not by a manifest."""

import hashlib
import json
import os
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from packaging.markers import default_environment
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from cuwheel.core.errors import InputError
from cuwheel.core.formatting import name_list
from cuwheel.documents.text import read_text
from cuwheel.manifest.model import MANIFEST_NAME, Manifest
from cuwheel.manifest.sums import SUMS_NAME
from cuwheel.operations.goals import add_lines
from cuwheel.operations.options import SyncOptions
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.conda_file import is_environment_file
from cuwheel.sources.files import FileSource, named_wheel
from cuwheel.sources.manifest import ManifestSource
from cuwheel.sources.repository import add_own_package, read_repository
from cuwheel.sources.requirement import UserRequirement
from cuwheel.sources.requirements_file import Requirements


def is_requirements(path: Path) -> bool:
    """Whether an existing path is for RepositorySource, and is no manifest and no directory of one."""
    if path.is_dir():
        return not any((path / name).is_file() for name in (MANIFEST_NAME, SUMS_NAME))
    if path.suffix.lower() in (".yml", ".yaml"):
        return is_environment_file(path, read_text(path))
    return path.name != SUMS_NAME and (
        path.suffix.lower() in (".txt", ".in", ".toml") or path.name == "setup.py"
    )


class RepositorySource(ManifestSource):
    """A repository's files, read as a manifest: their pins, and the wheels that their lines name."""

    def __init__(
        self,
        path: Path,
        options: SyncOptions,
        markers: Mapping[str, str] | None = None,
        near: Mapping[str, Version | None] | None = None,
    ) -> None:
        """Read the files at `path`. Without `markers`, those of cuwheel's own Python apply."""
        self.path, self._options, self.near = path, options, near or {}
        self.written = _read(
            path, options, markers or {key: str(value) for key, value in default_environment().items()}
        )
        self.given = replace(
            self.written,
            requested=list(map(self._loosened, self.written.requested)),
            constraints=list(map(self._loosened, self.written.constraints)),
        )
        named = [line for line in self.given.requested if not line.project]
        manifest = Manifest(
            python="" if "python" in self.near else self.python,
            requirements=tuple(str(line.requirement).partition(";")[0] for line in named),
            projects=tuple(line.project for line in self.given.requested if line.project),
            location=self.directory / MANIFEST_NAME,
            given=str(path),
        )
        super().__init__(manifest, options.sources)
        self.cuda = None if "torch" in self.near else self.given.cuda
        self._wheels = FileSource(map(named_wheel, dict.fromkeys(line.wheel for line in named if line.wheel)))

    @property
    def directory(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @cached_property
    def python(self) -> str:
        try:
            return str(SpecifierSet(",".join(self.written.python)))
        except InvalidSpecifier:
            raise InputError(
                f"{self.path} asks for Python {self.written.python}, which is not valid.", "Correct it."
            ) from None

    @property
    def inputs(self) -> str:
        """The files' texts, with the variables and paths in them as they were read, and the flags."""
        given, options = self.written, self._options
        lines = [
            [str(line.requirement), line.wheel, repr(line.project)]
            for line in (*given.requested, *given.constraints)
        ]
        wheels = [wheel.facts.sha256 for name in self.names for wheel in self.candidates(name)]
        flags = repr((options.lines, options.builds.flags, options.relax))
        return hashlib.sha256(json.dumps([given.texts, lines, wheels, flags]).encode()).hexdigest()

    @property
    def is_locked(self) -> bool:
        return not self.given.with_dependencies

    def read_again(
        self, markers: Mapping[str, str] | None, near: Mapping[str, Version | None]
    ) -> "RepositorySource":
        return RepositorySource(self.path, self._options, markers, near)

    def requirements(self, markers: Mapping[str, str]) -> Requirements:
        return self.given

    @property
    def names(self) -> Collection[str]:
        return self._wheels.names

    def candidates(self, name: str) -> list[Candidate]:
        return [self._learnt.get(wheel.path_in_source, wheel) for wheel in self._wheels.candidates(name)]

    def without(self, name: str) -> "RepositorySource":
        rest = copy(self)
        rest._wheels = FileSource(
            wheel for other in self.names if other != name for wheel in self._wheels.candidates(other)
        )
        return rest

    def _loosened(self, line: UserRequirement) -> UserRequirement:
        if line.name not in self.near or line.hashes:
            return line
        requirement = copy(line.requirement)
        requirement.specifier = SpecifierSet()
        return replace(line, requirement=requirement)


def _read(path: Path, options: SyncOptions, markers: Mapping[str, str]) -> Requirements:
    path = Path(os.path.realpath(path))
    directory, lines = path if path.is_dir() else path.parent, options.lines
    given = Requirements(markers, directory, lines.extras, lines.groups, for_sync=True)
    if path.is_dir():
        read_repository(path, given)
    else:
        if path.name != "setup.py":
            given.add_file(path)
        if path.name in ("setup.py", "pyproject.toml"):
            add_own_package(directory, given)
    add_lines(lines, given)
    offered = {line.removeprefix("extra ") for line in given.found if line.startswith("extra ")}
    if offered and not lines.extras:
        given.notes.append(f"No extra is taken. --extra would add one of {name_list(sorted(offered))}.")
    if not given.requested:
        raise InputError(
            f"{path} asks for nothing on this Python and platform.", "Give the file that lists what it needs."
        )
    return given
