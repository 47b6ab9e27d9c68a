"""Add pins to a uv project's pyproject.toml, and change no line that somebody else wrote.

Each source and constraint that cuwheel adds ends in a comment. A later export replaces only such lines.
"""

import re
from collections.abc import Mapping, MutableMapping
from typing import Any, NamedTuple

import tomlkit
import tomlkit.items
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cuwheel.core.errors import InputError

_MARK = "cuwheel export"
_CONSTRAINTS = "constraint-dependencies"

_Table = MutableMapping[str, Any]


class Pin(NamedTuple):
    name: str
    version: str
    marker: str
    source: dict[str, str]
    """Empty for the package index."""


class UvProject:
    def __init__(self, document: _Table, markers: Mapping[str, str], only_here: str) -> None:
        """`markers` are the machine's, and `only_here` is a marker for its platform and Python alone."""
        self.changes: list[str] = []
        self.warnings: list[str] = []
        self._markers = {**markers, "extra": ""}
        self._only_here = only_here
        self._project = _table(document, "project")
        if "dependencies" in self._project.get("dynamic", ()):
            raise InputError(
                "The project's dependencies are dynamic.", "List them under [project] dependencies."
            )
        self._uv = _table(_table(document, "tool", is_outer=True), "uv")

    def add(self, pin: Pin) -> bool:
        """Pin a package. Return False, with a warning, if a line of the user's says otherwise."""
        if line := self._contradiction(pin):
            self.warnings.append(
                f"{pin.name} {pin.version} was not exported, so uv will not keep it: the project has {line} "
                "for that package. To pin it, remove that and export again."
            )
            return False
        self._require(pin)
        self._set_constraint(pin)
        self._set_source(pin)
        return True

    def add_index(self, index: dict[str, Any]) -> None:
        if all(other.get("name") != index["name"] for other in self._uv.get("index", ())):
            self._uv.setdefault("index", tomlkit.aot()).append(index)
            self.changes.append(f"Added the index {index['name']}.")

    def _contradiction(self, pin: Pin) -> str | None:
        sources, constraints = self._sources(pin), self._uv.get(_CONSTRAINTS, [])
        for source in sources:
            is_same = {key: value for key, value in source.items() if key != "marker"} == pin.source
            if self._holds(source.get("marker")) and not (is_same or _is_ours(source, sources)):
                return f"the source {_text(source)}"
        for line in constraints:
            constraint = Requirement(line)
            is_unmet = not constraint.specifier.contains(pin.version, prereleases=True)
            is_theirs = _is_on(pin, constraint) and not _is_ours(line, constraints)
            if is_theirs and is_unmet and self._holds(constraint.marker):
                return f"the constraint {_text(line)}"
        return None

    def _require(self, pin: Pin) -> None:
        """uv takes a source only for a direct dependency, so each package becomes one."""
        required = self._project.setdefault("dependencies", tomlkit.array().multiline(True))
        if not any(_is_on(pin, line) and self._holds(line.marker) for line in map(Requirement, required)):
            required.append(line := pin.name + (f"; {pin.marker}" if pin.marker else ""))
            self.changes.append(f"Added the dependency {line}.")

    def _set_constraint(self, pin: Pin) -> None:
        """A wheel that is named by its URL or path needs none."""
        line = f"{pin.name}=={pin.version}" + (f"; {pin.marker}" if pin.marker else "")
        wanted = [tomlkit.string(line)] if pin.source.keys() <= {"index"} else []
        lines = self._uv.get(_CONSTRAINTS, [])
        parsed = ((line, Requirement(line)) for line in lines if _is_ours(line, lines))
        old = [
            line for line, constraint in parsed if _is_on(pin, constraint) and self._holds(constraint.marker)
        ]
        self._replace(self._uv, _CONSTRAINTS, old, wanted, "the constraint")

    def _set_source(self, pin: Pin) -> None:
        """Sources for other machines stay. uv demands that their markers exclude each other."""
        sources = self._sources(pin)
        here = [source for source in sources if self._holds(source.get("marker"))]
        if not (here or pin.source) or not all(_is_ours(source, sources) for source in here):
            return
        others = [source for source in sources if source not in here]
        is_apart = all(_is_ours(source, sources) for source in others) and (pin.marker or not others)
        marker, new = pin.marker if is_apart else self._only_here, tomlkit.inline_table()
        new.update(pin.source | ({"marker": marker} if marker else {}))
        table = _table(self._uv, "sources")
        key = next((name for name in table if canonicalize_name(name) == pin.name), pin.name)
        self._replace(table, key, here, [new] if pin.source else [], f"the source of {pin.name}")

    def _replace(self, table: _Table, key: str, old: list[Any], new: list[Any], what: str) -> None:
        """Put `new` in the place of `old`, in the array under `key`."""
        if old == new:
            return
        if not isinstance(array := table.get(key), tomlkit.items.Array):
            array = _array_of([] if array is None else array if isinstance(array, list) else [array])
        for item in old:
            del array[list(array).index(item)]
            self.changes.append(f"Removed {what} {_text(item)}, which an earlier export wrote.")
        for item in (item for item in new if item not in array):
            array.add_line(item, comment=_MARK)
            self.changes.append(f"Added {what} {_text(item)}.")
        if array:
            table[key] = array.multiline(True)
        else:
            del table[key]

    def _sources(self, pin: Pin) -> Any:
        for name, sources in self._uv.get("sources", {}).items():
            if canonicalize_name(name) == pin.name:
                return sources if isinstance(sources, list) else [sources]
        return []

    def _holds(self, marker: object) -> bool:
        return not marker or Marker(str(marker)).evaluate(self._markers)


def _array_of(tables: list[Any]) -> Any:
    """The same sources as an array of inline tables, with their comments."""
    array = tomlkit.array()
    for table in tables:
        (inline := tomlkit.inline_table()).update(table)
        array.add_line(inline, comment=table.trivia.comment.lstrip("# ") or None)
    return array


def _is_ours(item: Any, array: Any) -> bool:
    text = array.as_string() if isinstance(array, tomlkit.items.Array) else ""
    return re.search(rf"{re.escape(item.as_string())},? *# {_MARK}\s", text) is not None


def _is_on(pin: Pin, requirement: Requirement) -> bool:
    return canonicalize_name(requirement.name) == pin.name


def _text(item: Any) -> str:
    return " ".join(item.as_string().split())


def _table(parent: _Table, name: str, *, is_outer: bool = False) -> _Table:
    if name not in parent:
        parent[name] = tomlkit.table(is_super_table=is_outer or None)
    table: _Table = parent[name]
    return table
