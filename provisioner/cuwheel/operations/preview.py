"""Say what an install or a download will do, with its dependencies and sizes, before it downloads."""

from dataclasses import replace
from pathlib import Path

from cuwheel.core.errors import CancelledError, CuwheelError
from cuwheel.fetch.connection import Connection
from cuwheel.machine.model import Machine
from cuwheel.operations.options import Selection
from cuwheel.resolve.outcome import Outcome
from cuwheel.resolve.request import Request
from cuwheel.resolve.resolver import resolve
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.locate import download_sizes


def preview(
    selection: Selection,
    request: Request,
    machine: Machine,
    state: InstalledState,
    connection: Connection,
    place: Path,
) -> Outcome | None:
    """It goes by names and metadata. None for a refusal, which the real attempt can explain better."""
    try:
        plan = resolve(
            request,
            machine,
            state,
            in_full=True,
            dependencies=selection.dependencies,
            force=selection.force,
        )
        plan.require_complete()
    except CancelledError:
        raise
    except CuwheelError:
        return None
    sizes = download_sizes([each.candidate for each in plan.changes], connection, offline=selection.offline)
    return replace(plan.outcome(place), downloads=sizes)
