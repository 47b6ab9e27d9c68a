"""Read the commit, tags and tracked files of a source's git repository, all of which a copy of it lacks."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from cuwheel.core.errors import BuildError
from cuwheel.projects.git import run_git

_AFTER_A_TAG = re.compile(r"(?P<tag>.+)-\d+-g[0-9a-f]+")
_VERSION_IN_A_TAG = re.compile(r"(?:[\w-]+-)?([vV]?\d[^+]*)(?:\+.*)?")


def repository_around(directory: Path) -> Path | None:
    """Return the top of the git repository that holds `directory`, which may be that directory itself."""
    return next((place for place in (directory, *directory.parents) if (place / ".git").exists()), None)


@dataclass(frozen=True)
class History:
    """A git repository at its current commit."""

    top: Path
    """The repository's working tree."""
    description: str
    """What `git describe` says of the commit, like v1.2-3-g0123abc. Without a tag, the hash alone."""

    @classmethod
    def of(cls, top: Path) -> "History | None":
        """Return None if `top` is not the top of a repository with a commit, or git is not installed."""
        with suppress(BuildError):
            return cls(top, _git(top, "describe", "--tags", "--long", "--always", "--match=*[0-9]*").strip())
        return None

    @classmethod
    def around(cls, directory: Path) -> "History | None":
        """Return the history of the repository that holds `directory`, which may be vendored in it."""
        top = repository_around(directory)
        return cls.of(top) if top else None

    @property
    def tag(self) -> str | None:
        """The nearest tag that has a digit in it."""
        match = _AFTER_A_TAG.fullmatch(self.description)
        return match["tag"] if match else None

    @property
    def version(self) -> str | None:
        """The public version by setuptools-scm's default scheme: the tag's, or a dev release of the next."""
        if not (match := _VERSION_IN_A_TAG.fullmatch(self.tag or "")):
            return None
        try:
            tagged, distance = Version(match[1]), int(self.description.split("-")[-2])
        except InvalidVersion:
            return None
        if not distance:
            return tagged.public
        if tagged.dev is not None:
            return f"{tagged.public.partition('.dev')[0]}.dev{distance}"
        return re.sub(r"\d+$", lambda last: f"{int(last[0]) + 1}.dev{distance}", tagged.public)

    def tracked_in(self, directory: Path) -> list[str]:
        """List the files that git tracks below `directory`, in submodules too, by their paths from there."""
        prefix = "".join(f"{part}/" for part in directory.relative_to(self.top).parts)
        names = _git(self.top, "ls-files", "-z", "--recurse-submodules").split("\0")
        return [name.removeprefix(prefix) for name in names if name and name.startswith(prefix)]

    def lend(self, copy: Path) -> None:
        """Let git answer for `copy` from a clone beside it, so that no build can change the real repository.

        The clone has no index and `copy` no `.git`, so a setup.py does not fetch its submodules again.
        A repository that is both shallow and partial cannot be cloned. Most builds do without git then.
        """
        with suppress(BuildError):
            _git(copy.parent, "clone", "--quiet", "--bare", "--shared", "--", str(self.top), ".git")
            for setting in (("core.bare", "false"), ("core.worktree", f"../{copy.name}")):
                _git(copy.parent, "config", "--file=.git/config", *setting)


def _git(directory: Path, *arguments: str) -> str:
    fix = "Check that `git status` works in the source."
    return run_git(arguments, directory, BuildError, "read the source's git history", fix, {})
