"""Compile now what the driver would compile at a package's first use, and leave it in the driver's cache.

It works from the installed libraries, so it needs to know nothing of a package and runs none of its code.
Native code needs nothing. Run it as the user, and on the GPU, that will use the packages, and again
after a driver update.
"""

import argparse
import time
from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING

from cuwheel.cli.arguments import checked
from cuwheel.cli.display import progress_display
from cuwheel.cli.output import echo, warn
from cuwheel.core.errors import MisfitError
from cuwheel.core.formatting import counted

if TYPE_CHECKING:
    from cuwheel.environment.interpreter import Interpreter
    from cuwheel.operations.warm.run import WarmReport
from cuwheel.cli.target import add_python_argument, target_python

EXAMPLE = "cuwheel warm gsplat"


def configure(parser: argparse.ArgumentParser) -> None:
    from cuwheel.documents.validators import COUNT, NAME

    parser.add_argument(
        "names", metavar="NAME", nargs="*", type=checked(NAME.parse), help="installed packages (default: all)"
    )
    add_python_argument(parser)
    parser.add_argument(
        "--jobs",
        metavar="N",
        type=checked(COUNT.parse),
        help="processes at most (default: one for each core)",
    )


def run(args: argparse.Namespace) -> int:
    from cuwheel.environment.interpreter import read_interpreter

    return warm_installed(read_interpreter(target_python(args.python)), args.names, args.jobs)


def warm_installed(interpreter: "Interpreter", names: Collection[str], processes: int | None = None) -> int:
    from cuwheel.operations.warm.run import warm

    start = time.monotonic()
    with progress_display() as listener:
        warmed = warm(interpreter, names, processes=processes, listener=listener)
    _show(warmed, time.monotonic() - start)
    if failed := [result for result in warmed.results if result.error]:
        raise MisfitError(
            f"The driver did not compile {len(failed)} of {len(warmed.results)} fatbins. "
            f"The first is in {failed[0].job.library}: {failed[0].error}.",
            "`cuwheel doctor` says whether the driver is too old. If memory ran out, try --jobs 1.",
        )
    return 0


def _show(warmed: "WarmReport", seconds: float) -> None:
    from cuwheel.operations.warm.cache import LARGEST

    if not warmed.machine.gpus:
        problem = warmed.machine.driver_problem
        cause = f"The NVIDIA driver does not work: {problem}" if problem else "No GPU detected"
        warn(f"{cause}. Nothing was warmed; run `cuwheel warm` where the GPU is.")
    elif warmed.cache is None:
        echo("Nothing to warm: no kernel here needs JIT on this GPU.")
    else:
        for name, count in Counter(
            result.job.package for result in warmed.results if not result.error
        ).items():
            echo(f"{name}: {counted(count, 'fatbin')} compiled")
        echo(f"It took {seconds:.1f} s. The cache is {warmed.cache.directory}.")
        if warmed.cache_is_too_small:
            warn(
                f"The driver's cache of {warmed.cache.limit >> 20} MiB is too small to be sure of keeping "
                f"them. Empty it or set CUDA_CACHE_MAXSIZE={LARGEST}, and warm again."
            )
