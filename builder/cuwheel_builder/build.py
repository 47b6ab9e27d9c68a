"""Build targets into an output directory. This is what `cuwheel build` does, without the printing."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cuwheel.errors import CuwheelError
from cuwheel.progress import Listener, Progress, null_listener
from cuwheel_builder.compile.options import BuildOptions
from cuwheel_builder.finish.dist import is_up_to_date
from cuwheel_builder.launcher.config import Unit
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.policy import require_buildable


@dataclass(frozen=True)
class BuildResult:
    target: Target
    units: Sequence[Unit] = ()
    was_up_to_date: bool = False
    error: CuwheelError | None = None


def build_targets(
    targets: Sequence[Target],
    options: BuildOptions,
    listener: Listener = null_listener,
    on_result: Callable[[BuildResult], None] = lambda _: None,
) -> list[BuildResult]:
    """Build each target that is not up to date, and pass its result to `on_result` as it ends.

    A failure becomes that target's `error` and the others go on. It is raised instead if there is no other
    target, or no time left.
    """
    for target in targets:
        require_buildable(target)
    results = []
    for target in targets:
        try:
            result = _build_one(target, options, listener)
        except CuwheelError as error:
            if len(targets) == 1 or (options.deadline and time.monotonic() >= options.deadline):
                raise
            result = BuildResult(target, error=error)
        results.append(result)
        on_result(result)
    return results


def _build_one(target: Target, options: BuildOptions, listener: Listener) -> BuildResult:
    if not options.rebuild and is_up_to_date(target, options.out):
        return BuildResult(target, was_up_to_date=True)
    # Imported late, so that a run with nothing to do does not load the toolchain's libraries.
    from cuwheel_builder.build_wheel import build_wheel

    listener(Progress("compile", str(target)))
    if target.recipe.caution:
        listener(Progress("warning", target.recipe.caution.strip()))
    return BuildResult(target, build_wheel(target, options, listener))
