"""One run's connection and channels. Each listing and each wheel's metadata is read once in it."""

import threading
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cuwheel.core.errors import IntegrityError
from cuwheel.core.progress import Listener, Progress
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.pip_config import PipSettings
from cuwheel.fetch.threads import Tasks, result_of
from cuwheel.machine.model import Machine
from cuwheel.resolve.state import State
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.options import SearchOptions
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.projects.checkouts import Checkouts
    from cuwheel.sources.catalog import Catalog
    from cuwheel.sources.channels import Channels, ListedWheel

_AT_ONCE = 12


class Session(Connection):
    def __init__(
        self,
        listener: Listener,
        settings: PipSettings,
        options: SearchOptions,
        pinned: Collection[str] | None = None,
    ) -> None:
        """`pinned` has the names of a manifest that is given alone. Public channels then need naming."""
        super().__init__(listener, settings)
        prereleases = options.policy.prereleases or settings.is_on("pre")
        self.policy = replace(options.policy, prereleases=prereleases)
        self.options = options
        self.building: set[str] = set()
        """The packages whose build requirements are being installed."""
        self._notes: dict[str, object] = {}
        self._pinned = pinned
        self._inspections = Tasks[Candidate](self.workers, _AT_ONCE)
        self._digests = Tasks[str | None](self.workers, _AT_ONCE)
        self._checkouts: Checkouts | None = None
        self._channels: Channels | None = None
        self._opening = threading.Lock()
        if options.names_a_source:
            self.channels()  # A mistake in one is an error, even if nothing is searched for.

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self._checkouts:
            self._checkouts.close()

    def note_once(self, text: str) -> None:
        if self._notes.setdefault(text, mine := object()) is mine:
            self.listener(Progress("note", text))

    def channels(self) -> "Channels":
        """Nothing of the search is imported or read until it is needed."""
        with self._opening:
            if self._channels is None:
                from cuwheel.sources.channel_options import choose_channels
                from cuwheel.sources.channels import Channels
                from cuwheel.sources.listings import Listings

                listings = Listings(self, self.policy.offline, self.options.refresh)
                self._channels = Channels(choose_channels(self.options, self.settings), Machine(), listings)
            return self._channels

    def catalog(self, state: State, machine: Machine) -> "Catalog":
        from cuwheel.sources.catalog import Catalog

        unbound = set(map(normalize_name, self.policy.other_origins))
        return Catalog(
            self.channels().on(machine),
            lambda name: None if name in unbound else state.origin_of(name),
            pinned=self._pinned,
            no_index=self.options.no_index,
        )

    def inspect(self, candidate: Candidate, *, binaries: bool = False) -> Future[Candidate]:
        """Start to learn what needs no download: a wheel's metadata, or the `binaries` of a local one."""
        key = candidate.download, candidate.facts.label, candidate.channel, binaries
        return self._inspections.start(key, partial(self._inspect, candidate, binaries))

    def digest_of(self, listed: "ListedWheel") -> str | None:
        """The SHA-256 that GitHub knows of a release's file."""
        from cuwheel.sources.github import digest_of

        ask = partial(digest_of, self.channels().listings, listed.channel, listed.link)
        return result_of(self._digests.start(listed.link.location, ask))

    @property
    def checkouts(self) -> "Checkouts":
        """Nothing that handles sources is imported until a run has one."""
        with self._opening:
            if self._checkouts is None:
                from cuwheel.projects.checkouts import Checkouts

                self._checkouts = Checkouts(self, offline=self.policy.offline)
            return self._checkouts

    @property
    def descriptions_learnt(self) -> int:
        return self._checkouts.descriptions_learnt if self._checkouts else 0

    def _inspect(self, candidate: Candidate, binaries: bool) -> Candidate:
        from cuwheel.sources.locate import located_on_index
        from cuwheel.sources.metadata import with_binaries, with_metadata

        if binaries and (path := candidate.download.local_copy()):
            with suppress(IntegrityError):  # Loading it compares its hash, which says more.
                return with_binaries(candidate, path)
        (candidate,) = [candidate] if self.policy.offline else located_on_index([candidate], self)
        return with_metadata(candidate, self, offline=self.policy.offline)
