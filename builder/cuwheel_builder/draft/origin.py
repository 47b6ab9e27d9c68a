"""Turn a requirement, an sdist, a directory or a git URL into a pinned source, and look through it."""

import difflib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from cuwheel.core.errors import InputError
from cuwheel.core.files import sha256_of
from cuwheel.documents.shipped import shipped_files
from cuwheel.documents.validators import NAME
from cuwheel.projects import git
from cuwheel.projects.downloads import fetch_unpinned, is_url
from cuwheel.projects.history import History
from cuwheel.projects.metadata import Project
from cuwheel.projects.reference import ARCHIVES, is_project_directory, parse_reference
from cuwheel.sources.channel_file import load_channels, shipped_channels, strangers_names
from cuwheel.variants.names import normalize_name
from cuwheel.wheel.headers import Headers
from cuwheel_builder.draft.scan import Scan, scan_source
from cuwheel_builder.recipe.model import SourceSpec
from cuwheel_builder.source.package_index import NoSuchProjectError, newest_sdist
from cuwheel_builder.source.prepare import fetch_source, inside

_NEAR = 0.8


@dataclass(frozen=True)
class Origin:
    source: SourceSpec
    top: Path
    """Where its files can be read for now."""
    label: str
    """What it was called, which stands in for a name that only setup.py knows."""
    revision: str | None = None

    @cached_property
    def project(self) -> Project:
        return Project(inside(self.top, self.source.subdirectory or "."))

    @cached_property
    def scan(self) -> Scan:
        return scan_source(self.top)

    @property
    def name(self) -> str:
        words = re.findall(r"[A-Za-z0-9]+", self.project.field("name") or self.label)
        return normalize_name("_".join(words) or "unknown")

    @property
    def version(self) -> str:
        declared = _public(self.project.field("version"))
        return declared or self._version_by_tags or _public(self.revision or "") or "0"

    @cached_property
    def _version_by_tags(self) -> str | None:
        source, top = self.source, self.top
        if not self.project.takes_version_from_git:
            return None
        if source.git and source.commit:
            top = git.Repository(source.git).checkout(source.commit, history=self.revision or "HEAD")
        history = History.of(top)
        return history.version if history else None

    @property
    def description(self) -> str:
        """One line by which a person can tell whether this is the project that they meant."""
        info = self.project.pkg_info
        about = (
            self.project.field("description"),
            info.get("Author") or info.get("Author-email"),
            _home(info),
        )
        known = "; ".join(" ".join(each.split())[:120] for each in about if each and each != "UNKNOWN")
        where = " from the package index" if self.source.sdist else ""
        return f"{self.name} {self.version}{where}" + (f": {known}" if known else "")


def as_requirement(given: str) -> Requirement | None:
    """None if the argument looks like a path or a URL, which is never looked up as a name."""
    if given.lower().endswith((*ARCHIVES, ".yaml", ".yml", ".whl")):
        return None
    try:
        requirement = Requirement(given)
    except InvalidRequirement:
        return None
    return None if requirement.url else requirement


def is_archive(given: str) -> bool:
    return given.lower().endswith(ARCHIVES)


@contextmanager
def opened(given: str, *, check_spelling: bool = True) -> Iterator[Origin]:
    """Pin and unpack a source, and refuse one that has nothing for CUDA. None of its code runs."""
    source, label, revision = _pinned(given, check_spelling)
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(source.path) if source.path else Path(scratch, "source")
        fetch_source(source, Path.cwd(), top)
        origin = Origin(source, top, label, revision)
        if not is_project_directory(str(origin.project.directory)):
            raise InputError(
                f"{given} has no pyproject.toml or setup.py in {source.subdirectory or 'its top directory'}.",
                "Give the directory that has one. For a git URL, add #subdirectory=PATH.",
            )
        if not origin.scan.is_for_cuda:
            raise InputError(
                f"{origin.description}\nIts source holds nothing for CUDA, so none of it was run.",
                "Check the name. If its CUDA code is only in its repository, give that as git+URL.",
            )
        yield origin


def _pinned(given: str, check_spelling: bool) -> tuple[SourceSpec, str, str | None]:
    if given.startswith("git+"):
        return _from_git(given)
    if is_url(given):
        url = given.partition("#")[0]
        listed = re.search(r"#sha256=([0-9a-f]{64})$", given)
        return SourceSpec(archive=url, sha256=listed[1] if listed else fetch_unpinned(url)), "unknown", None
    path, requirement = Path(given).absolute(), as_requirement(given)
    if path.is_file():
        return SourceSpec(archive=str(path), sha256=sha256_of(path)), path.name.partition("-")[0], None
    if is_project_directory(given) or (path.is_dir() and not requirement):
        return SourceSpec(path=str(path.resolve())), path.resolve().name, None
    if requirement is None:
        raise InputError(
            f"{given} is neither a file, a directory nor a requirement.",
            "Give a recipe, a name like NAME==1.0, an sdist, a directory or git+URL.",
        )
    return from_index(requirement, check_spelling)[0], requirement.name, None


def from_index(requirement: Requirement, check_spelling: bool = False) -> tuple[SourceSpec, str]:
    """The newest sdist that a requirement admits, and its version."""
    name = NAME.parse(requirement.name)
    channels = [*load_channels(), *shipped_channels()]
    if name in strangers_names(channels):
        raise InputError(
            f"The package index's {requirement.name} is somebody else's project.",
            "Give its makers' repository as git+URL.",
        )
    known = {path.stem for path in shipped_files("recipes")}.union(*(each.packages for each in channels))
    near = [] if name in known else difflib.get_close_matches(name, sorted(known), n=1, cutoff=_NEAR)
    if near and check_spelling:
        raise InputError(
            f"{requirement.name} is not a shipped recipe. Did you mean {near[0]}?",
            f"To build the package index's {requirement.name}, whoever made it, add --draft.",
        )
    try:
        version, sha256 = newest_sdist(requirement)
    except NoSuchProjectError as absent:
        raise InputError(
            f"{requirement.name} is neither a file nor a shipped recipe. {absent.message}", absent.fix
        ) from None
    return SourceSpec(sdist=name, sha256=sha256), version.public


def _from_git(given: str) -> tuple[SourceSpec, str, str | None]:
    try:
        reference = parse_reference(
            given if "://" in given else f"git+file:///{Path(given[4:]).absolute().as_posix().lstrip('/')}"
        )
    except ValueError as failure:
        raise InputError(f"The git URL is not valid: {failure.args[0]}", "Write it as for pip.") from None
    url = str(reference.git)
    if reference.secret_url != url:
        raise InputError(
            "The git URL has credentials in it, which would be written into the wheel's build record.",
            "Leave them out, and let git's credential helper or ssh supply them.",
        )
    commit = git.Repository(url).commit_of(reference.revision)
    source = SourceSpec(git=url, commit=commit, submodules=True, subdirectory=reference.subdirectory)
    return source, Path(reference.subdirectory or url).name.removesuffix(".git"), reference.revision


def _public(version: str) -> str | None:
    try:
        return Version(version).public
    except InvalidVersion:
        return None


def _home(info: Headers) -> str:
    return info.get("Home-page") or info.get("Project-URL").rpartition(",")[2]
