"""Copy a plan's wheels into a directory from which another machine installs with no network."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.core.files import replacing, sha256_of
from cuwheel.core.progress import Listener
from cuwheel.installing.builds import Builds
from cuwheel.machine.model import Machine
from cuwheel.manifest.directory import record_wheels
from cuwheel.manifest.model import ManifestEntry
from cuwheel.manifest.sums import DEPENDENCIES, SUMS_NAME, read_sums
from cuwheel.operations.goals import open_goal
from cuwheel.operations.options import Request
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.outcome import Outcome, PlanListener
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.planner import announce, plan
from cuwheel.resolve.state import State
from cuwheel.sources.candidate import Candidate


def download(
    request: Request, machine: Machine, out: Path, listener: Listener, on_plan: PlanListener | None
) -> Outcome:
    def as_download(outcome: Outcome) -> Outcome:
        steps = (replace(step, action="downloaded") for step in outcome.steps)
        return replace(outcome, place=out, steps=tuple(steps))

    tell = (lambda outcome: on_plan(as_download(outcome))) if on_plan else None
    with downloaded_plan(request, machine, listener, tell) as planned:
        _copy_plan(planned, out)
    return as_download(planned.outcome(out))


@contextmanager
def downloaded_plan(
    request: Request,
    machine: Machine,
    listener: Listener,
    on_plan: PlanListener | None = None,
    *,
    may_take_torch: bool = False,
) -> Iterator[Plan]:
    """Plan for a machine that has only torch. The wheels stay in the cache until the block ends."""
    # An old cache may hold another project's private wheels.
    state, policy = State(machine), replace(request.search.policy, old_cache=False)
    request = replace(request, search=replace(request.search, policy=policy))
    with (
        open_goal(request, state.markers, machine.prefix, listener) as (goal, session),
        WheelLoader(
            session, builder=Builds(machine.executable if machine.loader else None, session)
        ) as loader,
    ):
        if may_take_torch:  # `pin` asks for that, and can pin only a wheel that is published.
            goal = replace(goal, finds_torch=True, builds_unasked=False)
        if on_plan:
            announce(plan(goal, state, session), Path(), session, on_plan)
        yield plan(goal, state, session, loader).complete()


def _copy_plan(whole: Plan, out: Path) -> None:
    entries, others, copies = [], {}, {}
    for planned in whole.changes:
        wheel = planned.candidate
        if planned.verdict or planned.is_requested:
            file = wheel.path_in_source or wheel.facts.file
            entries.append(replace(ManifestEntry.of(wheel.facts), file=file))
        else:
            file = f"{DEPENDENCIES}/{wheel.facts.file}"
            others[file] = wheel.sha256
        copies[file] = wheel
    _refuse_overwriting(copies, out)
    for file, wheel in copies.items():
        _copy(wheel, out / file)
    record_wheels(out, entries, others=others)


def _refuse_overwriting(copies: Mapping[str, Candidate], out: Path) -> None:
    """Another wheel of the same name stays. Only a damaged copy of the listed one is written again."""
    listed = read_sums(out / SUMS_NAME) if (out / SUMS_NAME).is_file() else {}
    for file, wheel in copies.items():
        if (
            listed.get(file) != wheel.sha256
            and (out / file).is_file()
            and sha256_of(out / file) != wheel.sha256
        ):
            raise InputError(
                f"{out / file} is another wheel of the same name, so nothing was copied.",
                "Move it away, or give --out another directory.",
            )


def _copy(wheel: Candidate, path: Path) -> None:
    assert wheel.file is not None
    if not (path.is_file() and sha256_of(path) == wheel.sha256):
        with replacing(path) as draft:
            if sha256_of(shutil.copyfile(wheel.file, draft)) != wheel.sha256:
                raise IntegrityError(f"{path} was damaged as it was copied.", "Check that disk.")
