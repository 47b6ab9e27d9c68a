"""Tabulate a function of a machine, for every machine that the picker page offers.

There are over 250,000 of those, but a rule reads only a few of a machine's fields. So a function is called
with a machine that lacks them all. When it reads one, it is called again for each answer to that question.
The results are nodes that refer to each other by number. Equal ones are kept once. verdicts.js reads them:

    ["is", VALUE]                   that value
    ["say", NAME]                   the answer to that question, or another value that the page knows
    ["join", NODE...]               their texts, joined
    ["list", NODE...]               a list
    ["keys", KEY, NODE, ...]        an object
    ["ask", QUESTION, NODE...]      the node in the place of the answer among the question's options
"""

import re
import secrets
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, NoReturn, cast

from cuwheel.machine.model import Machine
from cuwheel_builder.index.questions import Option, Questions

_Answers = Mapping[str, Option]


class Ref(NamedTuple):
    """A node. A tabulated function may return it in a list or a dict, or as `Table.mark` in a text."""

    number: int


class _UnansweredError(Exception):
    pass


class _Asks:
    """A field that a machine has only once the question is answered."""

    def __init__(self, question: str) -> None:
        self._question = question

    def __get__(self, *_: object) -> NoReturn:
        raise _UnansweredError(self._question)


class PartialMachine(Machine):
    platform = cast(Any, _Asks("system"))
    python = cast(Any, _Asks("python"))
    torch = torch_cuda = cast(Any, _Asks("torch"))
    gpus = cast(Any, _Asks("gpu"))
    driver_cuda = cast(Any, _Asks("driver"))

    table: "Table"
    answers: _Answers

    def __init__(self, table: "Table", answers: _Answers) -> None:
        vars(self).update(table=table, answers=answers)
        for option in answers.values():
            vars(self).update(option.fields)


class Table:
    def __init__(self, questions: Questions) -> None:
        self._questions = questions
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._tabulated: dict[Hashable, Ref] = {}
        self._texts: dict[Hashable, Ref] = {}
        self._mark = f"x{secrets.token_hex(8)}x"
        """A plain word to a shell, which no wheel's text can hold. It does not reach the page."""
        self._marks = re.compile(rf"{self._mark}(\d+)x")

    def nodes(self) -> list[tuple[Any, ...]]:
        return list(self._numbers)

    def node(self, *node: Any) -> Ref:
        return Ref(self._numbers.setdefault(node, len(self._numbers)))

    def mark(self, node: Ref) -> str:
        """What stands for a node's text inside another text."""
        return f"{self._mark}{node.number}x"

    def say(self, name: str) -> str:
        return self.mark(self.node("say", name))

    def tabulate(self, key: Hashable, function: Callable[[PartialMachine], object], **answers: Option) -> Ref:
        """`key` names the function, so that it is tabulated once. The node holds only with `answers`."""
        key = key, *(each.value for each in answers.values())
        if key not in self._tabulated:
            self._tabulated[key] = self._tree(function, answers)
        return self._tabulated[key]

    def encode(self, value: object, answers: _Answers) -> Ref:
        if isinstance(value, Ref):
            return value
        if isinstance(value, str):
            return self._text(
                value, tuple((k, each.value) for k, each in answers.items() if each.value in value)
            )
        if isinstance(value, list | tuple):
            return self.node("list", *(self.encode(each, answers).number for each in value))
        if isinstance(value, dict):
            pairs = ((key, self.encode(each, answers).number) for key, each in value.items())
            return self.node("keys", *(each for pair in pairs for each in pair))
        return self.node("is", int(value) if isinstance(value, bool) else value)

    def _tree(self, function: Callable[[PartialMachine], object], answers: _Answers) -> Ref:
        try:
            return self.encode(function(PartialMachine(self, answers)), answers)
        except _UnansweredError as error:
            (name,) = error.args
        branches = [self._tree(function, {**answers, name: each}) for each in self._questions[name].options]
        is_constant = len(set(branches)) == 1
        return branches[0] if is_constant else self.node("ask", name, *(each.number for each in branches))

    def _text(self, text: str, quoted: tuple[tuple[str, str], ...]) -> Ref:
        """The page fills in the answers that it quotes, so that all machines share the text."""
        if (key := (text, quoted)) not in self._texts:
            for name, value in quoted:
                text = text.replace(value, self.say(name))
            pieces = enumerate(self._marks.split(text))
            parts = [
                int(each) if place % 2 else self.node("is", each).number for place, each in pieces if each
            ]
            self._texts[key] = Ref(parts[0]) if len(parts) == 1 else self.node("join", *parts)
        return self._texts[key]
