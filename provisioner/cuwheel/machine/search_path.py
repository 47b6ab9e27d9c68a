"""The places in which the system's loader looks for a library, whichever library asks."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cuwheel.environment.interpreter import Interpreter

_CACHE = Path("/etc/ld.so.cache")
_DEFAULTS = ("/lib64", "/usr/lib64", "/lib", "/usr/lib")


@dataclass(frozen=True)
class SearchPath:
    first: tuple[Path, ...] = ()
    """LD_LIBRARY_PATH, which comes after an RPATH and before a RUNPATH."""
    last: tuple[Path, ...] = ()
    cache: Path | None = None
    on_request: tuple[Path, ...] = ()
    """PATH on Windows, where Python searches it only if a package asks."""
    windows: Path | None = None
    """The directory of its own DLLs."""
    preloaded: tuple[str, ...] = ()
    """LD_PRELOAD, whose libraries are loaded before any other."""

    @classmethod
    def of(cls, interpreter: Interpreter) -> "SearchPath":
        if interpreter.platform.startswith("win"):
            homes = [interpreter.paths["stdlib"].parent, interpreter.prefix, interpreter.executable.parent]
            system = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")
            toolkits = [Path(path, below) for path in _listed("CUDA_PATH") for below in ("bin", "bin/x64")]
            return cls(
                last=(*homes, *(home / "Library" / "bin" for home in homes), system),
                on_request=(*_listed("PATH"), *toolkits),
                windows=system,
            )
        triplet = interpreter.platform.removeprefix("linux_") + "-linux-gnu"
        defaults = [f"/lib/{triplet}", f"/usr/lib/{triplet}", *_DEFAULTS]
        defaults += ["/usr/local/lib"] if interpreter.musl else []
        preloaded = tuple(os.environ.get("LD_PRELOAD", "").replace(":", " ").split())
        return cls(_listed("LD_LIBRARY_PATH"), tuple(map(Path, defaults)), _CACHE, preloaded=preloaded)

    def system(self, name: str) -> Iterator[Path]:
        yield from (Path(os.fsdecode(path)) for path in self._cached.get(os.fsencode(name), ()))
        yield from (directory / name for directory in self.last)

    @cached_property
    def _cached(self) -> dict[bytes, list[bytes]]:
        """In each format of ldconfig's cache, a path is a C string that ends in the library's soname."""
        found: dict[bytes, list[bytes]] = {}
        with suppress(OSError):
            for raw in re.findall(
                rb"/[^\0]+\.so[^\0/]*(?=\0)", self.cache.read_bytes() if self.cache else b""
            ):
                found.setdefault(raw.rpartition(b"/")[2], []).append(raw)
        return found


def _listed(variable: str) -> tuple[Path, ...]:
    return tuple(
        Path(entry.strip('"')).absolute() for entry in os.environ.get(variable, "").split(os.pathsep) if entry
    )
