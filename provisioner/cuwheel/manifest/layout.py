"""Where the top-level keys of a YAML document, their list items and its comments lie, by line."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_COMMENT = re.compile(r"(?:^|\s)(#.*)")


@dataclass
class Block:
    """A top-level key with its value. Lines count from 0, and leave out comments before and after."""

    lines: range
    items: list[range] = field(default_factory=list)
    """Empty unless the value is a list with a dash for each item."""


class Layout:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.blocks: dict[str, Block] = {}
        self._text_ends: dict[int, int] = {}
        self._scan(text)

    def comments(self, lines: range) -> list[str]:
        found = (_COMMENT.search(self.lines[number][self._text_ends.get(number, 0) :]) for number in lines)
        return [match[1] for match in found if match]

    def indent(self, line: int) -> str:
        return " " * (len(self.lines[line]) - len(self.lines[line].lstrip(" ")))

    def _scan(self, text: str) -> None:
        # For each open collection: is it written in brackets?
        bracketed: list[bool] = []
        block, at_key, dashed = Block(range(0)), True, False
        for event in yaml.parse(text, Loader=_LOADER):
            if isinstance(event, yaml.CollectionEndEvent):
                if bracketed.pop() and bracketed:
                    _extend(block, _line(event.end_mark))
                continue
            if not isinstance(event, yaml.NodeEvent):
                continue
            first = _line(event.start_mark)
            if len(bracketed) == 1:
                if at_key:
                    block = self.blocks[getattr(event, "value", "")] = Block(range(first, first + 1))
                dashed = isinstance(event, yaml.SequenceStartEvent) and not event.flow_style
                at_key = not at_key
            elif len(bracketed) == 2 and dashed:
                block.items.append(range(self._dash_line(first), first + 1))
            if isinstance(event, yaml.CollectionStartEvent):
                bracketed.append(bool(event.flow_style))
            else:
                _extend(block, self._mark_text(event))

    def _dash_line(self, line: int) -> int:
        while line > 0 and not self.lines[line].lstrip().startswith("-"):
            line -= 1
        return line

    def _mark_text(self, event: yaml.Event) -> int:
        """Note how far a scalar reaches, since a `#` inside one begins no comment. Return its last line."""
        assert event.end_mark is not None
        first, last, column = _line(event.start_mark), event.end_mark.line, event.end_mark.column
        for line in range(first, min(last, len(self.lines))):
            self._text_ends[line] = len(self.lines[line])
        self._text_ends[last] = column
        return last if column or last == first else last - 1


def _line(mark: Any) -> int:
    """The line of a mark. PyYAML's types allow an event without marks, which its parser never makes."""
    return int(mark.line)


def _extend(block: Block, last: int) -> None:
    block.lines = range(block.lines.start, max(block.lines.stop, last + 1))
    if block.items:
        block.items[-1] = range(block.items[-1].start, block.lines.stop)
