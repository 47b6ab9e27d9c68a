"""The index of torch's headers: what each declares, and what it needs of the others."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from .text import IN_TORCH

API = "torch/csrc/api/include"
"""The second directory on torch's include path, below the first."""

Row = tuple[int, str, str]
"""A header, the kind of a declaration in it, and its namespace like `at cuda`.

Besides the kinds of `declarations`, there is `overload` for a function that several headers declare,
and `repeat` for an alias like `using c10::Symbol`.
"""


@dataclass
class Index:
    """A header is known by its place in `paths`."""

    paths: list[str] = field(default_factory=list)
    skeletons: list[list[int | str]] = field(default_factory=list)
    """For each header, its #if lines and includes in order. A number includes that header of `paths`."""
    needs: list[list[int]] = field(default_factory=list)
    """The headers that each must have with it."""
    doubtful: list[int] = field(default_factory=list)
    """The headers that could not be read, and so are always kept."""
    declared: dict[str, list[Row]] = field(default_factory=dict)
    """The declarations of each name, those in the lightest headers first."""
    macros: dict[str, list[str]] = field(default_factory=dict)
    """The uses in each macro's body."""
    conditional: list[tuple[int, list[list[int]]]] = field(default_factory=list)
    """A header that may take effect unnamed. It is needed once each of these groups has a kept header."""
    completing: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    """For an overloaded name: a header that gives it an incomplete class as a parameter, and that class's."""
    open_namespaces: list[str] = field(default_factory=list)
    """The namespaces whose members the compiler can find in code that never names the namespace."""

    def with_macros(self, uses: Iterable[str]) -> set[str]:
        """Add the uses in the macros among these, and in theirs."""
        found = set(uses)
        waiting = list(self.macros.keys() & found)
        for name in waiting:
            new = [used for used in self.macros[name] if used not in found]
            found.update(new)
            waiting += self.macros.keys() & new
        return found

    def declarations_for(
        self, uses: Collection[str], is_visible: Callable[[int], object]
    ) -> Iterator[list[Row]]:
        """For each name that is used, yield the visible declarations that it may mean.

        Which overloads a macro's body calls is left to `conditional`.
        """
        every = self.with_macros(uses)
        opened = every.union(self.open_namespaces)
        for name in self.declared.keys() & every:
            is_called, is_below_torch = f"{name}(" in every, IN_TORCH in every or f"torch::{name}" in every
            visible = [row for row in self.declared[name] if is_visible(row[0])]
            meant = [
                (header, kind, namespace)
                for header, kind, namespace in visible
                if (is_called or kind != "function")
                and (f"{name}(" in uses or kind != "overload")
                and (is_below_torch or not namespace.startswith("torch"))
                and opened.issuperset(namespace.split())
            ]
            is_repeated = any(kind == "repeat" for _, kind, _ in meant)  # Its class may be in any namespace.
            yield meant + [row for row in visible if is_repeated and row[1] == "class"]


def enough_of(rows: Collection[Row], own: int | None = None) -> Iterator[int]:
    """Yield the headers of these declarations of one name. Of those that only repeat it, one will do."""
    done = {namespace for header, kind, namespace in rows if kind == "class" or header == own}
    for header, kind, namespace in rows:
        if kind not in ("forward", "repeat") or namespace not in done:
            done.add(namespace)
            yield header
