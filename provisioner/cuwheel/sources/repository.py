"""Find what a repository asks for: its requirements files, its own package and its vendored extensions.

It reads no shell script and no README.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement

from cuwheel.core.errors import InputError
from cuwheel.core.formatting import join_names
from cuwheel.projects.checkout import require_submodules
from cuwheel.projects.files import Listing, list_files
from cuwheel.projects.metadata import Project
from cuwheel.projects.needs import needs_of
from cuwheel.projects.reference import Reference
from cuwheel.sources.requirement import UserRequirement
from cuwheel.sources.requirements_file import Requirements
from cuwheel.variants.names import normalize_name

_CONDA_FILES = ("environment.yml", "environment.yaml")
_NOT_PARTS = {"test", "tests", "testing", "example", "examples", "benchmark", "benchmarks", "doc", "docs"}
"""An extension below such a directory is not one that the repository needs."""


def read_repository(directory: Path, into: Requirements) -> None:
    listing, found = list_files(directory), []
    require_submodules(listing)
    conda = [name for name in _CONDA_FILES if (directory / name).is_file()][:1]
    is_locked = (directory / "pylock.toml").is_file()
    for name in ["pylock.toml"] if is_locked else [*conda, "requirements.txt", "pyproject.toml"]:
        if (file := directory / name).is_file():
            found.append(name)
            if file.resolve() not in into.files or name == "pyproject.toml":
                into.add_file(file)
    if (file := directory / ".python-version").is_file() and not into.python:
        into.python += (f"=={minor}.*" for minor in re.findall(r"\A\s*(3\.\d+)", into.read(file)))
    if add_own_package(directory, into):
        found.append("its own package")
    for project in _vendored_extensions(listing, into):
        found.append(f"the extension in {listing.name_of(project.directory)}")
        into.add_project(
            UserRequirement(Requirement("unnamed"), project=Reference(path=str(project.directory)))
        )
    if not found:
        raise InputError(
            f"{directory} has no manifest.yaml, requirements.txt, pyproject.toml or environment.yml.",
            "Give a repository's top directory, or the file that lists what it needs.",
        )
    into.notes.insert(0, f"Found {join_names(found)}.")


def add_own_package(directory: Path, into: Requirements) -> bool:
    """Add the directory's package as editable, since scripts run from there. Return whether it has one.

    As with uv, a pyproject.toml with no build system only lists dependencies.
    """
    project = Project(directory)
    if not project.is_package:
        return False
    into.python += filter(None, [project.requires_python])
    if not (directory / "pyproject.toml").is_file() or not project.requirements[1]:
        into.found |= {f"extra {normalize_name(name)}" for name in into.extras}  # Only its build knows them.
    requirement = Requirement(f"unnamed[{','.join(into.extras)}]")
    into.add_project(UserRequirement(requirement, project=Reference(path=str(directory), editable=True)))
    return True


def _vendored_extensions(listing: Listing, into: Requirements) -> Iterator[Project]:
    """The projects below the top that compile CUDA or torch code, and that no file names.

    One inside another such project is a part of that. So is one whose directory the top's own build names.
    """
    lines = [line for line in into.requested if line.project or line.wheel]
    named = {Path(line.project.path) for line in lines if line.project and line.project.path}
    names = {normalize_name(Project(path).field("name")) for path in named} | {line.name for line in lines}
    directories = {file.parent for file in listing.files if file.name in ("setup.py", "pyproject.toml")}
    extensions: list[Project] = []
    for directory in sorted(directories, key=lambda path: (len(path.parts), path)):
        files = [file for file in listing.files if str(file).startswith(str(directory / "_")[:-1])]
        project = Project(directory)
        if _NOT_PARTS & set(listing.name_of(directory).split("/")) or not _is_extension(
            project, Listing(directory, files)
        ):
            continue
        is_part = any(_is_part_of(directory, outer, listing.top) for outer in extensions)
        extensions.append(project)
        name = normalize_name(project.field("name"))
        if is_part or directory == listing.top or directory.resolve() in named:
            continue
        if name and name in names:
            into.notes.append(f"{listing.name_of(directory)} is left out, as {name} comes from elsewhere.")
        else:
            names.add(name)
            yield project


def _is_extension(project: Project, listing: Listing) -> bool:
    """Someone else's broken project in a corner of the repository must not stop the search."""
    try:
        return needs_of(project, listing).builder
    except InputError:
        return False


def _is_part_of(directory: Path, outer: Project, top: Path) -> bool:
    if not directory.is_relative_to(outer.directory):
        return False
    return (
        outer.directory != top
        or re.search(rf"[/'\"]{re.escape(directory.name)}[/'\"]", outer.build_text) is not None
    )
