"""Copy a plan's wheels into a directory from which another machine installs with no network."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.core.files import replacing, sha256_of
from cuwheel.core.progress import Listener
from cuwheel.machine.model import Machine
from cuwheel.manifest.directory import record_wheels
from cuwheel.manifest.model import ManifestEntry
from cuwheel.manifest.sums import DEPENDENCIES, SUMS_NAME, read_sums
from cuwheel.operations.options import Selection
from cuwheel.operations.preview import preview
from cuwheel.operations.request import open_request
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.outcome import Outcome, PlanListener
from cuwheel.resolve.plan import InstallPlan
from cuwheel.resolve.request import Request
from cuwheel.resolve.resolver import resolve
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate


def download(
    selection: Selection, machine: Machine, out: Path, listener: Listener, on_plan: PlanListener | None = None
) -> Outcome:
    def as_download(outcome: Outcome) -> Outcome:
        return replace(
            outcome, place=out, steps=tuple(replace(e, action="downloaded") for e in outcome.steps)
        )

    tell = (lambda outcome: on_plan(as_download(outcome))) if on_plan else None
    with downloaded_plan(selection, machine, listener, tell) as (request, plan):
        _copy_plan(plan, out, {each.name for each in request.requirements or ()})
    return as_download(plan.outcome(out))


@contextmanager
def downloaded_plan(
    selection: Selection, machine: Machine, listener: Listener, on_plan: PlanListener | None = None
) -> Iterator[tuple[Request, InstallPlan]]:
    """Plan for a machine that has only torch. The wheels stay in the cache until the block ends."""
    offline, state = selection.offline, InstalledState.of_machine(machine)
    policy = replace(
        selection.search.policy, old_cache=False
    )  # It may hold another project's private wheels.
    selection = replace(selection, search=replace(selection.search, policy=policy))
    with open_request(selection, state.markers, machine.prefix, listener) as (request, connection):
        if on_plan and (planned := preview(selection, request, machine, state, connection, Path())):
            on_plan(planned)
        with Downloader(WheelLoader(connection, offline=offline)) as downloader:
            plan = resolve(
                request,
                machine,
                state,
                downloader=downloader,
                dependencies=selection.dependencies,
                force=selection.force,
            )
            plan.require_complete()
            yield request, plan


def _copy_plan(plan: InstallPlan, out: Path, requested: Collection[str]) -> None:
    entries, others, copies = [], {}, {}
    for planned in plan.wheels:
        wheel = planned.candidate
        if planned.is_from_source or wheel.name in requested:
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
