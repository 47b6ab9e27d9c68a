"""Pin and fetch the sources that one run needs, each once."""

import threading
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from cuwheel.core.cache import lease
from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.core.files import sha256_of
from cuwheel.core.progress import Progress
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.locations import is_url, public_url
from cuwheel.projects.archives import unpack_sdist
from cuwheel.projects.cache import build_cache, create_once, digest
from cuwheel.projects.checkout import Checkout, read_checkout
from cuwheel.projects.downloads import fetch_pinned, fetch_unpinned, file_name_in
from cuwheel.projects.git import Repository
from cuwheel.projects.reference import Reference


class Checkouts:
    """Until it is closed, the cache that holds them is not cleaned. Threads may share it."""

    def __init__(self, connection: Connection, *, offline: bool) -> None:
        self._connection, self._offline = connection, offline
        self._lock = threading.Lock()
        self._done: dict[Reference, Checkout] = {}
        self._held = ExitStack()
        self._held.enter_context(lease("build"))
        self.earlier: Collection[Reference] = ()
        """A branch or a URL that one of these has stays at its commit or hash."""
        self.descriptions_learnt = 0
        """How often a build has shown a name or requirements that were not known."""

    def close(self) -> None:
        self._held.close()

    def get(self, reference: Reference, sdist: str | Path | None = None) -> Checkout:
        """`sdist` is where a channel has one that was found by its name."""
        with self._lock:
            if reference not in self._done:
                self._done[reference] = self._fetch(reference, sdist)
            return self._done[reference]

    def learn(self, old: Checkout, new: Checkout) -> None:
        with self._lock:
            self._done = {asked: new if done == old else done for asked, done in self._done.items()}
            self.descriptions_learnt += old.description != new.description

    def _fetch(self, reference: Reference, sdist: str | Path | None) -> Checkout:
        if reference.path:
            return read_checkout(reference)
        if same := next(filter(reference.has_place_of, self.earlier), None):
            is_remote = is_url(reference.archive or "")
            sha256 = reference.sha256 or (same.sha256 if is_remote else None)
            reference = replace(reference, commit=reference.commit or same.commit, sha256=sha256)
        return self._from_git(reference) if reference.git else self._from_sdist(reference, sdist)

    def _from_git(self, reference: Reference) -> Checkout:
        repository = Repository(str(reference.git), reference.secret_url, self._offline)
        self._connection.listener(Progress("resolve", str(reference)))
        commit = reference.commit or repository.commit_of(reference.revision)
        found = read_checkout(reference := replace(reference, commit=commit), repository.checkout(commit))
        if found.project and found.project.takes_version_from_git:
            return read_checkout(reference, repository.checkout(commit, history=reference.revision or "HEAD"))
        return found

    def _from_sdist(self, reference: Reference, listed: str | Path | None) -> Checkout:
        place = listed or reference.secret_url or str(reference.archive)
        if isinstance(place, Path) or not is_url(place):
            if not Path(place).is_file():
                raise InputError(f"There is no file {place}.", "Check the path.")
            file, sha256 = Path(place).absolute(), sha256_of(Path(place))
            if reference.sha256 not in (None, sha256):
                message = f"The SHA-256 of {public_url(file)} is {sha256}, and not {reference.sha256}."
                raise IntegrityError(message, "Get the pinned file, or correct the hash.")
        else:
            fetching = self._connection.settings, self._offline
            sha256 = reference.sha256 or fetch_unpinned(place, *fetching)
            file = fetch_pinned(file_name_in(place), sha256, lambda: place, *fetching)
        unpacked = create_once(build_cache("sources") / digest(sha256), partial(_unpack, file))
        return read_checkout(replace(reference, sha256=sha256), unpacked / "tree", file)


def _unpack(sdist: Path, directory: Path) -> None:
    unpack_sdist(sdist, directory / "tree")
