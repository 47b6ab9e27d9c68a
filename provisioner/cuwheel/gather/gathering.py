"""Fetch, verify and judge wheels until nothing more is needed."""

import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cuwheel.cancellation import POLL_SECONDS, checkpoint
from cuwheel.fetch.fetcher import Fetcher, Wanted
from cuwheel.fit.verdict import Verdict
from cuwheel.gather.catalog import Catalog, Pick
from cuwheel.gather.dependencies import Dependencies
from cuwheel.gather.needs import Package
from cuwheel.gather.resolver import Resolver
from cuwheel.outcome import Outcome, Step
from cuwheel.progress import Listener
from cuwheel.wheel.facts import WheelFacts

if TYPE_CHECKING:
    from concurrent.futures import Future

_AT_ONCE = 6


class Arrival(NamedTuple):
    """A wheel whose hash has been checked."""

    path: Path
    file: str
    sha256: str
    pinned: bool


@dataclass(frozen=True)
class Destination:
    receive: Callable[[Arrival, threading.Event], WheelFacts]
    """Runs in a thread, and gives up when the event is set."""
    markers: Mapping[str, str]
    present: Mapping[str, Package] = field(default_factory=dict)
    at_hand: Collection[str] = ()
    """The hashes of the wheels that it has already."""
    damaged: Callable[[str], Wanted | None] = lambda _: None
    """The wheel that mends a dependency of that name, if it needs one."""


class Gathering:
    def __init__(
        self, catalog: Catalog, destination: Destination, listener: Listener, *, offline: bool
    ) -> None:
        self._catalog = catalog
        self._destination = destination
        self._listener = listener
        self._offline = offline
        self._picks: dict[str, Pick] = {}
        self._unpinned: dict[str, WheelFacts] = {}
        self._skipped: list[str] = []
        self._warnings: list[str] = []
        self._unresolved: list[str] = []

    def take(self, asked: Sequence[str]) -> None:
        """The packages named, or with none all that the manifest has for this platform."""
        names, self._skipped = self._catalog.select(asked)
        self._take(names)

    def take_dependencies(self, resolver: Resolver) -> None:
        """pip is not run unless one is missing."""
        tried: set[str] = set()
        while True:
            dependencies = self._dependencies()
            if damaged := list(filter(None, map(self._destination.damaged, dependencies.relied_on))):
                self._unpinned |= self._fetch(damaged, pinned=False)
                continue
            warnings = dependencies.check()
            if names := dependencies.from_manifest:
                self._take(names)
                continue
            found = resolver.resolve(dependencies.question()) if dependencies.from_index else []
            new = [Arrival(path, path.name, sha256, False) for path, sha256 in found if sha256 not in tried]
            if not new:
                break
            tried |= {arrival.sha256 for arrival in new}
            self._unpinned |= self._receive(new)
        unmet = [f"{need.by} needs {need}, which pip did not find." for need in dependencies.from_index]
        self._warnings += [*warnings, *unmet, *dependencies.broken()]

    def foresee(self, asked: Sequence[str], *, dependencies: bool) -> None:
        """As much of `take` and `take_dependencies` as the manifest tells, with no download."""
        names, self._skipped = self._catalog.select(asked)
        while names:
            self._choose(names)
            names = self._dependencies().from_manifest if dependencies else []
        if dependencies:
            self._warnings += self._dependencies().check()
            self._unresolved += dict.fromkeys(map(str, self._dependencies().from_index))

    @property
    def picks(self) -> Collection[Pick]:
        return self._picks.values()

    @property
    def wheels(self) -> list[tuple[WheelFacts, Verdict | None]]:
        """With no verdict for those that pip chose."""
        unpinned = [(self._unpinned[name], None) for name in sorted(self._unpinned)]
        return [*((pick.verdict.wheel, pick.verdict) for pick in self.picks), *unpinned]

    def outcome(self, place: Path, steps: Iterable[Step], warnings: Iterable[str] = ()) -> Outcome:
        warned = (*self._warnings, *warnings)
        return Outcome(place, tuple(steps), tuple(self._skipped), warned, tuple(self._unresolved))

    def _dependencies(self) -> Dependencies:
        pinned = {name: pick.verdict.wheel for name, pick in self._picks.items()}
        present, markers = self._destination.present, self._destination.markers
        return Dependencies(self._catalog, present, markers, pinned, dict(self._unpinned))

    def _choose(self, names: Sequence[str]) -> None:
        picks = self._catalog.pick(names, self._destination.at_hand)
        self._dependencies().refuse_replacing_torch([pick.verdict.wheel for pick in picks])
        self._picks |= zip(names, picks, strict=True)

    def _take(self, names: Sequence[str]) -> None:
        """A binary may misfit where its entry did not. Then the next variant is taken, if there is one."""
        self._choose(names)
        while names:
            entries = {name: self._picks[name].entry for name in names}
            new = [entry for entry in entries.values() if entry.sha256 not in self._destination.at_hand]
            measured = self._fetch(list(map(self._catalog.whereabouts.wanted, new)), pinned=True)
            for name, facts in measured.items():
                self._catalog.learn(entries[name], facts)
            self._choose(names)
            names = [name for name in names if self._picks[name].entry is not entries[name]]

    def _fetch(self, wanted: Sequence[Wanted], *, pinned: bool) -> dict[str, WheelFacts]:
        if not wanted:
            return {}
        with Fetcher(self._listener, offline=self._offline) as fetcher:
            fetched = fetcher.fetch_all(wanted)
            return self._receive(Arrival(path, each.name, each.sha256, pinned) for each, path in fetched)

    def _receive(self, arrivals: Iterable[Arrival]) -> dict[str, WheelFacts]:
        """Each starts while the others still download. No thread outlives the call, however it ends."""
        from concurrent.futures import ThreadPoolExecutor

        pool, stop = ThreadPoolExecutor(_AT_ONCE), threading.Event()
        try:
            futures = [pool.submit(self._destination.receive, arrival, stop) for arrival in arrivals]
            return {facts.name: facts for facts in map(_result, futures)}
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _result(future: "Future[WheelFacts]") -> WheelFacts:
    from concurrent.futures import wait

    while wait([future], timeout=POLL_SECONDS).not_done:
        checkpoint()
    return future.result()
