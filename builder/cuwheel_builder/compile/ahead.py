"""Compile a build's units side by side, longest first, where its own build would take them one at a time.

torch's BuildExtension does that with `use_ninja=False`, which many packages set. The calls that the discovery
pass has saved are replayed into the cache, and the source's own build then only links.
"""

import os
from collections.abc import Sequence
from contextlib import suppress

from cuwheel.core.formatting import counted
from cuwheel.core.progress import Progress
from cuwheel_builder.compile.costs import likely_unit_seconds
from cuwheel_builder.compile.passes import BackendRunner
from cuwheel_builder.compile.shards import balanced_shares
from cuwheel_builder.launcher.config import Unit


class _UnitFailedError(Exception):
    pass


def compile_ahead(runner: BackendRunner) -> Sequence[Unit]:
    """Return the units that are now in the cache. The source's own build meets and reports any failure."""
    root, target, units = runner.root, runner.root.toolchain.target, runner.units()
    is_serial = bool(target.torch) and not (target.windows or any(unit.has_depfile for unit in units))
    if not is_serial or min(runner.jobs, len(units)) < 2:
        return ()
    runner.listener(Progress("note", f"compiling {counted(len(units), 'unit')}, {runner.jobs} at a time"))
    (keys,), report = balanced_shares(likely_unit_seconds(target, units), 1), runner.watcher(len(units))

    def watch() -> None:
        report()
        if any(unit.outcome in ("failed", "out-of-memory") for unit in runner.units()):
            raise _UnitFailedError

    command = [str(root.path / "tools/replay"), "compile", str(runner.jobs), *keys]
    with suppress(_UnitFailedError):
        runner.supervisor.run(command, root.path, os.environ | {"TMPDIR": str(root.path / "tmp")}, watch)
    return runner.done()
