"""Read from the output of nvcc, gcc or cl which names and headers a unit lacks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

_LONGEST_LINE = 1000
"""A line with an expanded macro or a template's arguments can have megabytes."""

# N stands for a name in quotes, and S for its scope.
_UNKNOWN_NAME = r"""
    identifier N is undefined
    (?:namespace|class|struct) S has no member(?: class)? N
    the global scope has no N
    error: (?P<name>\w+) is not a template
    N (?:was not declared|has not been declared|does not name a t|undeclared)
    N is not a member of S
    N in namespace S does not name a
    S (?:\{aka .*\} )?has no member named N
    there are no arguments to N that depend
    (?:use of undeclared identifier|unknown type name|no template named) N$
    no (?:member|type|template) named N in (?:namespace )?S
    error C(?:2065|3861|2061)\b[^'"]*N
    error C2039\b[^'"]*N[^'"]*S
"""
_UNKNOWN_HEADER = r"""
    fatal error: (?P<name>\S+): No such file
    cannot open source file "(?P<name>[^"]+)"
    error C1083\b[^'"]*['"](?P<name>[^'"]+)
    '(?P<name>[^']+)' file not found
"""
_OPEN, _CLOSE = "[\"'\u2018]", "[\"'\u2019]"


class Symptom(NamedTuple):
    """How a compiler's output shows that a unit uses some API."""

    missing: Sequence[str] = ()
    """Patterns for the names and headers that it does not know. If there are some, one must match."""
    error: str = ""
    """A regular expression that the output must hold."""

    def is_in(self, output: str) -> bool:
        lacking = missing_names(output) | missing_headers(output)
        is_named = any(fnmatchcase(name, pattern) for name in lacking for pattern in self.missing)
        return (is_named or not self.missing) and bool(re.search(self.error, output))


@lru_cache(maxsize=1)
def missing_names(output: str) -> frozenset[str]:
    """The removed identifiers, each with at most its innermost scope, like `cub::Sum`."""
    patterns = _UNKNOWN_NAME
    for letter, group in (("N", "name"), ("S", "scope")):
        quoted = f"{_OPEN}(?:const )?(?:class |struct )?(?P<{group}>[\\w:]+){_CLOSE}"
        patterns = quoted.join(re.split(rf"\b{letter}\b", patterns))
    found = set()
    for match in _matches(patterns, output):
        parts = f"{match.groupdict().get('scope', '')}::{match['name']}".split("::")
        # CUB and Thrust put their names into an inline namespace, like CUB_300001_SM_860.
        found.add("::".join([part for part in parts if part and not re.match(r"[A-Z]+_\d{6}", part)][-2:]))
    return frozenset(found)


@lru_cache(maxsize=1)
def missing_headers(output: str) -> frozenset[str]:
    return frozenset(match["name"] for match in _matches(_UNKNOWN_HEADER, output))


def _matches(patterns: str, output: str) -> list[re.Match[str]]:
    errors = [line[:_LONGEST_LINE] for line in output.splitlines() if "error" in line[:_LONGEST_LINE]]
    found = (re.search(pattern.strip(), line) for pattern in patterns.strip().splitlines() for line in errors)
    return [match for match in found if match]
