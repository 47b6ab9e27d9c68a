"""Read an installed torch from its files. Importing it would take seconds and could crash."""

import re
import threading
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from packaging.version import InvalidVersion, Version

from cuwheel.core.errors import InputError
from cuwheel.core.paths import is_file
from cuwheel.environment.interpreter import Interpreter
from cuwheel.machine.shared_library import library_file
from cuwheel.wheel import fatbin, linked, symbols
from cuwheel.wheel.facts import Fatbins
from cuwheel.wheel.library import open_library

_FATBINS_SAMPLED = 40
"""Of several hundred. All but the few that are written for one GPU hold the same architectures."""


@dataclass(frozen=True)
class Torch:
    version: str
    """From `torch/version.py`. The distribution's own version may lack the `+cu130`."""
    cuda: str | None
    directory: Path

    @cached_property
    def libraries(self) -> list[Path]:
        """Smallest first. conda keeps the files elsewhere and links to them from here."""
        found = (path for path in (self.directory / "lib").glob("*") if linked.is_torch(path.name))
        return sorted(filter(Path.is_file, found), key=lambda path: path.stat().st_size)

    @cached_property
    def cxx11abi(self) -> bool | None:
        """Two builds of one version can differ in this. Windows has no such choice.

        Only torch's own symbols tell. A build of the old ABI also exports parts of libstdc++ for the new one.
        """
        if (core := self.directory / "lib" / "libc10.so") not in self.libraries:
            return None
        return symbols.string_abi(symbols.torch_symbols(_exports(core), links_torch=False))

    @cached_property
    def code(self) -> Fatbins | None:
        """The device code that most of its kernels have."""
        for path in filter(lambda path: linked.is_torch_cuda(path.name), reversed(self.libraries)):
            with open_library(path) as (stream, reader):
                sample = islice(fatbin.walk(stream, reader.fatbin_sections()), _FATBINS_SAMPLED)
                for commonest, _ in Counter(found.summary() for found in sample).most_common(1):
                    return commonest
        return None


class Exports:
    """The symbols that torch's libraries define. Nothing is read until one is asked for."""

    def __init__(self, libraries: list[Path]) -> None:
        self._unread = libraries[::-1]
        self._read: list[frozenset[str]] = []
        self._lock = threading.Lock()

    def __contains__(self, symbol: object) -> bool:
        with self._lock:
            while not (is_found := any(symbol in exports for exports in self._read)) and self._unread:
                # The loader shares the first, which is empty for a damaged file. The second raises for one.
                self._read.append(
                    library_file(self._unread[-1]).exports or frozenset(_exports(self._unread[-1]))
                )
                self._unread.pop()
        return is_found


def read_torch(interpreter: Interpreter) -> Torch | None:
    """The torch that `import torch` would find."""
    for directory in (entry / "torch" for entry in interpreter.sys_path):
        if is_file(directory / "version.py"):
            return torch_in(directory)
    return None


def torch_in(directory: Path) -> Torch:
    text = (directory / "version.py").read_text("utf-8", "replace")
    assigned = dict(re.findall(r"""^(\w+)(?:\s*:[^=\n]*)?\s*=\s*['"]([^'"\n]*)['"]""", text, re.MULTILINE))
    try:
        version = str(Version(assigned.get("__version__", "")))
    except InvalidVersion:
        raise InputError(f"{directory / 'version.py'} gives no version.", "Install torch again.") from None
    cuda = re.match(r"\d+\.\d+", assigned.get("cuda", ""))
    return Torch(version, cuda[0] if cuda else None, directory)


def _exports(library: Path) -> list[str]:
    with open_library(library) as (_, reader):
        return list(reader.exports())
