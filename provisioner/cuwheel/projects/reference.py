"""Where a project's source is, and how it is to be built."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from cuwheel.core.paths import relative_path
from cuwheel.fetch.locations import hash_in, is_url, parse_location

ARCHIVES = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip")

_GIT_SCHEMES = ("https", "http", "ssh", "git", "file")


@dataclass(frozen=True, kw_only=True)
class Reference:
    """A source at a `path`, in a `git` repository or in an `archive`. With none, it was found by name."""

    name: str | None = None
    version: str | None = None
    """Only of one that was found by its name."""
    path: str | None = None
    git: str | None = None
    revision: str | None = None
    """The branch, tag or commit that was asked for."""
    commit: str | None = None
    archive: str | None = None
    """An sdist's path or URL."""
    sha256: str | None = None
    """Of the sdist, or of the directory's files."""
    subdirectory: str | None = None
    editable: bool = False
    env: tuple[str, ...] = ()
    """The variables for its build, each as NAME=VALUE."""
    debug_info: bool = False
    no_kernels: bool = False
    """Its wheel may lack kernels although its source has some."""
    loosened: tuple[str, ...] = ()
    """The packages on which its wheel keeps no limit of version, by --relax."""
    secret_url: str | None = field(default=None, compare=False, repr=False)
    """`git` or `archive` with its password, which is never stored or shown."""

    def __post_init__(self) -> None:
        if sum(place is not None for place in (self.path, self.git, self.archive)) > 1:
            raise ValueError("give at most one of path, git and archive")
        if self.is_by_name and not (self.name and self.version):
            raise ValueError("give a path, a git repository, an archive, or a name and a version")

    @property
    def is_by_name(self) -> bool:
        return not (self.path or self.git or self.archive)

    @property
    def variables(self) -> dict[str, str]:
        return {name: value for name, _, value in (text.partition("=") for text in self.env)}

    @property
    def is_remote(self) -> bool:
        place = self.git or self.archive or ""
        return is_url(place) and not place.startswith("file:")

    def portable(self, beside: Path) -> "Reference":
        """The same for a manifest in `beside`. A directory's hash would hold only until an edit."""

        def relative(place: str | None) -> str | None:
            return relative_path(Path(place), beside.resolve()) if place and not is_url(place) else place

        sha256 = None if self.path else self.sha256
        return replace(self, path=relative(self.path), archive=relative(self.archive), sha256=sha256)

    def has_place_of(self, other: "Reference") -> bool:
        """Whether both ask for the same source, whatever that holds by now."""
        keys = ("path", "git", "revision", "archive", "subdirectory")
        return not self.is_by_name and all(getattr(self, key) == getattr(other, key) for key in keys)

    def direct_url(self) -> dict[str, object] | None:
        """The contents of direct_url.json, by which other tools know its origin (PEP 610)."""
        place: dict[str, object] = {"subdirectory": self.subdirectory} if self.subdirectory else {}
        if self.path:
            return place | {"url": Path(self.path).as_uri(), "dir_info": {"editable": self.editable}}
        if self.git:
            asked = {"requested_revision": self.revision} if self.revision else {}
            return place | {"url": self.git, "vcs_info": {"vcs": "git", "commit_id": self.commit} | asked}
        if self.archive:
            url = self.archive if is_url(self.archive) else Path(self.archive).as_uri()
            return place | {"url": url, "archive_info": {"hashes": {"sha256": self.sha256}}}
        return None

    def __str__(self) -> str:
        """As pip would take it."""
        revision = f"@{revision}" if (revision := self.commit or self.revision) else ""
        place = f"git+{self.git}{revision}" if self.git else self.path or self.archive
        below = f"#subdirectory={self.subdirectory}" if self.subdirectory else ""
        return f"{place}{below}" if place else f"{self.name}=={self.version}"


def parse_reference(given: str) -> Reference:
    """Read a path, an sdist's URL or `git+URL[@REVISION][#subdirectory=PATH]`.

    Raise ValueError with a cause, and perhaps a fix. `#egg=` is only a hint, as its name is often wrong.
    """
    if re.match(r"(hg|svn|bzr)\+", given):
        raise ValueError("cuwheel fetches only git repositories.", "Check it out, and give its directory.")
    if not (is_url(given) or given.startswith("git+")):
        return _on_this_machine(Path(parse_location(given)))
    url, _, fragment = given.partition("#")
    subdirectory = _subdirectory(parse_qs(fragment).get("subdirectory", [""])[0])
    if url.startswith(("git+", "git://")):
        return replace(_in_git(url.removeprefix("git+")), subdirectory=subdirectory)
    if isinstance(place := parse_location(url), Path):
        found = _on_this_machine(place / (subdirectory or "") if place.is_dir() else place)
        return replace(found, subdirectory=subdirectory, sha256=hash_in(given)) if found.archive else found
    return Reference(
        archive=_without_secrets(place), secret_url=place, sha256=hash_in(given), subdirectory=subdirectory
    )


def is_project_directory(directory: str | Path) -> bool:
    return any(os.path.isfile(f"{directory}/{name}") for name in ("pyproject.toml", "setup.py"))  # noqa: PTH113


def _on_this_machine(path: Path) -> Reference:
    place = os.path.realpath(path)
    return Reference(archive=place) if place.lower().endswith(ARCHIVES) else Reference(path=place)


def _in_git(url: str) -> Reference:
    parts = urlsplit(url)
    if parts.scheme not in _GIT_SCHEMES or "://" not in url:
        raise ValueError(
            "This is not a git URL.", "Write it like git+https://HOST/PATH or git+ssh://git@HOST/PATH."
        )
    path, _, revision = parts.path.rpartition("@") if "@" in parts.path else (parts.path, "", "")
    if revision.startswith("-"):
        raise ValueError(f"{revision[:100]} is not a branch, a tag or a commit.")
    repository = f"{parts.scheme}://{parts.netloc}{path}"
    return Reference(git=_without_secrets(repository), secret_url=repository, revision=revision or None)


def _without_secrets(url: str) -> str:
    """Over HTTP, a user's name alone may be a token. Over ssh it is part of the address."""
    parts = urlsplit(url)
    user = f"{parts.username}@" if parts.username and parts.scheme == "ssh" else ""
    return f"{parts.scheme}://{user}{parts.netloc.rpartition('@')[2]}{parts.path}"


def _subdirectory(text: str) -> str | None:
    from cuwheel.documents.validators import RELATIVE_PATH

    return RELATIVE_PATH.parse(text.strip("/")) if text.strip("/.") else None
