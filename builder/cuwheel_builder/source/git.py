"""Fetch a commit, and apply a patch."""

import os
import re
from pathlib import Path

from cuwheel.core.errors import BuildError, CuwheelError, InputError, TransferError
from cuwheel.core.process import run
from cuwheel_builder.filesystem.cache import build_cache, create_once, digest

# The files must have the same bytes on every system, whatever the user's git settings.
_SETTINGS = ("core.autocrlf=false", "core.eol=lf", "core.longpaths=true", "protocol.ext.allow=never")


def resolve_commit(repository: str, revision: str | None) -> str:
    """The commit that a branch or a tag points at, or by default HEAD."""
    if revision and re.fullmatch(r"[0-9a-fA-F]{40}", revision):
        return revision.lower()
    name, fix = revision or "HEAD", "Check that git is installed and that the repository can be reached."
    listing = _git(["ls-remote", "--", repository], Path.cwd(), TransferError, f"list {repository}", fix)
    commits = {ref: commit for commit, _, ref in (line.partition("\t") for line in listing.splitlines())}
    refs = (f"refs/tags/{name}^{{}}", f"refs/tags/{name}", f"refs/heads/{name}", name)
    if commit := next(filter(None, map(commits.get, refs)), None):
        return commit
    raise InputError(f"{repository} has no branch or tag {name}.", "Give one, or all 40 digits of a commit.")


def checkout(repository: str, commit: str, submodules: bool, beside: Path) -> Path:
    """A cached working tree of `commit`. `repository` may be a path relative to `beside`."""
    local = "://" not in repository and (beside / repository).is_dir()
    url = str((beside / repository).resolve()) if local else repository
    # Only a repository that is itself on this disk may name submodules on this disk.
    settings = ["-c", "protocol.file.allow=always"] if local else []

    def fetch(directory: Path) -> None:
        def git(*arguments: str) -> None:
            fix = (
                "Check that git is installed, that the repository can be reached and that it has this commit."
            )
            _git(
                [*settings, *arguments],
                directory / "tree",
                TransferError,
                f"fetch {commit} from {repository}",
                fix,
            )

        (directory / "tree").mkdir()
        git("init", "--quiet")
        git("remote", "add", "--", "origin", url)
        try:
            git("fetch", "--quiet", "--depth=1", "origin", commit)
        except TransferError:
            # Some servers hand out only commits that a branch or tag points at.
            git("fetch", "--quiet", "--tags", "origin")
        git("checkout", "--quiet", "--detach", commit)
        if submodules:
            git("submodule", "update", "--quiet", "--init", "--recursive")

    return create_once(build_cache("sources") / digest(commit, submodules), fetch) / "tree"


def apply_patch(patch: Path, source: Path) -> None:
    fix = "Make the patch again with `git diff` at the top of this very source."
    _git(
        ["apply", "--whitespace=nowarn", "--ignore-space-change", str(patch)],
        source,
        BuildError,
        f"apply {patch.name}",
        fix,
    )


def _git(arguments: list[str], directory: Path, error: type[CuwheelError], doing: str, fix: str) -> str:
    # Inside some other repository, `git apply` would skip the patch's paths and report success.
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    env |= {"GIT_CEILING_DIRECTORIES": str(directory.parent), "GIT_TERMINAL_PROMPT": "0"}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    argv = ["git", *settings, *arguments]
    # ssh may ask for a passphrase.
    return run(argv, error=error, doing=doing, fix=fix, cwd=directory, env=env, needs_terminal=True)
