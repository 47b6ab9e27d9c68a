"""Take a C++ file apart without preprocessing it: both sides of every #if count."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

IDENTIFIER = re.compile(r"\b[A-Za-z_]\w*")

_COMMENT_OR_LITERAL = re.compile(
    r"""(\#[ \t]*include[ \t]*["<][^\n">]*.)"""
    r"""|//[^\n]*|/\*.*?\*/|R"([^ ()\n]*)\(.*?\)\2"|"(?:\\.|[^"\\\n])*"|'(?:\\[^\n][^'\n]*|[^'\\\n])'""",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)[ \t]*(.*)", re.MULTILINE)
_MEMBER = re.compile(r"(?:(?<!\.)\.|->)[ \t]*[a-z_]\w*(?![\w:])")
_SCOPE = re.compile(r"\s*::\s*")
_CALLED = re.compile(r"\b([A-Za-z_]\w*)\s*[(<]|(?:::|&)([A-Za-z_]\w*)(?![\w:])")
_BELOW_TORCH = re.compile(r"\btorch::([\w:]+)")
_OPENS_TORCH = re.compile(r"\bnamespace\b[\s\w=:]*\btorch\b")

IN_TORCH = "namespace torch"


class Directive(NamedTuple):
    name: str
    rest: str

    @property
    def included(self) -> str | None:
        """The name of the header, unless a macro gives it."""
        match = self.name == "include" and re.match(r'["<]([^">]*)', self.rest)
        return match[1] if match else None


class Text(NamedTuple):
    directives: list[Directive]
    code: str
    """The rest, without comments, and with every literal of text emptied."""
    leading: int
    """How many of the directives come before its first declaration."""


def read_text(file: Path) -> Text:
    text = os.fsdecode(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\\\n", " ")
    text = _COMMENT_OR_LITERAL.sub(lambda match: match[1] or (" " if match[0][0] == "/" else '""'), text)
    directives = [Directive(name, rest.strip()) for name, rest in _DIRECTIVE.findall(text)]
    between = _DIRECTIVE.split(text)[::3]
    leading = next(
        (count for count, code in enumerate(between) if ";" in code or "{" in code), len(directives)
    )
    return Text(directives, "".join(between), leading)


def uses_in(code: str) -> set[str]:
    """List the ways in which code may refer to something in a namespace.

    `name`         any identifier, except a member's after `.` or `->`
    `name(`        one that may be a function, since it is called, qualified or has its address taken
    `torch::name`  one that follows `torch::`
    IN_TORCH       the code opens the namespace torch or uses it, so any name may be of that namespace
    """
    code = _SCOPE.sub("::", _MEMBER.sub(" ", code))
    uses = {*IDENTIFIER.findall(code), *(f"{called or taken}(" for called, taken in _CALLED.findall(code))}
    if "torch" in uses:
        uses.update(f"torch::{name}" for chain in _BELOW_TORCH.findall(code) for name in chain.split("::"))
        uses.update([IN_TORCH] if _OPENS_TORCH.search(code) else [])
    return uses
