"""List what a header declares at namespace scope. This is no parser: it reads the heads of declarations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from .text import IDENTIFIER

Kind = Literal[
    "class", "forward", "alias", "function", "value", "unnamed", "using namespace", "macro", "macro call"
]

_BOUNDARY = re.compile(r"[{};]")
_BRACE = re.compile(r"[{}]")
_NAMESPACE = re.compile(r'(?:(inline\s+)?\bnamespace\s*([\w:\s]*?)|extern\s*"")\s*$')
_ATTRIBUTE = re.compile(
    r"\[\[.*?\]\]|\b(?:alignas|__attribute__|__declspec|decltype|noexcept)\s*\((?:[^()]|\([^()]*\)|\(\([^()]*\)\))*\)",
    re.DOTALL,
)
_MACRO_CALL = re.compile(
    r"(?<![\w:])(_*[A-Z][A-Z0-9]*_[A-Z]\w*)\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)"
)
_CLASS = re.compile(
    r"\s*(?:typedef\s+)?(?:[A-Z0-9_]+\s+)*(?:class|struct|union|enum(?:\s+class|\s+struct)?)\b([\w\s]*?)([\w:]*\w)\s*(?:final\s*)?(<|:(?!:)|$)"
)
_FUNCTION = re.compile(r"(?:(\w+)\s*::\s*)?~?\b(\w+)\s*$")
_OPERATOR = re.compile(r"\boperator\b\s*(?:\(\s*\)|[^(]*)")
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
_PARAMETER_NAME = re.compile(r"(?<=[\w&*>])(?:\s+|(?<=[&*>]))\w+\s*(?:=[^,]*)?(?=[,)])")
_OF_STD = re.compile(r"\bstd::\w+")


class Declaration(NamedTuple):
    kind: Kind
    """An `unnamed` one takes effect without being named: an operator, a specialisation, a member's body."""
    namespace: tuple[str, ...]
    name: str
    about: tuple[str, ...] = ()
    """The identifiers of its parameters or template arguments, or of what an alias stands for."""
    has_body: bool = False


class UnbalancedError(Exception):
    """The braces do not match, as when two sides of an #if each open one."""


def declarations(code: str) -> list[Declaration]:
    return [found for namespace, head, body in _heads(code) for found in _read(namespace, head, body)]


@cache
def macro_declarations(definition: str) -> list[Declaration]:
    """The declarations in a macro's body, less those that its parameters name.

    `definition` is the text after the macro's name in its #define.
    """
    parameters = re.match(r"\(.*?\)", definition)
    own = set(IDENTIFIER.findall(parameters[0])) if parameters else set()
    try:
        found = declarations(definition[parameters.end() :] if parameters else definition)
    except UnbalancedError:  # It opens or closes a namespace.
        return []
    return [
        declaration._replace(about=tuple(name for name in declaration.about if name not in own))
        for declaration in found
        if declaration.name not in own
    ]


def _heads(code: str) -> Iterator[tuple[tuple[str, ...], str, str | None]]:
    """Yield the namespace of each declaration, its text up to its body or semicolon, and that body."""
    scopes: list[list[str]] = []
    head, place = "", 0
    while match := _BOUNDARY.search(code, place):
        head, place, body = head + code[place : match.start()], match.end(), None
        namespace = tuple(name for scope in scopes for name in scope)
        if match[0] == "}":
            if not scopes:
                raise UnbalancedError
            scopes.pop()
        elif match[0] == "{" and (opening := _NAMESPACE.search(head)):
            scopes.append([] if opening[1] else IDENTIFIER.findall(opening[2] or ""))
            head = head[: opening.start()]
        elif match[0] == "{":
            place = _end_of_block(code, place)
            body = code[match.end() : place]
        if head.count("(") <= head.count(")"):  # Otherwise the braces were those of a default argument.
            yield namespace, head, body
            head = ""
    if scopes:
        raise UnbalancedError
    yield (), head + code[place:], None


def _end_of_block(code: str, start: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(code, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    raise UnbalancedError


def _read(namespace: tuple[str, ...], head: str, body: str | None) -> Iterator[Declaration]:
    for macro, arguments in _MACRO_CALL.findall(head) if "(" in head else ():
        yield Declaration("macro call", namespace, macro, tuple(IDENTIFIER.findall(arguments)))
    head = _MACRO_CALL.sub(" ", _ATTRIBUTE.sub(" ", head)).strip()
    head, parameters = _without_templates(head)

    def about(text: str) -> tuple[str, ...]:
        return tuple(name for name in IDENTIFIER.findall(_OF_STD.sub("", text)) if name not in parameters)

    if not head or head.startswith("static_assert"):
        return
    if match := re.search(r"\busing\s+namespace\b(.*)", head, re.DOTALL):
        yield Declaration("using namespace", namespace, "", tuple(IDENTIFIER.findall(match[1])))
    elif match := re.search(
        r"\b(?:using|namespace)\s+(\w+)\s*=(.*)|\busing\b(.*::\s*(\w+))$", head, re.DOTALL
    ):
        yield Declaration("alias", namespace, match[1] or match[4], about(match[2] or match[3] or ""))
    elif match := _CLASS.match(head):
        yield from _class(namespace, match, body, about(head[match.start(2) :].partition(" : ")[0]))
    elif function := _function(head):
        owner, name = function
        types = about(_PARAMETER_NAME.sub("", head[head.find(name) + len(name) :]))
        if owner or name == "operator":
            yield Declaration("unnamed", namespace, "", (owner,) if owner else types)
        if name != "operator" and not (owner or "a")[0].isupper():
            yield Declaration("function", namespace, name, types, body is not None)
    else:
        yield from _values(namespace, head, about(head))


def _function(head: str) -> tuple[str | None, str] | None:
    """The class or namespace that a function's name is qualified with, and that name."""
    head, count = _OPERATOR.sub("operator", head), head.count("<")
    while count:
        head, count = _TEMPLATE_ARGUMENTS.subn(" ", head)
    before, parenthesis, after = head.partition("(")
    is_other = "=" in before or "typedef" in before or after.lstrip().startswith("*")
    match = _FUNCTION.search(before[-200:]) if parenthesis and not is_other else None
    return match and (match[1], match[2])


def _class(
    namespace: tuple[str, ...], match: re.Match[str], body: str | None, about: tuple[str, ...]
) -> Iterator[Declaration]:
    name, words = match[2].rpartition("::")[2], match[0].split()
    if match[3] == "<":
        yield Declaration("unnamed", namespace, name, about)
    elif body is None:
        yield Declaration("alias" if "typedef" in words else "forward", namespace, name)
    else:
        yield Declaration("class", namespace, name)
        if "enum" in words and not {"class", "struct"} & set(words):
            yield from (Declaration("value", namespace, value) for value in IDENTIFIER.findall(body))


def _values(namespace: tuple[str, ...], head: str, about: tuple[str, ...]) -> Iterator[Declaration]:
    """A variable or a typedef. One that is qualified or specialised belongs to another declaration."""
    declared = re.sub(r"\[.*", "", re.split(r"=", head)[0], flags=re.DOTALL).rstrip()
    if declared.endswith(">") or re.search(r"::\s*\w+$", declared):
        yield Declaration("unnamed", namespace, "", about)
    elif names := re.findall(r"\(\s*\*\s*(\w+)", declared) or IDENTIFIER.findall(declared)[-1:]:
        yield Declaration("alias" if "typedef" in head else "value", namespace, names[0], about[:-1])


def _without_templates(head: str) -> tuple[str, set[str]]:
    """Take each `template <...>` out of a head, and return the names of its parameters too."""
    names: set[str] = set()
    while match := re.search(r"\btemplate\s*<", head):
        depth, nested, end = 0, 0, len(head)
        for token in re.finditer(r"->|[<>()]", head[match.end() - 1 :]):
            nested += {"(": 1, ")": -1}.get(token[0], 0)
            depth += 0 if nested else {"<": 1, ">": -1}.get(token[0], 0)
            if not depth:
                end = match.end() - 1 + token.end()
                break
        names.update(IDENTIFIER.findall(head[match.end() : end]))
        head = f"{head[: match.start()]} {head[end:]}".strip()
    return head, names
