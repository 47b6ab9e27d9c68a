"""Hold a plan's new wheels to what requirements files demand of every package: hashes and URLs."""

from collections.abc import Iterable

from cuwheel.core.errors import InputError
from cuwheel.fetch.locations import hash_in, redacted
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.state import State
from cuwheel.sources.candidate import Candidate
from cuwheel.variants.specifiers import pins_one_version


def require_demands(goal: Goal, wheels: Iterable[Candidate], state: State) -> None:
    """Raise if a constraint names another place for a wheel, or a hash is demanded and not given."""
    unhashed = []
    for wheel in (wheel for wheel in wheels if not (wheel.manifest or state.has_copy(wheel))):
        _require_one_place(goal, wheel.name)
        if goal.requires_hashes and not _is_pinned_by_hash(goal, wheel.name):
            unhashed.append(f"{wheel.name}=={wheel.facts.version}")
    if unhashed:
        raise InputError(
            "As with pip, one --hash or --require-hashes demands a hash and == for all that is installed.\n"
            f"These lack one or the other: {', '.join(unhashed)}",
            "Add a line like `NAME==VERSION --hash=sha256:HEX`, or the line --no-require-hashes.",
        )


def _require_one_place(goal: Goal, name: str) -> None:
    lines = goal.lines_on(name)
    if url := next((line.url for line in lines if line.url), None):
        raise InputError(
            f"A constraint takes {name} from {redacted(url)}, which cuwheel cannot install here.",
            "Install that first, or remove the constraint.",
        ).about(name)
    places = {line.wheel for line in lines if line.wheel}
    if len(places) > 1 and any(line.wheel for line in lines if line in goal.constraints):
        raise InputError(f"A constraint and another line name different wheels of {name}.", "Remove one.")


def _is_pinned_by_hash(goal: Goal, name: str) -> bool:
    """Whether the lines on a package give one file or version, and a hash."""
    lines = goal.lines_on(name)
    sdists = [line.project for line in lines if line.project and line.project.archive]
    places = [*(line.wheel for line in lines if line.wheel), *(str(sdist.archive) for sdist in sdists)]
    is_pinned = places or pins_one_version(clause for line in lines for clause in line.requirement.specifier)
    has_hash = goal.hashes_of(name) or any(map(hash_in, places)) or any(sdist.sha256 for sdist in sdists)
    return bool(is_pinned and has_hash)
