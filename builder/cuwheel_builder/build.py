"""Build targets into an output directory. This is what `cuwheel build` does, without the printing."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cuwheel.core.errors import CuwheelError
from cuwheel.core.formatting import duration_text
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel_builder.compile.jobs import job_count
from cuwheel_builder.compile.options import BuildOptions
from cuwheel_builder.compile.report import BuildReport
from cuwheel_builder.finish.dist import is_up_to_date
from cuwheel_builder.launcher.config import Unit
from cuwheel_builder.recipe.targets import Target, needed_targets
from cuwheel_builder.toolchain.policy import cautions, require_buildable


@dataclass(frozen=True)
class BuildResult:
    target: Target
    report: BuildReport | None = None
    was_up_to_date: bool = False
    error: CuwheelError | None = None

    @property
    def units(self) -> Sequence[Unit]:
        return self.report.finished if self.report else ()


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
        for each in (*needed_targets(target), target):
            require_buildable(each)
    results = []
    for target in targets:
        try:
            # Even a plan or a shard needs these wheels whole, as its configure step uses them.
            for needed in needed_targets(target):
                _build_one(needed, replace(options, shard=None, plan=False, rebuild=False), listener)
            torches = {other.torch for other in targets if other.shares_device_code(target)}
            reuse_ptx = target.recipe.build.reuse_ptx and len(torches) > 1
            result = _build_one(target, replace(options, reuse_ptx=reuse_ptx), listener)
        except CuwheelError as error:
            if len(targets) == 1 or (options.deadline and time.monotonic() >= options.deadline):
                raise
            result = BuildResult(target, error=error)
        results.append(result)
        on_result(result)
    return results


def _build_one(target: Target, options: BuildOptions, listener: Listener) -> BuildResult:
    if not (options.rebuild or options.plan) and is_up_to_date(target, options.out):
        return BuildResult(target, was_up_to_date=True)
    # Imported late, so that a run with nothing to do does not load the toolchain's libraries.
    from cuwheel_builder.build_wheel import build_wheel
    from cuwheel_builder.compile.discovery import MisnamedError

    build = target.recipe.build
    listener(Progress("compile", str(target)))
    for caution in cautions(target):
        listener(Progress("warning", caution))
    if build.cpu_time and not (options.plan or options.shard or options.on_cluster):
        seconds = build.cpu_time / (options.jobs or job_count(build.memory_per_job))
        listener(
            Progress("note", f"expect roughly {duration_text(seconds)} of compiling from an empty cache")
        )
    # A draft can only guess a name or a version that setup.py works out. Discovery corrects that, and the
    # final pass corrects a discovery that is out of date.
    for _ in range(2 if target.recipe.is_draft else 0):
        try:
            return BuildResult(target, build_wheel(target, options, listener))
        except MisnamedError as built:
            listener(Progress("note", f"the source calls itself {built.name} {built.version}"))
            target = replace(target, recipe=replace(target.recipe, name=built.name, version=built.version))
    return BuildResult(target, build_wheel(target, options, listener))
