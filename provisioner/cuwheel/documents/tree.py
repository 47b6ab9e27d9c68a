"""Parse YAML or JSON into a tree whose scalars stay text and whose nodes know their lines."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from cuwheel.core.errors import InputError

MAX_DEPTH = 32
MAX_NODES = 2_000_000
"""Counted with aliases expanded, so that a small file cannot stand for a huge one."""
MAX_CHARACTERS = 32 << 20
"""Of all its values, counted in the same way."""

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOO_DEEP = f"nesting passes the limit of {MAX_DEPTH} levels"
_JSON_ESCAPE = re.compile(r"\\\\|(\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2})", re.IGNORECASE)
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


@dataclass(slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    line: int
    """Counted from 1. For a mapping's value, the line of its key."""

    def has(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value


def parse(text: str, origin: str) -> Node:
    """Parse a YAML or JSON document. `origin` names the file in errors."""
    try:
        return _Composer(yaml.parse(_with_yaml_escapes(text), Loader=_LOADER), origin).document()
    except yaml.MarkedYAMLError as failure:
        line = failure.problem_mark.line + 1 if failure.problem_mark else 1
        # Some builds of libyaml have a limit of their own, which they meet while reading ahead.
        if "nesting depth" in str(failure.problem):
            raise InputError(f"{origin}:{line}: {_TOO_DEEP}.", "Check the brackets.") from failure
        raise InputError(
            f"{origin}:{line}: this is not valid YAML or JSON: {failure.problem}.",
            _advice(text),
        ) from failure
    except yaml.YAMLError as failure:
        raise InputError(f"{origin} holds a control character.", "Check that it is a text file.") from failure


def _advice(text: str) -> str:
    """Say how to fix a syntax error.

    Text that was copied from a web page brings two faults that the parser's own words do not name.
    """
    if "\xa0" in text:
        return "It holds no-break spaces. Replace them with plain ones."
    if text.lstrip().startswith("```"):
        return "Remove the ``` lines around it."
    return "Indent with spaces, not tabs. Put text that holds ': ', '#' or a backslash in single quotes."


def _with_yaml_escapes(text: str) -> str:
    """Rewrite JSON's surrogate pairs.

    JSON escapes an emoji, in a user's path say, as a surrogate pair, which YAML does not allow.
    """

    def respelled(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else "\\U" + format(ord(json.loads(f'"{match[1]}"')), "08x")

    return _JSON_ESCAPE.sub(respelled, text) if text.lstrip().startswith(("{", "[")) else text


class _Composer:
    """Builds the tree from events, because PyYAML's own composer has no limits and hides duplicate keys."""

    def __init__(self, events: Iterator[yaml.Event], origin: str) -> None:
        self._events = events
        self._origin = origin
        self._anchors: dict[str | None, tuple[Node, int, int]] = {}
        self._count = 0
        self._characters = 0

    def document(self) -> Node:
        roots: list[Node] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, 0)
                if node.value is not None:
                    roots.append(node)
                if len(roots) > 1:
                    raise self._error(node.line, "a second document begins here", "Keep one in each file.")
        if not roots:
            raise InputError(f"{self._origin} is empty.", "Check that it is the right file.")
        return roots[0]

    def _node(self, event: yaml.Event, depth: int) -> Node:
        line = event.start_mark.line + 1 if event.start_mark else 1
        before, characters_before = self._count, self._characters
        self._count += 1
        if self._count > MAX_NODES:
            raise self._error(line, f"the document passes the limit of {MAX_NODES:,} values", "Split it.")
        if depth > MAX_DEPTH:
            raise self._error(line, _TOO_DEEP, "Check the brackets.")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor, line)
        if isinstance(event, yaml.ScalarEvent):
            node = Node(None if not event.style and event.value in _NULLS else event.value, line)
            self._characters += len(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(list(self._children(depth)), line)
        else:
            node = Node(self._mapping(self._children(depth)), line)
        if anchor := getattr(event, "anchor", None):
            self._anchors[anchor] = node, self._count - before, self._characters - characters_before
        return node

    def _alias(self, anchor: str | None, line: int) -> Node:
        if anchor not in self._anchors:
            raise self._error(line, f"*{anchor} has no anchor before it", "Quote text that begins with *.")
        node, size, characters = self._anchors[anchor]
        self._count += size
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            cause = f"aliases expand past the limit of {MAX_CHARACTERS >> 20} MiB of text"
            raise self._error(line, cause, "Use fewer.")
        if self._count > MAX_NODES:
            raise self._error(line, f"aliases expand past the limit of {MAX_NODES:,} values", "Use fewer.")
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._node(event, depth + 1)

    def _mapping(self, children: Iterator[Node]) -> dict[str, Node]:
        pairs: dict[str, Node] = {}
        for key in children:
            if not isinstance(key.value, str):
                raise self._error(key.line, "a key must be text", "Check the indentation and the colons.")
            if key.value in pairs:
                cause = f"the key {key.value!r} is already on line {pairs[key.value].line}"
                raise self._error(key.line, cause, "Keep one of the two.")
            pairs[key.value] = Node(next(children).value, key.line)
        return self._merged(pairs)

    def _merged(self, pairs: dict[str, Node]) -> dict[str, Node]:
        merge = pairs.pop("<<", None)
        if merge is None:
            return pairs
        for base in merge.value if isinstance(merge.value, list) else [merge]:
            if not isinstance(base.value, dict):
                raise self._error(merge.line, "<< merges only mappings", "Point it at a mapping's anchor.")
            pairs = base.value | pairs
        return pairs

    def _error(self, line: int, cause: str, fix: str) -> InputError:
        return InputError(f"{self._origin}:{line}: {cause}.", fix)
