"""The folders of an environment that wheels are installed into."""

import os
import stat
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cuwheel.machine.interpreter import Interpreter

WORK = ".cuwheel"
"""The folder, inside a root, that holds a change until it is settled."""
JOURNAL = f"{WORK}/journal.json"
"""In purelib."""

_JUNCTION = 0xA0000003


@dataclass(frozen=True)
class Places:
    """An install scheme, with links resolved."""

    purelib: Path
    platlib: Path
    scripts: Path
    data: Path
    headers: Path

    @classmethod
    def of(cls, interpreter: Interpreter) -> "Places":
        paths = {name: path.resolve() for name, path in interpreter.paths.items()}
        # A virtual environment's `include` is its base's, so pip has a folder of its own for headers.
        own_headers = paths["data"] / "include" / "site" / f"python{interpreter.python}"
        headers = own_headers if interpreter.is_venv else paths["include"]
        return cls(paths["purelib"], paths["platlib"], paths["scripts"], paths["data"], headers)

    @property
    def sites(self) -> list[Path]:
        return list(dict.fromkeys([self.platlib, self.purelib]))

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
    if os.name != "nt" or (text := str(path)).startswith("\\\\?\\"):
        return path
    return Path("\\\\?\\UNC" + text[1:] if text.startswith("\\\\") else "\\\\?\\" + text)


def is_there(path: Path) -> bool:
    """True for a broken link too."""
    return os.path.lexists(unlimited(path))


def is_link(path: Path) -> bool:
    """True for a junction on Windows too."""
    try:
        status = unlimited(path).lstat()
    except OSError:
        return False
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def is_folder(path: Path) -> bool:
    """False for a link to one."""
    return unlimited(path).is_dir() and not is_link(path)


def children(folder: Path) -> list[Path]:
    return sorted(folder / child.name for child in unlimited(folder).iterdir())


def relative(path: Path, base: Path) -> str:
    """With `/`, and with `..` where needed. A path on another drive stays absolute."""
    text, prefix = str(path), f"{base}{os.sep}"
    if text.startswith(prefix):
        text = text[len(prefix) :]
    elif path.drive.lower() == base.drive.lower():
        text = os.path.relpath(text, base)
    return text.replace(os.sep, "/")


def joined(base: Path, path: str) -> Path:
    """The reverse of `relative`."""
    return Path(os.path.normpath(f"{base}/{path}" if not os.path.isabs(path) else path))  # noqa: PTH117
