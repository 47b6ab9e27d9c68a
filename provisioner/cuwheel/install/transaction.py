"""One change of an environment: stage wheels beside it, then swap them all in or none."""

import errno
import itertools
import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel import process
from cuwheel.errors import UnchangeableError
from cuwheel.install.environment import Environment
from cuwheel.install.installed import Installed
from cuwheel.install.journal import Journal, merge
from cuwheel.install.moves import CLOSE_IT, files_leaving, plan_swap, refuse_if_loaded
from cuwheel.install.places import WORK, is_there, unlimited
from cuwheel.install.receipt import Receipt
from cuwheel.outcome import Outcome
from cuwheel.progress import Listener, Progress
from cuwheel.turns import turn_at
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
    """Wait for the environment's turn and settle what an earlier run left. Only `commit` changes it."""
    journal = Journal(environment.places)
    if dry_run:
        yield Transaction(environment, journal, listener)
        return
    try:
        with ExitStack() as cleanup:
            environment.places.purelib.mkdir(parents=True, exist_ok=True)
            # Who may not write the lock's file cannot change anything either, and may find nothing to do.
            with suppress(PermissionError):
                cleanup.enter_context(turn_at(environment.places.purelib, listener))
            if journal.is_half_done():
                listener(
                    Progress("note", "An earlier install was cut short. Putting back what it had moved.")
                )
            journal.settle()
            cleanup.callback(journal.settle)
            yield Transaction(environment, journal, listener)
    except OSError as failure:
        raise _unchangeable(failure, environment, journal) from failure


class Transaction:
    def __init__(self, environment: Environment, journal: Journal, listener: Listener) -> None:
        self._environment = environment
        self._journal = journal
        self._listener = listener
        # Apart from whatever an earlier run could not delete.
        self._work = Path(WORK, os.urandom(3).hex())
        self._numbers = itertools.count()
        self._staged: dict[str | None, Staged] = {}
        self._committed: list[Staged] = []

    def stage(self, wheel: Path, receipt: Receipt, stop: threading.Event) -> WheelFacts:
        """Threads may call this at once."""
        from cuwheel.install.unpack import unpack

        staged = unpack(wheel, receipt, self._environment, self._free_place, self._listener, stop)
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
        leaving = files_leaving(old, staying, places)
        swap = plan_swap(leaving, self._merged(arriving), places, self._aside)
        overwritten = {path for _, path in swap.arrivals if path not in leaving and unlimited(path).is_file()}
        refuse_if_loaded(leaving | overwritten)
        warnings = tuple(_overwritten(arriving, staying)) if overwritten else ()
        self._journal.apply(swap)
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
        trees: dict[Path, Path] = {}
        for staged in arriving:
            for root, tree in staged.trees.items():
                if trees.setdefault(root, tree) != tree:
                    merge(tree, trees[root])
        return trees

    def _aside(self, path: Path) -> Path:
        root = self._environment.places.root_of(path)
        assert root is not None
        return self._free_place(root)

    def _free_place(self, root: Path) -> Path:
        if not is_there(root / self._work):
            unlimited(root / self._work).mkdir(parents=True, exist_ok=True)
        return root / self._work / str(next(self._numbers))


def _overwritten(arriving: Sequence["Staged"], staying: Sequence[Installed]) -> Iterator[str]:
    new = {
        path: (staged.facts.name, digest) for staged in arriving for path, digest in staged.digests.items()
    }
    for package in staying:
        lost = [row.path for row in package.rows or () if row.path in new and new[row.path][1] != row.digest]
        if lost:
            more = f" and {len(lost) - 1} more files" if len(lost) > 1 else ""
            yield f"{new[lost[0]][0]} overwrote {lost[0]}{more} of {package.name} with other contents."


def _unchangeable(failure: OSError, environment: Environment, journal: Journal) -> UnchangeableError:
    cause = f"{failure.filename or 'A file'}: {failure.strerror or failure}."
    if failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        fix = "Free some space on the disks of the environment and of the cache (`cuwheel cache clean`)."
    elif isinstance(failure, PermissionError) and os.name == "nt":
        fix = f"{CLOSE_IT} If none does, check that you may write there."
    else:
        fix = "Check that you may write there, or choose an environment of your own with --python."
    if journal.is_half_done():
        state = "It is half changed, and the next `cuwheel install` puts it back first."
    else:
        state = "It is as it was."
    python = environment.interpreter.executable
    return UnchangeableError(f"The environment of {python} cannot be changed. {state}\n{cause}", fix)
