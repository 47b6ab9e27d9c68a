"""Say why several packages do not fit, with each cause and each remedy once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from cuwheel.core.formatting import name_list
from cuwheel.fit import advice
from cuwheel.fit.verdict import Problem

T = TypeVar("T")

_CAUSES_SHOWN = 7
_REMEDIES_SHOWN = 5
_USE = re.compile(f"{advice.USE_A_WHEEL} (.*)\\.")
_BUILD = re.compile(f"{advice.OR_BUILD_ONE} cuwheel build (\\S+)(.*)")
_DRIVER = re.compile(f"{advice.UPDATE_DRIVER} (\\d+) or newer\\.")


def cause_lines(problems: Mapping[str, Sequence[Problem]]) -> list[str]:
    """A line names its packages unless it holds for all. Each code comes once before any is repeated."""
    causes = _sharing({name: [(e.code, e.message) for e in some] for name, some in problems.items()})
    firsts = {code: (code, message) for code, message in reversed(causes)}.values()
    lines = [
        f"{code} ({name_list(names)}): {message}" if len(names) < len(problems) else f"{code}: {message}"
        for (code, message), names in sorted(causes.items(), key=lambda each: each[0] not in firsts)
    ]
    return _at_most(_CAUSES_SHOWN, lines, "causes")


def remedy_lines(fixes: Mapping[str, Iterable[str]]) -> list[str]:
    """Merge the packages' fixes. Those that build with the same flags become one command.

    Only the newest driver is asked for, since it serves them all.
    """
    kinds: list[str] = []
    builds: dict[str, list[str]] = {}
    drivers: dict[int, str] = {}
    others = []
    lines = {name: [line for fix in some for line in fix.splitlines()] for name, some in fixes.items()}
    for line, names in _sharing(lines).items():
        if match := _USE.fullmatch(line):
            kinds.append(match[1])
        elif match := _BUILD.fullmatch(line):
            builds.setdefault(match[2], []).append(match[1])
        elif match := _DRIVER.fullmatch(line):
            drivers[int(match[1])] = line
        elif len(names) == len(fixes) or line == advice.OTHER_INTERPRETER:
            others.append(line)
        elif not line.startswith(advice.OR_CHANGE_TORCH):  # One's torch may be wrong for the next.
            others.append(f"{name_list(names)}: {line}")
    merged = [drivers[max(drivers)]] if drivers else []
    merged += [f"Use wheels built {name_list(kinds)}."] if kinds else []
    merged += (
        f"To build for this machine: cuwheel build {' '.join(recipes)}{flags}"
        for flags, recipes in builds.items()
    )
    return _at_most(_REMEDIES_SHOWN, [*merged, *others], "remedies")


def _sharing(items: Mapping[str, Iterable[T]]) -> dict[T, list[str]]:
    """The packages that have each item."""
    names: dict[T, list[str]] = {}
    for name, some in items.items():
        for item in dict.fromkeys(some):
            names.setdefault(item, []).append(name)
    return names


def _at_most(count: int, lines: list[str], what: str) -> list[str]:
    return (
        lines
        if len(lines) <= count
        else [*lines[: count - 1], f"... and {len(lines) - count + 1} more {what}."]
    )
