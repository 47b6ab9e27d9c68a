"""Describe a file format once, and get its reader, its writer and its JSON Schema.

Reading goes on past a fault, so that one error lists every problem of a document.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar, get_type_hints

from cuwheel.core.errors import InputError
from cuwheel.documents.tree import Node

T = TypeVar("T")

Definitions = dict[str, Any]
"""The `$defs` of a JSON Schema, by the names of their dataclasses."""

_PROBLEMS_SHOWN = 20


class _Problem(NamedTuple):
    line: int
    path: str
    cause: str


class _InvalidError(Exception):
    def __init__(self, *problems: _Problem) -> None:
        self.problems = problems


class Schema(ABC, Generic[T]):
    def load(self, root: Node, origin: str) -> T:
        """Read a whole document. `origin` names the file in errors."""
        try:
            return self.read(root, "")
        except _InvalidError as invalid:
            problems = sorted(invalid.problems)
        lines = [
            f"{origin}:{line}: {path + ': ' if path else ''}{cause}"
            for line, path, cause in problems[:_PROBLEMS_SHOWN]
        ]
        if len(problems) > _PROBLEMS_SHOWN:
            lines.append(f"... and {len(problems) - _PROBLEMS_SHOWN} more")
        raise InputError("\n".join(lines), "Correct the file and run the command again.")

    @abstractmethod
    def read(self, node: Node, path: str) -> T: ...

    @abstractmethod
    def dump(self, value: T) -> Any:
        """Plain data for YAML or JSON, which `read` turns into `value` again."""

    @abstractmethod
    def json_schema(self, definitions: Definitions) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Scalar(Schema[T]):
    parse: Callable[[str], T]
    """Raises ValueError with the cause and the right form."""
    write: Callable[[T], Any] = str
    json_types: tuple[str, ...] = ("string", "number")
    examples: tuple[str, ...] = ()

    def read(self, node: Node, path: str) -> T:
        if not isinstance(node.value, str):
            raise _InvalidError(_Problem(node.line, path, "expected a single value"))
        try:
            return self.parse(node.value)
        except ValueError as failure:
            raise _InvalidError(_Problem(node.line, path, str(failure))) from None

    def dump(self, value: T) -> Any:
        return self.write(value)

    def json_schema(self, definitions: Definitions) -> dict[str, Any]:
        return {"type": list(self.json_types)} | ({"examples": list(self.examples)} if self.examples else {})


@dataclass(frozen=True)
class ListOf(Schema[tuple[T, ...]]):
    """A list of items. A lone value counts as a list of one."""

    item: Schema[T]
    unique: Callable[[T], str] | None = None
    """Gives the name that no two items may share."""

    def read(self, node: Node, path: str) -> tuple[T, ...]:
        if not isinstance(node.value, list):
            return (self.item.read(node, path),)
        items = _read_all((self.item, child, f"{path}[{i}]") for i, child in enumerate(node.value))
        if self.unique:
            _refuse_repeats(map(self.unique, items), node.value, path)
        return tuple(items)

    def dump(self, value: tuple[T, ...]) -> Any:
        return [self.item.dump(item) for item in value]

    def json_schema(self, definitions: Definitions) -> dict[str, Any]:
        return {
            "anyOf": [
                {"type": "array", "items": self.item.json_schema(definitions)},
                self.item.json_schema(definitions),
            ]
        }


@dataclass(frozen=True)
class MapOf(Schema[Mapping[str, T]]):
    """A mapping whose keys the writer chooses."""

    item: Schema[T]

    def read(self, node: Node, path: str) -> Mapping[str, T]:
        pairs = _pairs(node, path)
        values = _read_all((self.item, child, _join(path, key)) for key, child in pairs.items())
        return dict(zip(pairs, values, strict=True))

    def dump(self, value: Mapping[str, T]) -> Any:
        return {key: self.item.dump(item) for key, item in value.items()}

    def json_schema(self, definitions: Definitions) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": self.item.json_schema(definitions)}


@dataclass(frozen=True)
class Key:
    schema: Schema[Any]
    doc: str
    required: bool = False


@dataclass(frozen=True)
class Struct(Schema[T]):
    """A mapping with known keys, which are the arguments of `make` and the attributes of its result.

    A key set to null counts as absent. `make` raises ValueError for a fault that spans keys.
    """

    make: Callable[..., T]
    keys: Mapping[str, Key]
    extensible: bool = False
    """Ignore unknown keys. For what a program writes, where one is a later release's and not a typo."""

    def read(self, node: Node, path: str) -> T:
        pairs = _pairs(node, path)
        given = {key: child for key, child in pairs.items() if key in self.keys and child.value is not None}
        unknown = [] if self.extensible else [key for key in pairs if key not in self.keys]
        problems = [_Problem(pairs[key].line, path, self._unknown(key)) for key in unknown]
        problems += [
            _Problem(node.line, path, f"the key {name!r} is missing. {key.doc}")
            for name, key in self.keys.items()
            if key.required and name not in given
        ]
        values = _read_all(((self.keys[key].schema, given[key], _join(path, key)) for key in given), problems)
        try:
            return self.make(**dict(zip(given, values, strict=True)))
        except ValueError as failure:
            raise _InvalidError(_Problem(node.line, path, str(failure))) from None

    def dump(self, value: T) -> Any:
        """Optional keys that are None, empty, or false as by default are left out."""
        dumped = {}
        for name, key in self.keys.items():
            held = getattr(value, name)
            unset = held is None or (held is False and getattr(self.make, name, None) is False)
            data = "" if unset and not key.required else key.schema.dump(held)
            if key.required or data not in ([], {}, ""):
                dumped[name] = data
        return dumped

    def json_schema(self, definitions: Definitions) -> dict[str, Any]:
        def allowed(key: Key) -> dict[str, Any]:
            schema = key.schema.json_schema(definitions)
            return schema if key.required else _or_null(schema)

        made = self.make if isinstance(self.make, type) else get_type_hints(self.make)["return"]
        definitions[made.__name__] = {
            "type": "object",
            "properties": {name: {"description": key.doc} | allowed(key) for name, key in self.keys.items()},
            "required": [name for name, key in self.keys.items() if key.required],
            "additionalProperties": self.extensible,
        }
        return {"$ref": f"#/$defs/{made.__name__}"}

    def _unknown(self, key: str) -> str:
        import difflib

        near = difflib.get_close_matches(key[:80].lower(), self.keys, n=1)
        hint = f"did you mean {near[0]!r}?" if near else f"the keys here are {', '.join(self.keys)}"
        return f"unknown key {key[:80]!r}; {hint}"


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    if isinstance(schema.get("type"), list):
        return schema | {"type": [*schema["type"], "null"]}
    return {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}


def _pairs(node: Node, path: str) -> dict[str, Node]:
    if not isinstance(node.value, dict):
        raise _InvalidError(_Problem(node.line, path, "expected a mapping of `key: value` pairs"))
    return node.value


def _join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _refuse_repeats(names: Iterable[str], nodes: list[Node], path: str) -> None:
    first: dict[str, int] = {}
    problems = [
        _Problem(nodes[i].line, f"{path}[{i}]", f"{name} is already on line {nodes[first[name]].line}")
        for i, name in enumerate(names)
        if first.setdefault(name, i) != i
    ]
    if problems:
        raise _InvalidError(*problems)


def _read_all(parts: Iterable[tuple[Schema[T], Node, str]], known: Iterable[_Problem] = ()) -> list[T]:
    values, problems = [], list(known)
    for schema, node, path in parts:
        try:
            values.append(schema.read(node, path))
        except _InvalidError as invalid:
            problems += invalid.problems
    if problems:
        raise _InvalidError(*problems)
    return values
