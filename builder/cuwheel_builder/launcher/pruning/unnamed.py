"""Work out when a header can change what a unit means, although the unit names nothing in it.

Leaving out any other header ends in a compiler's error, after which the full headers are used. These would
pass in silence: an operator, an overload, a specialisation such as a pybind11 type caster, the body of
an inline function, and the definition of a class that decides between overloads. Each can take effect only
if the classes that it is about are there.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .declarations import Declaration
from .index import Index
from .text import IDENTIFIER

_HEAD = re.compile(r"[\w>&*]\s+[&*]?(\w+)\(([^;{}()]*)")
"""The name and the parameters of a function or a method, where it is declared."""

Group = list[int]
"""Headers of which any one will do."""


@dataclass
class Header:
    number: int
    declared: list[Declaration]
    code: str = ""
    uses: set[str] = field(default_factory=set)
    tested: set[str] = field(default_factory=set)
    """The names in its #if lines, less its own macros."""
    macros: dict[str, str] = field(default_factory=dict)
    """The definition of each macro, after its name."""
    library: str | None = None
    """The library that it is of, if torch only bundles it. That is kept or left out whole."""
    below: int = 0
    """A bit for itself, and for each header that it includes, however indirectly."""

    def sees(self, other: int) -> int:
        return self.below >> other & 1


def conditions(index: Index, headers: Sequence[Header]) -> list[tuple[int, list[Group]]]:
    """See `Index.conditional`."""
    finder, rows = _Finder(index, headers), []
    for header in headers:
        found = (finder.groups(header, declaration) for declaration in header.declared)
        possible = {
            tuple(sorted({tuple(group) for group in groups}))
            for groups in found
            if groups is not None and all(group and group != [header.number] for group in groups)
        }
        rows += [(header.number, list(map(list, groups))) for groups in sorted(possible)]
    return rows


class _Finder:
    def __init__(self, index: Index, headers: Sequence[Header]) -> None:
        self._index = index
        self._libraries: dict[str, Group] = defaultdict(list)
        self._opening: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self._named: dict[str, list[tuple[int, Declaration]]] = defaultdict(list)
        self._callers: dict[str, list[Header]] = defaultdict(list)
        shared = {
            f"{name}(" for name, rows in index.declared.items() if any(row[1] == "overload" for row in rows)
        }
        for header in headers:
            self._libraries[header.library or ""].append(header.number)
            for call in shared & index.with_macros(header.uses.union(header.macros)):
                self._callers[call[:-1]].append(header)
            for found in header.declared:
                self._named[found.name].append((header.number, found))
                if found.kind in ("class", "alias", "value", "function"):
                    self._opening[found.namespace].add(header.number)

    def groups(self, header: Header, found: Declaration) -> list[Group] | None:
        """What must be kept for a declaration to take effect unnamed. None if it never does."""
        kind, namespace, name, about, _ = found
        if (library := header.library or "".join(namespace[:1])) and library in self._libraries:
            return [self._libraries[library]]
        if kind == "using namespace":
            return None if namespace else []
        if kind == "function" and namespace[:1] != ("std",):
            return self._for_an_overload(header, found)
        if (namespace, name) == (("std",), "hash"):
            return None  # Without it, std::hash of that class is an error.
        if kind == "macro call" and (
            bundled := set(self._headers_of(name, "macro")).difference(self._libraries[""])
        ):
            return [sorted(bundled)]
        if kind == "unnamed" and name and namespace[:1] != ("std",):
            named, about = list(filter(None, [self._headers_of(name, "class", "forward")])), about[1:]
        elif kind in ("unnamed", "function"):
            named = []
        else:
            return None
        is_everywhere = set(namespace) <= set(self._index.open_namespaces)
        opening = [] if is_everywhere else [sorted(self._opening[namespace] - {header.number})]
        return [*opening, *named, *self._classes(header, found._replace(about=about))]

    def _for_an_overload(self, header: Header, found: Declaration) -> list[Group] | None:
        others = {
            number: other
            for number, other in self._named[found.name]
            if number != header.number and other[:2] == found[:2]
        }
        if not others:
            return None
        callers = [caller.number for caller in self._callers[found.name] if caller.sees(header.number)]
        # A prototype that is only repeated adds nothing where the other is kept.
        beside = [number for number, other in others.items() if found.has_body or other.about != found.about]
        return [sorted({*callers, *beside} - {header.number}), *self._classes(header, found)]

    def _classes(self, header: Header, found: Declaration, seen: tuple[str, ...] = ()) -> Iterator[Group]:
        """The headers that define each class that a declaration is about. A name in doubt is passed over."""
        opened = {*self._index.open_namespaces, *found.namespace, *found.about}
        for name in (name for name in found.about if name not in seen):
            meanings = [pair for pair in self._named.get(name, ()) if opened.issuperset(pair[1].namespace)]
            visible = [meaning for number, meaning in meanings if header.sees(number)]
            aliases = {meaning for meaning in visible if meaning.kind == "alias"}
            defining = sorted({number for number, meaning in meanings if meaning.kind == "class"})
            if header.number in defining:
                yield [header.number]
            elif defining and visible and all(alias.about[-1:] == (name,) for alias in aliases):
                yield list(filter(header.sees, defining)) or defining
            elif not defining and len(aliases) == 1:
                yield from self._classes(header, aliases.pop(), (*seen, name))

    def _headers_of(self, name: str, *kinds: str) -> Group:
        return sorted({header for header, kind, _ in self._index.declared.get(name, ()) if kind in kinds})


def completions(index: Index, headers: Sequence[Header]) -> dict[str, list[tuple[int, int]]]:
    """See `Index.completing`."""
    ahead = {name for name, rows in index.declared.items() if any(row[1] == "forward" for row in rows)}
    completing: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for header in headers:
        there, opened = {header.number, *index.needs[header.number]}, header.uses.union(index.open_namespaces)
        defining = {
            name: [
                row[0]
                for row in index.declared[name]
                if row[1] == "class" and opened.issuperset(row[2].split())
            ]
            for name in ahead & header.uses
            if any(row[1] == "forward" and header.sees(row[0]) for row in index.declared[name])
        }
        incomplete = {
            name: others for name, others in defining.items() if others and there.isdisjoint(others)
        }
        heads = _HEAD.findall(header.code) if incomplete else []
        counts = Counter(function for function, _ in heads)
        for function, parameters in (head for head in heads if counts[head[0]] > 1):
            names = incomplete.keys() & IDENTIFIER.findall(parameters)
            completing[function].update(
                (header.number, other) for name in names for other in incomplete[name]
            )
    return {name: sorted(pairs) for name, pairs in completing.items() if pairs}
