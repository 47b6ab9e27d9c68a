"""Choose the headers of torch that one unit needs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .index import Index, enough_of
from .text import IDENTIFIER, IN_TORCH, read_text, uses_in

_CALLED = re.compile(r"(\w+)\s*[(<]")


class UnreadableError(Exception):
    """Not all of a unit's code can be seen: a macro or #include_next names a header, or one is in UTF-16."""


@dataclass
class Mentions:
    """What the files of a unit say. Those of torch's that are not indexed count as its own."""

    names: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    included: set[int] = field(default_factory=set)
    """The indexed headers that they include."""
    found_beside: set[int] = field(default_factory=set)
    """The included headers that are found by a relative path, so that no stub can stand in for them."""


def read_mentions(files: Iterable[Path], directories: Sequence[Path], top: Path, index: Index) -> Mentions:
    """Follow the includes of `files` through `directories`. `top` is torch's include directory."""
    start = os.path.realpath(top) + os.sep
    numbers = {start + path.replace("/", os.sep): number for number, path in enumerate(index.paths)}
    mentions, waiting = Mentions(), list(files)
    is_loose = False
    seen = set(map(os.path.realpath, waiting))
    for file in waiting:
        if "\0" in (text := read_text(file)).code:
            raise UnreadableError
        code = "\n".join([text.code, *(rest for name, rest in text.directives if name != "include")])
        mentions.names |= uses_in(code)
        if any(_qualifies_a_parameter(rest) for name, rest in text.directives if name == "define"):
            is_loose = True
        mentions.called.update(_CALLED.findall(code))
        for directive in (directive for directive in text.directives if directive.name.startswith("include")):
            if (name := directive.included) is None:
                raise UnreadableError
            beside = [file.parent] if directive.rest[0] == '"' else []
            place = next((place for place in (*beside, *directories) if os.path.isfile(place / name)), None)  # noqa: PTH113
            if place is None:
                continue
            real = os.path.normpath(Path(os.path.realpath(place), name))
            if real in numbers:
                mentions.included.add(numbers[real])
                mentions.found_beside.update([numbers[real]] if place in beside else [])
            elif real not in seen:
                seen.add(real)
                waiting.append(place / name)
    if is_loose:
        mentions.names |= {IN_TORCH, *(f"{name}(" for name in mentions.names)}
    return mentions


def _qualifies_a_parameter(definition: str) -> bool:
    """Whether a macro is like `#define MAKE(name) torch::name()`, so that any word may be a function."""
    parameters = re.match(r"\w+\((.*?)\)", definition)
    qualified = re.findall(r"\b(?:torch|at|c10)\s*::[\w\s:#]+", definition)
    return bool(
        parameters and set(IDENTIFIER.findall(parameters[1])) & set(IDENTIFIER.findall(" ".join(qualified)))
    )


def reachable(index: Index, starts: Iterable[int]) -> set[int]:
    found = set(starts)
    waiting = list(found)
    for header in waiting:
        new = [item for item in index.skeletons[header] if isinstance(item, int) and item not in found]
        found.update(new)
        waiting += new
    return found


def needed_headers(index: Index, mentions: Mentions) -> set[int]:
    """The headers to keep: each that declares a name that the unit uses, or that is needed with one.

    Any header that can change what those names mean is kept too.
    """
    present = reachable(index, mentions.included)
    tested = {line for header in present for line in index.skeletons[header] if isinstance(line, str)}
    names = mentions.names | uses_in(" ".join(line for line in tested if not line.startswith("#include")))
    completing = [pair for name in mentions.called for pair in index.completing.get(name, ())]
    conditional = [*index.conditional, *((defining, [[header]]) for header, defining in completing)]
    kept: set[int] = set()
    named = (
        header for rows in index.declarations_for(names, present.__contains__) for header in enough_of(rows)
    )
    waiting = [*named, *index.doubtful, *mentions.found_beside]
    while new := present.intersection(waiting) - kept:
        kept |= new
        waiting = [needed for header in new for needed in index.needs[header]]
        if present.intersection(waiting) <= kept:
            conditional = [row for row in conditional if row[0] not in kept]
            waiting = [header for header, groups in conditional if not any(map(kept.isdisjoint, groups))]
    return kept
