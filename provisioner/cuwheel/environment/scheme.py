"""The directories of an environment that wheels are installed into."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cuwheel.environment.interpreter import Interpreter

WORK = ".cuwheel"
"""The directory, inside a root, that holds a change until it is settled."""
JOURNAL = f"{WORK}/journal.json"
"""In purelib."""


@dataclass(frozen=True)
class Scheme:
    """An install scheme, with links resolved."""

    purelib: Path
    platlib: Path
    scripts: Path
    data: Path
    headers: Path

    @classmethod
    def of(cls, interpreter: Interpreter) -> "Scheme":
        paths = {name: path.resolve() for name, path in interpreter.paths.items()}
        # A virtual environment's `include` is its base's, so pip has a directory of its own for headers.
        own_headers = paths["data"] / "include" / "site" / f"python{interpreter.python}"
        headers = own_headers if interpreter.is_venv else paths["include"]
        return cls(paths["purelib"], paths["platlib"], paths["scripts"], paths["data"], headers)

    @cached_property
    def sites(self) -> list[Path]:
        return list(dict.fromkeys([self.platlib, self.purelib]))

    @cached_property
    def roots(self) -> list[Path]:
        """Each may be a disk of its own, so each has its own work directory. purelib is last."""
        others = dict.fromkeys([self.data, self.scripts, self.platlib])
        return [*(root for root in others if root != self.purelib), self.purelib]

    def root_of(self, path: Path) -> Path | None:
        """The nearest root that exists above `path`, which has no `..` in it."""
        text = os.path.normcase(path)
        return next((root for prefix, root in self._prefixes if text.startswith(prefix)), None)

    @cached_property
    def _prefixes(self) -> list[tuple[str, Path]]:
        deepest_first = sorted(filter(Path.is_dir, self.roots), key=lambda root: -len(root.parts))
        return [(os.path.normcase(root).rstrip(os.sep) + os.sep, root) for root in deepest_first]
