"""Make the index of the headers that torch's umbrella headers include.

That takes seconds, so the index is kept beside the compile cache for as long as no header changes.
"""

from __future__ import annotations

import hashlib
import json
import posixpath
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..config import short_hash, write_whole
from ..running import lock_any
from .declarations import Declaration, UnbalancedError, declarations, macro_declarations
from .index import API, Index, Row, enough_of
from .text import IDENTIFIER, Directive, read_text, uses_in
from .unnamed import Header, completions, conditions

STORE = "headers"
"""The directory of the compile cache that keeps the indexes."""

_UMBRELLAS = ("torch/extension.h", "torch/torch.h", "torch/script.h")
_TORCHS_OWN = ("ATen", "c10", "caffe2", "torch")
_ALWAYS_OPEN = {"at", "c10", "torch", "std"}
_CONDITIONS = ("if", "ifdef", "ifndef", "elif", "else", "endif")


def load_index(top: Path, store: Path) -> Index:
    """`top` is torch's include directory."""
    inputs = [*sorted(Path(__file__).parent.glob("*.py")), *top.parent.glob("version.py")]
    file = store / f"{short_hash(*(file.read_text('utf-8') for file in inputs))}.json"
    if index := _stored(file, top):
        return index
    store.mkdir(parents=True, exist_ok=True)
    with lock_any([file.with_suffix(".lock")]):
        if not (index := _stored(file, top)):
            index = make_index(top)
            write_whole(file, json.dumps([_stamp(top, index.paths), vars(index)], separators=(",", ":")))
    return index


def _stored(file: Path, top: Path) -> Index | None:
    with suppress(OSError, ValueError):
        stamp, data = json.loads(file.read_bytes())
        return Index(**data) if stamp == _stamp(top, data["paths"]) else None
    return None


def _stamp(top: Path, paths: Iterable[str]) -> str:
    """By contents, so that every environment with this torch has the same."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update((top / path).read_bytes() + b"\0")
    return digest.hexdigest()


def make_index(top: Path) -> Index:
    reader = _Reader(top)
    index, headers = reader.index, reader.read_all()
    _expand_macro_calls(headers)
    _mark_what_is_below(index, headers)
    index.declared = _declared(headers)
    directives = (found for header in headers for found in header.declared if found.kind == "using namespace")
    opened = (
        name for found in directives if _ALWAYS_OPEN.issuperset(found.namespace) for name in found.about
    )
    index.open_namespaces = sorted(_ALWAYS_OPEN.union(opened))
    macros: dict[str, list[int]] = defaultdict(list)
    for header in headers:
        for found in (found for found in header.declared if found.kind == "macro"):
            macros[found.name].append(header.number)
    for header in headers:
        for rows in index.declarations_for(header.uses, header.sees):
            # Which of these overloads it calls depends on the classes that are there. See `conditions`.
            index.needs[header.number] += enough_of(
                [row for row in rows if row[1] != "overload"], header.number
            )
        # A macro may come from a header that it does not include itself.
        for name in header.tested | (header.uses & macros.keys()) - header.macros.keys():
            if name in header.tested or not any(map(header.sees, macros[name])):
                index.needs[header.number] += macros.get(name, ())
        index.needs[header.number] = sorted(set(index.needs[header.number]) - {header.number})
    index.conditional, index.completing = conditions(index, headers), completions(index, headers)
    return index


class _Reader:
    def __init__(self, top: Path) -> None:
        self._top, self.index = top, Index()
        self._numbers: dict[str, int] = {}
        self._continuations: list[tuple[int, int]] = []
        """Each header that is included after declarations, on which it may rest, with its includer."""
        self._find = cache(self._find_anew)

    def read_all(self) -> list[Header]:
        for umbrella in _UMBRELLAS:
            self._find(umbrella)
        headers = [self._read(number, path) for number, path in enumerate(self.index.paths)]  # It grows.
        for continuation, includer in self._continuations:
            self.index.needs[continuation].append(includer)
        return headers

    def _find_anew(self, *places: str) -> int | None:
        """Number the header that an #include of this name finds, if it is torch's."""
        found = (posixpath.normpath(f"{below}{place}") for place in places for below in ("", f"{API}/"))
        if not (path := next((path for path in found if (self._top / path).is_file()), None)):
            return None
        if path not in self._numbers:
            self._numbers[path] = len(self.index.paths)
            self.index.paths.append(path)
        return self._numbers[path]

    def _read(self, number: int, path: str) -> Header:
        index, text, directory = self.index, read_text(self._top / path), path.partition("/")[0]
        index.needs.append([])
        index.skeletons.append(_without_empty_blocks(self._skeleton(number, path, text.directives)))
        late = (
            self._find(name) for directive in text.directives[text.leading :] if (name := directive.included)
        )
        self._continuations += [(other, number) for other in late if other is not None]
        undefined = {rest for name, rest in text.directives if name == "undef"}
        defined = (IDENTIFIER.match(rest) for name, rest in text.directives if name == "define")
        bodies = [(match[0], match.string[match.end() :]) for match in defined if match]
        macros = [Declaration("macro", (), name) for name, _ in bodies if name not in undefined]
        if directory not in _TORCHS_OWN:
            # Its #if lines test its own macros, which are not there when it is left out.
            index.skeletons[number] = [
                item
                for item in index.skeletons[number]
                if isinstance(item, int) or item == "#include <Python.h>"
            ]
            library = directory.partition(".")[0]
            return Header(number, [*macros, Declaration("class", (), library)], library=library)
        for name, body in bodies:
            index.macros[name] = sorted(uses_in(body).union(index.macros.get(name, ())))
        try:
            declared = declarations(text.code)
        except UnbalancedError:
            declared = []
            index.doubtful.append(number)
        tested = " ".join(rest for name, rest in text.directives if name in _CONDITIONS)
        return Header(
            number,
            [*macros, *declared],
            text.code,
            uses_in(f"{text.code} {tested}"),
            set(IDENTIFIER.findall(tested)) - dict(bodies).keys(),
            dict(bodies),
        )

    def _skeleton(self, number: int, path: str, directives: list[Directive]) -> Iterator[int | str]:
        for directive in _unwrapped(directives):
            name = directive.included
            if directive.name in _CONDITIONS:
                yield f"#{directive.name} {directive.rest}".rstrip()
            elif name is None:
                self.index.doubtful += [number] * (directive.name == "include")
            elif directive.rest[0] == '"' and (beside := self._find(f"{posixpath.dirname(path)}/{name}")):
                self.index.needs[number].append(beside)  # No stub can stand in for it there.
                yield beside
            else:
                found = self._find(name)
                yield f"#include <{name}>" if found is None else found


def _expand_macro_calls(headers: list[Header]) -> None:
    """Add what a header declares by macros, such as an operator or a function for each scalar type."""
    shared = {name: body for header in headers for name, body in header.macros.items()}

    def made_by(call: Declaration, bodies: Mapping[str, str], seen: set[str]) -> Iterator[Declaration]:
        for name in (name for name in (call.name, *call.about) if name in bodies and name not in seen):
            for found in macro_declarations(bodies[name]):
                given = call.about if name == call.name else ()
                found = found._replace(namespace=call.namespace + found.namespace, about=found.about + given)
                if found.kind == "macro call":
                    yield from made_by(found, bodies, {*seen, name})
                elif found.kind in ("function", "unnamed"):
                    yield found

    for header in headers:
        calls = [call for call in header.declared if call.kind == "macro call"]
        bodies = ChainMap(header.macros, shared)
        header.declared += dict.fromkeys(found for call in calls for found in made_by(call, bodies, set()))


def _without_empty_blocks(items: Iterable[int | str]) -> list[int | str]:
    """Leave out each #if that has no #include under it."""
    kept: list[int | str] = []
    starts = []
    for item in items:
        kept.append(item)
        if str(item).startswith("#if"):
            starts.append(len(kept) - 1)
        elif item == "#endif" and starts:
            start = starts.pop()
            if not any(isinstance(inner, int) or inner.startswith("#include") for inner in kept[start:]):
                del kept[start:]
    return kept


def _unwrapped(directives: list[Directive]) -> list[Directive]:
    """Take off an include guard, and an #if around the whole file whose other side is only an #error."""
    kept = [directive for directive in directives if directive.name != "pragma"]
    names = [directive.name for directive in kept]
    depths = [0]
    for name in names:
        depths.append(depths[-1] + name.startswith("if") - (name == "endif"))
    if len(kept) > 2 and names[0].startswith("if") and 0 not in depths[1:-1]:
        if names[-3:] == ["else", "error", "endif"]:
            return _unwrapped(kept[1:-3])
        if names[:2] == ["ifndef", "define"] and kept[0].rest == kept[1].rest.partition(" ")[0]:
            return _unwrapped(kept[2:-1])
    return kept


def _mark_what_is_below(index: Index, headers: list[Header]) -> None:
    children = [[item for item in items if isinstance(item, int)] for items in index.skeletons]
    masks, earlier = [1 << header.number for header in headers], None
    while masks != earlier:
        earlier = list(masks)
        for number in reversed(range(len(masks))):
            for child in children[number]:
                masks[number] |= masks[child]
    for header in headers:
        header.below = masks[header.number]
        for includer in index.needs[header.number]:  # So far only those that it continues or lies beside.
            header.below |= masks[includer]


def _declared(headers: list[Header]) -> dict[str, list[Row]]:
    rows: dict[str, dict[Row, None]] = defaultdict(dict)
    for header in sorted(headers, key=lambda header: bin(header.below).count("1")):
        for found in header.declared:
            for name, kind, namespace in _names_of(found, header):
                rows[name][header.number, kind, " ".join(namespace)] = None

    def marked(row: Row, others: Iterable[Row]) -> Row:
        if row[1] == "repeat" and any(other[1] == "function" for other in others):
            return row[0], "alias", row[2]  # Each may bring other overloads.
        is_shared = row[1] == "function" and any(other[1:] == row[1:] and other != row for other in others)
        return (row[0], "overload", row[2]) if is_shared else row

    return {name: [marked(row, found) for row in found] for name, found in rows.items()}


def _names_of(found: Declaration, header: Header) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """The name by which code gets at a declaration, its kind in the index, and its namespace."""
    kind, namespace, name, about, _ = found
    if kind == "using namespace" and namespace:
        yield namespace[-1], "alias", namespace[:-1]
    elif kind == "macro call" and len(about) == 1 and f"{about[0]}Impl" in header.uses:
        yield about[0], "value", namespace  # Like TORCH_MODULE(Linear). Others are given a class that exists.
    elif kind == "alias" and about[-1:] in ((name,), ("pybind11",)):
        if namespace != ("torch",) or about[:1] not in (("at",), ("c10",)):  # torch has all of those anyway.
            yield name, "repeat", namespace
    elif kind not in ("unnamed", "using namespace", "macro call"):
        yield name, kind, namespace
