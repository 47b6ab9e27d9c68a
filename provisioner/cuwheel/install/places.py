"""The folders of an environment, and the work folders that a change keeps inside them."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

WORK = ".cuwheel"


@dataclass(frozen=True)
class Places:
    """An install scheme, with links resolved."""

    purelib: Path
    platlib: Path
    scripts: Path
    data: Path
    headers: Path

    @property
    def roots(self) -> list[Path]:
        """Each may be a disk of its own, so each has its own work folder. purelib is last."""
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


def unlimited(path: Path) -> Path:
    """The same absolute path, in the spelling that Windows does not limit to 260 characters."""
    text = str(path)
    if os.name != "nt" or text.startswith("\\\\?\\"):
        return path
    return Path("\\\\?\\UNC" + text[1:] if text.startswith("\\\\") else "\\\\?\\" + text)
