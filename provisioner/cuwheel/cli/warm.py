"""Compile now what the driver would compile at a package's first use, and leave it in the driver's cache.

It works from the installed libraries, so it needs to know nothing of a package and runs none of its code.
Native code needs nothing. Run it as the user, and on the GPU, that will use the packages, and again
after a driver update.
"""

import argparse
import functools
import sys
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cuwheel.cli.arguments import checked
from cuwheel.cli.display import counted
from cuwheel.cli.output import is_terminal, say, tell, warn
from cuwheel.errors import MisfitError

if TYPE_CHECKING:
    from cuwheel.machine.interpreter import Interpreter
    from cuwheel.warm.run import Listener, Warmed

EXAMPLE = "cuwheel warm gsplat"


def configure(parser: argparse.ArgumentParser) -> None:
    from cuwheel.documents.spellings import COUNT, NAME

    parser.add_argument(
        "names", metavar="NAME", nargs="*", type=checked(NAME.parse), help="installed packages (default: all)"
    )
    parser.add_argument("--python", metavar="EXE", help="the interpreter or environment (default: cuwheel's)")
    parser.add_argument(
        "--jobs",
        metavar="N",
        type=checked(COUNT.parse),
        help="processes at most (default: one for each core)",
    )


def run(args: argparse.Namespace) -> int:
    from cuwheel.machine.interpreter import read_interpreter

    return warm_installed(read_interpreter(args.python), args.names, args.jobs)


def warm_installed(interpreter: "Interpreter", names: Collection[str], processes: int | None = None) -> int:
    from cuwheel.warm.run import warm

    start = time.monotonic()
    with _progress() as listener:
        warmed = warm(interpreter, names, processes=processes, listener=listener)
    _show(warmed, time.monotonic() - start)
    if failed := [outcome for outcome in warmed.outcomes if outcome.error]:
        raise MisfitError(
            f"The driver did not compile {len(failed)} of {len(warmed.outcomes)} fatbins. "
            f"The first is in {failed[0].job.library}: {failed[0].error}.",
            "`cuwheel doctor` says whether the driver is too old. If memory ran out, try --jobs 1.",
        )
    return 0


def _show(warmed: "Warmed", seconds: float) -> None:
    from cuwheel.warm.cache import LARGEST

    if not warmed.machine.gpus:
        problem = warmed.machine.driver_problem
        cause = f"The NVIDIA driver does not work: {problem}" if problem else "No GPU is in sight"
        warn(f"{cause}. Nothing was warmed; run `cuwheel warm` where the GPU is.")
    elif warmed.cache is None:
        say("Nothing to warm: no kernel here needs JIT on this GPU.")
    else:
        for name, count in Counter(each.job.package for each in warmed.outcomes if not each.error).items():
            say(f"{name}: {counted(count, 'fatbin')} compiled")
        say(f"It took {seconds:.1f} s. The cache is {warmed.cache.folder}.")
        if warmed.cache_is_too_small:
            warn(
                f"The driver's cache of {warmed.cache.limit >> 20} MiB is too small to be sure of keeping "
                f"them. Empty it or set CUDA_CACHE_MAXSIZE={LARGEST}, and warm again."
            )


@contextmanager
def _progress() -> Iterator["Listener"]:
    if not is_terminal(sys.stderr):
        once = functools.cache(tell)
        yield lambda done, total: once(f"compiling PTX: {10 * done // max(total, 1) * 10}%")
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("compiling PTX", visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)
