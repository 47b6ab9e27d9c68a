"""A project's source on this machine, with all that is known of it before it is built."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from cuwheel.core.errors import InputError
from cuwheel.core.files import sha256_of, write_text
from cuwheel.core.formatting import name_list, shell_command
from cuwheel.projects.cache import build_cache, digest
from cuwheel.projects.files import NATIVE_SUFFIXES, Listing, empty_submodule_at, empty_submodules, list_files
from cuwheel.projects.history import History, repository_around
from cuwheel.projects.metadata import Project
from cuwheel.projects.needs import Needs, needs_of
from cuwheel.projects.reference import Reference, is_project_directory
from cuwheel.variants.names import normalize_name

_SHAPES_A_BUILD = re.compile(
    r"setup.*\.(py|cfg)|pyproject\.toml|MANIFEST\.in|CMakeLists\.txt|meson\..*|Makefile|Cargo\.toml"
    r"|requirements.*\.txt|.*\.(cmake|in|inl|inc|ipp|tcc|i|rs|f90|ptx|jinja2?|j2)"
)
_LOOKS_UPWARD = re.compile(
    r"\.\.[/\\'\"]|dirname\((os\.path\.|osp\.|path\.)?dirname\(|\.parent\.parent|\.parents\["
)


class Description(NamedTuple):
    name: str
    version: str | None
    requirements: tuple[str, ...]
    is_complete: bool
    """Whether the name, the version and the requirements are the wheel's. Otherwise only a build tells."""


@dataclass(frozen=True)
class Checkout:
    reference: Reference
    """With its name, and its commit or hash."""
    description: Description
    needs: Needs
    top: Path | None = None
    """The directory that a build needs. None for a shipped recipe, whose source the builder fetches."""
    project: Project | None = None
    sdist: Path | None = None
    """The archive that `top` was unpacked from."""

    @property
    def key(self) -> str:
        """The same for all that give the same wheel on one machine."""
        return _key(self.reference)

    @property
    def undeclared_imports(self) -> set[str]:
        """The modules that setup.py imports, and that an isolated build would lack."""
        imported = self.project.setup_imports if self.project else set()
        declared = " ".join(self.project.build_requirements if self.project else ()).lower().replace("-", "_")
        usual = {*sys.stdlib_module_names, "setuptools", "distutils", "pkg_resources", "wheel"}
        return {name for name in imported - usual if name.lower() not in declared}

    @property
    def build_needs(self) -> set[str]:
        """The names of the packages that its build declares or imports."""
        declared = self.project.build_requirements if self.project else ()
        return {*map(name_in, declared), *map(normalize_name, self.undeclared_imports)}

    def described_by(self, name: str, version: str, requirements: tuple[str, ...]) -> "Checkout":
        """Take in what its wheel says, and keep that for later runs.

        The builder's pin on the torch that it built for is left out.
        """
        if self.needs.torch:
            of_torch = filter(_is_on_torch, self.description.requirements)
            requirements = (*(line for line in requirements if not _is_on_torch(line)), *of_torch)
        description = Description(name, version, requirements, True)
        write_text(_description_file(self.reference), json.dumps(description))
        return replace(self, reference=replace(self.reference, name=name), description=description)


def read_checkout(reference: Reference, top: Path | None = None, sdist: Path | None = None) -> Checkout:
    """Look through a source. `top` holds a fetched one, whose reference has its commit or hash."""
    directory = top / (reference.subdirectory or "") if top else Path(str(reference.path))
    if not is_project_directory(directory):
        raise _not_a_project(reference, directory)
    project = Project(directory)
    listing = list_files(top or _top_of(project))
    needs = needs_of(project, listing)
    if reference.path:
        if needs.builder:
            require_submodules(listing)
        reference = replace(reference, sha256=_digest_of(listing, project, reference.editable))
    description = _remembered(reference) or _described(reference, project, needs)
    return Checkout(
        replace(reference, name=description.name), description, needs, listing.top, project, sdist
    )


def of_recipe(reference: Reference, needs: Needs) -> Checkout:
    guess = Description(str(reference.name), reference.version, ("torch",) * needs.torch, False)
    return Checkout(reference, _remembered(reference) or guess, needs)


def is_unchanged(reference: Reference) -> bool:
    """Whether a directory or an sdist on this machine still is what its hash was taken from."""
    with suppress(InputError, OSError):
        if reference.archive:
            return reference.sha256 == sha256_of(Path(reference.archive))
        project = Project(Path(str(reference.path)))
        return reference.sha256 == _digest_of(list_files(_top_of(project)), project, reference.editable)
    return False


def watch(checkout: Checkout) -> Callable[[], Checkout]:
    """Call this before a build, and the result after it, for the state that the wheel is of.

    A build in a directory may add a file like version.py. If a file was edited meanwhile, the wheel is of no
    state that the directory ever has, so the next run builds it again.
    """
    reference, project = checkout.reference, checkout.project
    if not (reference.path and checkout.top and project):
        return lambda: checkout
    listing = list_files(checkout.top)
    before = _digest_of(listing, project, reference.editable)

    def after() -> Checkout:
        sha256 = hashlib.sha256(f"edited since {before}".encode()).hexdigest()
        with suppress(OSError):
            if _digest_of(listing, project, reference.editable) == before:
                sha256 = _digest_of(list_files(listing.top), project, reference.editable)
        return replace(checkout, reference=replace(reference, sha256=sha256))

    return after


def name_in(line: str) -> str:
    try:
        return normalize_name(Requirement(line).name)
    except ValueError:
        return ""


def require_submodules(listing: Listing) -> None:
    if empty := list(empty_submodules(listing.top, listing.files)):
        raise _empty_submodule_error(listing.top, empty)


def _empty_submodule_error(top: Path, empty: list[Path]) -> InputError:
    names = name_list(os.path.relpath(directory, top) for directory in empty)
    command = shell_command("git", "-C", top, "submodule", "update", "--init", "--recursive")
    return InputError(
        f"The submodule{'s' * bool(empty[1:])} {names} of {top} {'are' if empty[1:] else 'is'} empty.",
        f"Fetch what is missing:\n  {command}"
        if repository_around(top)
        else "Get the repository with `git clone --recursive`.",
    )


def _not_a_project(reference: Reference, directory: Path) -> InputError:
    if not reference.path:
        where = reference.subdirectory or "its top directory"
        message = f"{reference} has no pyproject.toml or setup.py in {where}."
        fix = "Add #subdirectory=PATH for the directory that has one."
        return InputError(message, "Give its repository, as git+URL." if reference.is_by_name else fix)
    if found := empty_submodule_at(directory):
        return _empty_submodule_error(found[0], [found[1]])
    has = "has no pyproject.toml or setup.py" if directory.is_dir() else "is not a directory"
    return InputError(f"{directory} {has}.", "Check the path.")


def _top_of(project: Project) -> Path:
    """The project's directory, or its whole repository if its build seems to read files above it."""
    directory = project.directory
    top = repository_around(directory)
    return top if top and top != directory and _LOOKS_UPWARD.search(project.build_text) else directory


def _digest_of(listing: Listing, project: Project, is_editable: bool) -> str:
    """An editable project's Python files are used in place, so only those that setup.py imports count."""

    def counts(file: Path) -> bool:
        is_helper = file.parent == project.directory and file.stem in project.imported_modules
        return (
            is_helper or file.suffix.lower() in NATIVE_SUFFIXES or bool(_SHAPES_A_BUILD.fullmatch(file.name))
        )

    of_files = listing.digest(counts) if is_editable else listing.digest()
    if not (project.takes_version_from_git and (history := History.around(project.directory))):
        return of_files
    # A new tag changes the version and no file. A mere commit is not worth building an editable again.
    state = history.tag if is_editable else history.description
    return hashlib.sha256(f"{of_files} {state}".encode()).hexdigest()


def _described(reference: Reference, project: Project, needs: Needs) -> Description:
    label = Path(reference.subdirectory or reference.path or reference.git or reference.archive or "").name
    label = re.sub(r"\.git$|-\d.*", "", label)
    declared = project.field("name")
    name = normalize_name(
        "_".join(re.findall(r"[A-Za-z0-9]+", declared or reference.name or label)) or "unknown"
    )
    try:
        version = Version(project.field("version") or reference.version or "").public
    except InvalidVersion:
        version = None
    requirements, are_certain = project.requirements
    requirements += ["torch"] * (needs.torch and not any(map(_is_on_torch, requirements)))
    return Description(name, version, tuple(requirements), bool(declared and version and are_certain))


def _remembered(reference: Reference) -> Description | None:
    with suppress(OSError, ValueError, TypeError):
        name, version, requirements, is_complete = json.loads(_description_file(reference).read_bytes())
        return Description(name, version, tuple(requirements), is_complete)
    return None


def _description_file(reference: Reference) -> Path:
    return build_cache("sources") / f"described-{_key(reference)}.json"


def _key(reference: Reference) -> str:
    # The revision counts, as a tag may give the same commit another version.
    of_git = reference.commit and [reference.commit, reference.revision]
    content = of_git or reference.sha256 or [reference.name, reference.version]
    # Two projects of one repository may both be hashed with all of it.
    place = (
        reference.path if reference.editable else reference.subdirectory or Path(reference.path or "").name
    )
    return digest(content, place, reference.env, reference.debug_info, reference.no_kernels)


def _is_on_torch(line: str) -> bool:
    with suppress(ValueError):
        requirement = Requirement(line)
        return normalize_name(requirement.name) == "torch" and "extra" not in str(requirement.marker)
    return False
