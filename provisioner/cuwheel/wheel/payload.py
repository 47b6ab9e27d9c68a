"""Tell whether a wheel installs anything. People upload empty ones to reserve a name."""

import re
import warnings
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Literal

from cuwheel.core.errors import CuwheelError

if TYPE_CHECKING:
    import ast

Payload = Literal["none", "blank", "code"]
"""No file but metadata; only modules that define nothing; or anything else."""

_NO_PAYLOAD = re.compile(
    r".*\.dist-info/.*|.*\.pyc|.*/|(?:.*/)?(?:readme|licen[cs]e|requirements)(?:\.(?:md|rst|txt))?|.*/py\.typed",
    re.IGNORECASE,
)
_MOST_MODULES = 4
_LONGEST_MODULE = 4096
_TO_COMPLAIN = {"sys", "warnings", "__future__"}


def payload_of(files: Iterable[str], read: Callable[[str], bytes]) -> Payload:
    """`files` lists the wheel, and `read` gives one of them. At most a few small ones are read."""
    members = list(islice((file for file in files if not _NO_PAYLOAD.fullmatch(file)), _MOST_MODULES + 1))
    if members[_MOST_MODULES:] or not all(file.endswith(".py") for file in members):
        return "code"
    try:
        is_blank = all(_defines_nothing(read(file)) for file in members)
    except (SyntaxError, ValueError, RecursionError, MemoryError, OSError, CuwheelError):
        return "code"
    return "code" if not is_blank else "blank" if members else "none"


def _defines_nothing(source: bytes) -> bool:
    if len(source) > _LONGEST_MODULE:
        return False
    import ast

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return all(map(_is_idle, ast.parse(source).body))


def _is_idle(statement: "ast.stmt") -> bool:
    """Whether it only describes the package, or complains that the package is not the real one."""
    import ast

    match statement:
        case ast.Pass() | ast.Raise() | ast.Expr(ast.Constant()):
            return True
        case ast.Expr(ast.Call(function)):
            return ast.unparse(function) in ("print", "warnings.warn", "warn", "sys.exit")
        case ast.Assign([ast.Name(name)], ast.Constant() | ast.List([])):
            return name.startswith("__")
        case ast.Import(names):
            return all(alias.name in _TO_COMPLAIN for alias in names)
        case ast.ImportFrom(module):
            return module in _TO_COMPLAIN
    return False
