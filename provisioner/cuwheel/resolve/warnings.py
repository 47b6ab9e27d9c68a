"""The sentences for what a plan leaves imperfect, and for the better wheels that it could not take."""

from collections.abc import Iterator
from functools import reduce
from operator import and_

from cuwheel.machine.model import ABSENT
from cuwheel.resolve.check import Check
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.kernels import lacks_kernels
from cuwheel.resolve.ranking import Ranking
from cuwheel.wheel.sources import rests_on_cuda_sources


def warnings_of(check: Check) -> Iterator[str]:
    for ranking in check.finder.rankings:
        entry = check.chosen.get(ranking.name)
        yield from _of_search(ranking, entry, check) if ranking.lookup else ()
        yield from _passed_over(ranking, entry)
    for name, twin in check.goal.left_out.items():
        cause = f"it would overwrite {twin.path}, which torch has from {twin.names[1]}"
        yield f"The dependency {name} was left out: {cause}."
    yield from _unmet(check)
    yield from _broken_dependants(check)
    if environment := check.state.environment:
        for other in environment.shadowing(check.changes.keys() | check.finder.requested):
            yield f"Python finds another {other.name} first: {other.directory}. Remove that."


def _of_search(ranking: Ranking, entry: Entry | None, check: Check) -> Iterator[str]:
    """Name the channels that failed, and what the chosen wheel lacks."""
    from cuwheel.resolve.wording.lines import failure_lines, later_elsewhere_lines

    yield from failure_lines(ranking.lookup, ranking.entries)
    if not entry:
        return
    wheel, files = entry.candidate, entry.candidate.unpacked.files if entry.candidate.unpacked else ()
    # An ordinary compiled package, such as cmake, may have CUDA sources as examples.
    is_extension = check.is_pinned(entry) or (wheel.facts.is_pure and wheel.name in check.finder.requested)
    if is_extension and lacks_kernels(wheel.facts) and rests_on_cuda_sources(files):
        yield (
            f"{wheel.name} has CUDA sources but no compiled kernels, so it needs nvcc when it runs. "
            "`cuwheel run` lends one."
        )
    elif not wheel.is_installed and ranking.order.kernels.is_stand_in(wheel):
        yield f"{wheel.facts.file} has no compiled kernels."
    elif lacks_kernels(wheel.facts) and ranking.order.kernels.precedes_kernels(wheel):
        yield f"{wheel.facts.file} has no CUDA code. Later releases do, and need another torch."
    bounds = [line.requirement.specifier for line in check.goal.lines_on(wheel.name)]
    for lag in ranking.lags(reduce(and_, bounds)) if wheel.name in check.finder.requested and bounds else ():
        if entry is lag.last and lag.newest not in {other.facts.version for other in ranking.entries}:
            yield f"{wheel.name} {lag.newest} is later, and has no wheel for this Python and platform."
    if check.finder.policy.upgrade:
        yield from later_elsewhere_lines(wheel, ranking.lookup)


def _passed_over(ranking: Ranking, chosen: Entry | None) -> Iterator[str]:
    read = (entry for entry in ranking.order.entries if entry.is_loaded or entry.facts.is_placeholder)
    misfit = next((entry for entry in read if entry.has_failed), None)
    if misfit and not (chosen and chosen.facts.version >= misfit.facts.version):
        problem = misfit.verdict.problems[0]
        yield f"{misfit.facts.file} was passed over: {problem.code}: {problem.message}"


def _unmet(check: Check) -> Iterator[str]:
    """Warn of requirements that are left unmet. --no-deps gets no such warning, but a lock does."""
    if not (check.goal.dependencies or check.goal.checks_torch):
        return
    for need in check.unmet:
        if need.requirement.url:
            cause = f"{need.by} has a direct URL requirement on {need.name}"
            yield f"{cause}, which was not installed. Pin it or install it."
        elif need.name in check.packages:
            yield f"{need.by} needs {need}, and gets {check.packages[need.name].version}."
        elif need.name != "torch" or check.finder.machine.torch == ABSENT:
            yield f"{need.by} needs {need}, which is not installed."


def _broken_dependants(check: Check) -> Iterator[str]:
    for need in check.broken:
        gets = (
            f"and gets {check.packages[need.name].version}"
            if need.name in check.packages
            else "which is removed"
        )
        yield f"{need.by} needs {need}, {gets}."
