"""One change of an environment: stage wheels beside it, then swap them all in or none."""

import json
import shutil
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel import process
from cuwheel.errors import MisfitError, UnchangeableError
from cuwheel.install.environment import Environment
from cuwheel.install.installed import Installed
from cuwheel.install.journal import Journal
from cuwheel.install.links import Links
from cuwheel.install.moves import files_leaving, plan_swap, refuse_if_loaded
from cuwheel.install.places import is_link, unlimited
from cuwheel.install.receipt import Receipt
from cuwheel.install.recovery import locked_environment
from cuwheel.install.swap import Move, Swap, merge
from cuwheel.install.work import WorkDirectories
from cuwheel.outcome import Outcome
from cuwheel.progress import Listener
from cuwheel.wheel.facts import WheelFacts

if TYPE_CHECKING:
    from cuwheel.install.unpack import Staged

_COMPILE = (
    "import compileall, json, sys\nfor path in json.load(sys.stdin): compileall.compile_file(path, quiet=2)"
)


@contextmanager
def transaction(
    environment: Environment, listener: Listener, *, dry_run: bool = False
) -> Iterator["Transaction"]:
    """Lock the environment, unless this is a dry run. Only `commit` changes it."""
    if dry_run:
        yield Transaction(environment, Journal(environment.places), listener)
        return
    with locked_environment(environment.interpreter, listener) as journal:
        yield Transaction(environment, journal, listener)


class Transaction:
    def __init__(self, environment: Environment, journal: Journal, listener: Listener) -> None:
        self._environment = environment
        self._journal = journal
        self._listener = listener
        self._work = WorkDirectories(environment.places)
        self._staged: dict[str | None, Staged] = {}
        self._committed: list[Staged] = []

    def stage(self, wheel: Path, receipt: Receipt, stop: threading.Event) -> WheelFacts:
        """Threads may call this at once."""
        from cuwheel.install.unpack import unpack

        staged = unpack(wheel, receipt, self._environment, self._work.new_path, self._listener, stop)
        self._staged[receipt.sha256] = staged
        return staged.facts

    def commit(self, outcome: Outcome) -> Outcome:
        """Make `outcome` true, and add to its warnings. Other staged wheels are dropped."""
        if not outcome.changed:
            return outcome
        arriving = [self._staged[step.wheel.sha256] for step in outcome.steps if step.action != "kept"]
        places, names = self._environment.places, {staged.facts.name for staged in arriving}
        old = [package for package in self._environment.own if package.name in names]
        staying = [package for package in self._environment.own if package.name not in names]
        links = Links(places, self._environment.own)
        leaving = files_leaving(old, staying, places, links)
        swap = plan_swap(leaving, self._merged(arriving), places, self._beside)
        overwritten = {path for _, path in swap.arrivals if path not in leaving and unlimited(path).is_file()}
        new = {path: digest for staged in arriving for path, digest in staged.digests.items()}
        links.refuse_overwriting_edits(overwritten, new)
        refuse_if_loaded(leaving | overwritten)
        warnings = (*_overwrites(arriving, staying if overwritten else ()), *_replaced_links(leaving))
        self._journal.apply(Swap(swap.departures, list(map(self._on_one_disk, swap.arrivals))))
        self._committed = arriving
        return replace(outcome, warnings=outcome.warnings + warnings)

    def compile_bytecode(self) -> None:
        """As with pip, a file that does not compile is no failure."""
        sites = self._environment.places.sites
        files = (path for staged in self._committed for path in staged.digests if path.suffix == ".py")
        modules = [str(path) for path in files if self._environment.places.root_of(path) in sites]
        if modules:
            command: list[str | Path] = [self._environment.interpreter.executable, "-I", "-c", _COMPILE]
            process.run(command, stdin=json.dumps(modules), error=UnchangeableError, doing="compile bytecode")

    def _merged(self, arriving: Sequence["Staged"]) -> dict[Path, Path]:
        _refuse_file_for_directory(arriving)
        trees: dict[Path, Path] = {}
        for staged in arriving:
            for root, tree in staged.trees.items():
                if trees.setdefault(root, tree) != tree:
                    merge(tree, trees[root])
        return trees

    def _beside(self, path: Path) -> Path:
        """An unused path that a rename can reach from `path`, also behind a link or a mount point."""
        root = self._environment.places.root_of(path)
        assert root is not None
        return self._work.new_path(root if _is_one_disk(root, path.parent) else path.parent)

    def _on_one_disk(self, arrival: Move) -> Move:
        """Copy what is staged on another disk than its target now, so that the swap only renames."""
        if _is_one_disk(arrival.source, arrival.target.parent):
            return arrival
        copy = self._beside(arrival.target)
        shutil.move(unlimited(arrival.source), unlimited(copy))
        return Move(copy, arrival.target)


def _is_one_disk(*paths: Path) -> bool:
    # A file in a container's overlay may report the device of its layer, but a directory does not.
    directories = (path if unlimited(path).is_dir() else path.parent for path in paths)
    return len({unlimited(directory).stat().st_dev for directory in directories}) == 1


def _refuse_file_for_directory(arriving: Sequence["Staged"]) -> None:
    owners = {path: staged for staged in arriving for path in staged.digests} if len(arriving) > 1 else {}
    for directory, staged in {path.parent: staged for path, staged in owners.items()}.items():
        if clash := next((path for path in (directory, *directory.parents) if path in owners), None):
            raise MisfitError(
                f"{clash} is a file in {owners[clash].facts.name} and a directory in {staged.facts.name}.",
                "They cannot share an environment. Name one of them after the manifest.",
            )


def _overwrites(arriving: Sequence["Staged"], staying: Sequence[Installed]) -> Iterator[str]:
    """A warning for each package, old or new, that loses a file to a later wheel."""
    new = {
        path: (staged.facts.name, digest) for staged in arriving for path, digest in staged.digests.items()
    }
    owned = [(each.name, {row.path: row.digest for row in each.rows or ()}) for each in staying]
    for name, digests in [*owned, *((staged.facts.name, staged.digests) for staged in arriving)]:
        if lost := [path for path, digest in digests.items() if path in new and new[path][1] != digest]:
            more = f" and {len(lost) - 1} more files" if len(lost) > 1 else ""
            yield f"{new[lost[0]][0]} overwrote {lost[0]}{more} of {name} with other contents."


def _replaced_links(leaving: Collection[Path]) -> Iterator[str]:
    for link in sorted(path for path in leaving if is_link(path) and unlimited(path).is_dir()):
        yield f"{link} was a link to {link.resolve()}. The link was removed, and that directory is unchanged."
