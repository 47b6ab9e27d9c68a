"""Find a revision's commit, fetch it into the cache, and apply a patch."""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from cuwheel.core.errors import BuildError, CuwheelError, InputError, TransferError
from cuwheel.core.files import write_text
from cuwheel.core.process import run
from cuwheel.projects.cache import build_cache, create_once, digest

# The files must have the same bytes on every system, whatever the user's git settings.
_SETTINGS = ("core.autocrlf=false", "core.eol=lf", "core.longpaths=true", "protocol.ext.allow=never")
_FIX = (
    "Check that git is installed and that the repository can be reached. For a private one, use git+ssh:// "
    "or git's credential helper."
)


@dataclass(frozen=True)
class Repository:
    url: str
    """Or a directory's path. It has no password."""
    secret_url: str | None = field(default=None, repr=False)
    offline: bool = False

    def commit_of(self, revision: str | None) -> str:
        """The commit that a branch, a tag or a short hash stands for, or by default HEAD.

        Offline, it is the one that it last stood for.
        """
        if revision and re.fullmatch(r"[0-9a-fA-F]{40}", revision):
            return revision.lower()
        last = build_cache("sources") / f"commit-{digest(self.url, revision)}.txt"
        if self.offline and not self._is_local:
            with suppress(OSError):
                return last.read_text()
            raise self._not_cached()
        write_text(last, commit := self._ask_for(revision or "HEAD"))
        return commit

    def checkout(self, commit: str, *, submodules: bool = True, history: str | None = None) -> Path:
        """A working tree of `commit` in the cache.

        With `history`, the revision that was asked for, it has the earlier commits and the tags. Each
        revision has its own, since a tag may be newer than the commit's first fetch.
        """

        def fetch(directory: Path) -> None:
            def git(*arguments: str) -> None:
                self._git(arguments, directory / "tree", f"fetch {commit} from {self.url}")

            if self.offline and not self._is_local:
                raise self._not_cached()
            (directory / "tree").mkdir()
            git("init", "--quiet")
            git("remote", "add", "--", "origin", self.url)
            try:
                git("fetch", "--quiet", "--tags" if history else "--depth=1", "origin", commit)
            except TransferError:
                # Some servers hand out only commits that a branch or tag points at.
                git("fetch", "--quiet", "--tags", "origin")
            try:
                git("checkout", "--quiet", "--detach", commit)
            except TransferError as failure:
                raise TransferError(failure.message, "Check that the repository has this commit.") from None
            if submodules:
                git("submodule", "update", "--quiet", "--init", "--recursive")

        name = digest(commit, submodules, *(["history", history] if history else []))
        return create_once(build_cache("sources") / name, fetch) / "tree"

    @property
    def _is_local(self) -> bool:
        return "://" not in self.url or self.url.startswith("file:")

    def _ask_for(self, revision: str) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            listing = self._git(["ls-remote", "--", self.url], Path(scratch), f"list {self.url}")
            commits = {
                ref: commit for commit, _, ref in (line.partition("\t") for line in listing.splitlines())
            }
            refs = (f"refs/tags/{revision}^{{}}", f"refs/tags/{revision}", f"refs/heads/{revision}", revision)
            if commit := next(filter(None, map(commits.get, refs)), None):
                return commit
            if re.fullmatch(r"[0-9a-fA-F]{4,39}", revision):
                doing = f"find {revision} in {self.url}"
                self._git(
                    ["clone", "--quiet", "--bare", "--filter=tree:0", "--", self.url, "."],
                    Path(scratch),
                    doing,
                )
                with suppress(TransferError):
                    return self._git(
                        ["rev-parse", "--verify", f"{revision}^{{commit}}"], Path(scratch), doing
                    ).strip()
        raise InputError(f"{self.url} has no branch, tag or commit {revision}.", "Check what follows the @.")

    def _git(self, arguments: Sequence[str], directory: Path, doing: str) -> str:
        """The password goes through the environment, so that git writes it to no file."""
        # Only a repository that is itself on this disk may name submodules on this disk.
        settings = ["-c", "protocol.file.allow=always"] if self._is_local else []
        env = {}
        if self.secret_url and self.secret_url != self.url:
            secret, public = ("{}://{}/".format(*urlsplit(url)[:2]) for url in (self.secret_url, self.url))
            number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
            env = {
                f"GIT_CONFIG_KEY_{number}": f"url.{secret}.insteadOf",
                f"GIT_CONFIG_VALUE_{number}": public,
            }
            env["GIT_CONFIG_COUNT"] = str(number + 1)
        try:
            return run_git([*settings, *arguments], directory, TransferError, doing, _FIX, env)
        except TransferError as error:
            # git shows a token that stands in the place of the user's name.
            raise TransferError(re.sub(r"(?<=://)[^/@\s]+@", "", error.message), error.fix) from None

    def _not_cached(self) -> TransferError:
        return TransferError(f"The cache has no copy of {self.url}.", "Run it once without --offline.")


def apply_patch(patch: Path, source: Path) -> None:
    fix = "Make the patch again with `git diff` at the top of this very source."
    arguments = ["apply", "--whitespace=nowarn", "--ignore-space-change", str(patch)]
    run_git(arguments, source, BuildError, f"apply {patch.name}", fix, {})


def run_git(
    arguments: Sequence[str],
    directory: Path,
    error: type[CuwheelError],
    doing: str,
    fix: str,
    more: dict[str, str],
) -> str:
    """Run git in `directory` and return its output. It does not look for a repository further up.

    Inside some other repository, `git apply` would skip the patch's paths and report success.
    """
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    env |= {"GIT_CEILING_DIRECTORIES": str(directory.parent), "GIT_TERMINAL_PROMPT": "0", **more}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    argv = ["git", *settings, *arguments]
    # ssh may ask for a passphrase.
    return run(argv, error=error, doing=doing, fix=fix, cwd=directory, env=env, needs_terminal=True)
