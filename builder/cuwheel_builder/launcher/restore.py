"""Give a unit that does not compile the removed APIs that its errors name.

A unit is first compiled as it is, so one that needs nothing gets nothing, and keeps its bytes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .command import Argument
from .config import Restoration
from .rewrite import is_own
from .running import ProcessResult

Attempt = Callable[[Sequence[Restoration]], ProcessResult]


def attempt_until_restored(
    attempt: Attempt, offered: Sequence[Restoration]
) -> tuple[ProcessResult, list[Restoration]]:
    """Repeat `attempt` while its errors name more APIs. Return the last result, at the cost of all."""
    chosen: list[Restoration] = []
    seconds = 0.0
    while True:
        ended = attempt(chosen)
        seconds += ended.cpu_seconds
        output = ended.output.decode(errors="replace")
        needed = [api for api in offered if api in chosen or (ended.status and api.symptom.is_in(output))]
        if needed == chosen:
            return ended._replace(cpu_seconds=seconds), chosen
        chosen = needed


def with_restored(tool: str, flags: Sequence[Argument], chosen: Sequence[Restoration]) -> list[Argument]:
    """The shadows come after the source's own directories, so that they hide none of its headers."""
    is_foreign = (arg.flag == "-I" and not is_own(str(arg.value)) for arg in flags)
    place = next((place for place, foreign in enumerate(is_foreign) if foreign), len(flags))
    shadows = [Argument("-I", api.directory) for api in chosen if api.directory]
    forced = [Argument("-FI" if tool == "cl" else "-include", api.header) for api in chosen if api.header]
    return [*flags[:place], *shadows, *flags[place:], *forced]
