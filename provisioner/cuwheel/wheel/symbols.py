"""Tell from a symbol's name whether it is torch's, and which C++ string ABI it uses.

GCC's names follow the Itanium C++ ABI's mangling. MSVC's begin with `?` and list scopes from the inside out.
"""

import re
from collections.abc import Collection, Iterable

from cuwheel.wheel.facts import TorchAbi

# Torch alone exports from pybind11: its casters for tensors and devices.
_SCOPES = ("at", "c10", "c10d", "torch", "caffe2", "pybind11")
_TORCH = re.compile(
    r"_Z(?:T[VISTHW]|Thn\d+_|GV)?Z?N[rVK]*[RO]?(?:"
    + "|".join(f"{len(scope)}{scope}" for scope in _SCOPES)
    + r")|(?:_Z\d+)?THP[A-Z]|aoti_torch_"
)
_C_INTERFACE = ("aoti_torch_", "torch_")
_TOKEN = re.compile(r"[ST][0-9A-Z]*_|L[a-z]n?\d+E|[CD]\d|S[a-z]|(\d{1,6})|.", re.DOTALL)


def torch_symbols(imports: Iterable[str], *, links_torch: bool) -> frozenset[str]:
    """The ELF imports that only torch can supply. ELF does not say which library a symbol is expected of."""
    return frozenset(
        name for name in imports if _TORCH.match(name) or (links_torch and name.startswith(_C_INTERFACE))
    )


def torch_abi(symbols: Collection[str]) -> TorchAbi | None:
    if not symbols:
        return None
    return "stable" if all(name.startswith(_C_INTERFACE) for name in symbols) else "full"


def string_abi(symbols: Collection[str]) -> bool | None:
    """Tell the C++ string ABI.

    True for `std::__cxx11::string`, False for the old `std::string`, None if no symbol has either.
    """
    if any("7__cxx11" in name or "B5cxx11" in name for name in symbols):
        return True
    return False if any(_has_old_string(name) for name in symbols) else None


def readable(symbol: str) -> str:
    """A symbol's scopes and name without its arguments, or the symbol itself where that takes more."""
    if match := re.match(r"\?(\w+(?:@\w+)*)@@", symbol):
        return "::".join(reversed(match[1].split("@")))
    parts: list[str] = []
    at = start.end() if (start := re.match(r"_ZN[rVK]*[RO]?", symbol)) else len(symbol)
    while length := re.compile(r"\d{1,6}").match(symbol, at):
        at = length.end() + int(length[0])
        parts.append(symbol[length.end() : at])
    if parts and symbol[at : at + 1] in ("C", "D"):
        parts.append(("~" if symbol[at] == "D" else "") + parts[-1])
    return "::".join(parts) or symbol


def described(symbol: str) -> str:
    """Its readable name, and the symbol as the loader's error has it."""
    return symbol if (name := readable(symbol)) == symbol else f"{name} ({symbol})"


def _has_old_string(symbol: str) -> bool:
    """Whether `Ss` stands in it as a type, and not as two letters of a name such as `7useSse2`."""
    at = 0 if symbol.startswith("_Z") and "Ss" in symbol else len(symbol)
    while token := _TOKEN.match(symbol, at):
        if token[0] == "Ss":
            return True
        at = token.end() + int(token[1] or 0)
    return False
