"""Compare a manifest with what an environment has already."""

import threading

from cuwheel.fetch.fetcher import Wanted
from cuwheel.fit.verdict import Verdict
from cuwheel.gather.catalog import Catalog
from cuwheel.gather.gathering import Arrival, Destination, Gathering
from cuwheel.gather.resolver import dependencies_at_hand
from cuwheel.install.damage import find_damage
from cuwheel.install.environment import Environment
from cuwheel.install.installed import Installed
from cuwheel.install.receipt import Receipt
from cuwheel.install.transaction import Transaction
from cuwheel.outcome import Outcome, Step
from cuwheel.pins.manifest import Entry
from cuwheel.wheel.facts import WheelFacts


class Survey:
    def __init__(self, environment: Environment, catalog: Catalog, *, reinstall: bool) -> None:
        self._environment = environment
        self._catalog = catalog
        self._torch = catalog.machine.torch if catalog.machine.has_torch else None
        self._reinstall = reinstall
        self._intact: set[str] = set()
        for name, entries in () if reinstall else catalog.entries.items():
            if len(copies := environment.copies_of(name)) == 1:
                self._look_at(copies[0], entries)

    def destination(self, change: Transaction) -> Destination:
        def receive(wheel: Arrival, stop: threading.Event) -> WheelFacts:
            receipt = Receipt(file=wheel.file, sha256=wheel.sha256, pinned=wheel.pinned, torch=self._torch)
            return change.stage(wheel.path, receipt, stop)

        markers, present = self._environment.interpreter.markers, self._environment.visible
        return Destination(receive, markers, present, self._intact, self._damaged_dependency)

    def outcome(self, gathering: Gathering) -> Outcome:
        steps = tuple(self._step(wheel, verdict) for wheel, verdict in gathering.wheels)
        hiding = self._environment.hiding({step.wheel.name for step in steps})
        warnings = [f"Python finds another {each.name} first: {each.folder}. Remove that." for each in hiding]
        return gathering.outcome(self._environment.interpreter.executable, steps, warnings)

    def _look_at(self, package: Installed, entries: list[Entry]) -> None:
        receipt = package.receipt
        if not (receipt and receipt.pinned and receipt.sha256 in (entry.sha256 for entry in entries)):
            return
        if self._is_damaged(package):
            return
        self._intact.add(receipt.sha256)
        for entry in entries:
            # Its symbols were judged against the torch of that day, and only its binaries have them.
            if entry.sha256 == receipt.sha256 and (entry.facts is None or receipt.torch != self._torch):
                from cuwheel.wheel.read import read_unpacked

                facts = read_unpacked(package.folder, file=entry.wheel.file, sha256=entry.sha256)
                self._catalog.learn(entry, facts)

    def _damaged_dependency(self, name: str) -> Wanted | None:
        """Only one that cuwheel installed, since its record says which wheel that was."""
        for package in self._environment.copies_of(name)[:1]:
            receipt = package.receipt
            if receipt and not receipt.pinned and (self._reinstall or self._is_damaged(package)):
                copies = dependencies_at_hand(self._catalog.whereabouts.folders)
                places = (copies[receipt.sha256],) if receipt.sha256 in copies else ()
                return Wanted(receipt.file, receipt.sha256, None, places, on_index=True)
        return None

    def _is_damaged(self, package: Installed) -> bool:
        return any(find_damage(package, self._environment.own, hashes=False))

    def _step(self, wheel: WheelFacts, verdict: Verdict | None) -> Step:
        if wheel.sha256 in self._intact:
            return Step(wheel, "kept", verdict)
        if not (copies := self._environment.copies_of(wheel.name)):
            return Step(wheel, "installed", verdict)
        if any(copy.receipt and copy.receipt.sha256 == wheel.sha256 for copy in copies):
            return Step(wheel, "repaired", verdict)
        return Step(wheel, "replaced", verdict, previous=str(copies[0].version))
