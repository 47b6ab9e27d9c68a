"""An interpreter with its directories and its packages."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cuwheel.core.errors import UnchangeableError
from cuwheel.core.formatting import shell_command
from cuwheel.environment.distributions import Distribution, find_distributions
from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.record import find_metadata
from cuwheel.environment.scheme import Scheme

_PYTHONS_FILE = re.compile(r"(python|pypy)[\d.]*[dtw]*(\.(exe|dll|zip|_pth))?|pyvenv\.cfg", re.IGNORECASE)


class Environment:
    """An interpreter with its install scheme and its packages.

    Packages are listed once, when first asked for. `is_current` tells whether that still holds.
    """

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self.scheme = Scheme.of(interpreter)
        self._stamps = self._read_stamps()

    def is_current(self) -> bool:
        """Whether no package has been installed or removed since this object was made."""
        return self._stamps == self._read_stamps()

    def _read_stamps(self) -> list[tuple[Path, int, int]]:
        stamps = []
        for _, path in find_metadata(self.scheme.sites):
            with suppress(OSError):
                status = path.lstat()
                stamps.append((path, status.st_ino, status.st_mtime_ns))
        return stamps

    @cached_property
    def own(self) -> list[Distribution]:
        """Those in its own directories, which an install may replace."""
        return find_distributions(self.scheme.sites)

    @cached_property
    def visible(self) -> Mapping[str, Distribution]:
        """What `import` would find, also in the user's directory or in the base of a virtual environment."""
        before, after = self._around
        return {package.name: package for package in reversed([*before, *self.own, *after])}

    def shadowing(self, names: Collection[str]) -> list[Distribution]:
        """Copies that `import` finds before any in the environment's own directories."""
        return [package for package in self._around[0] if package.name in names]

    def belongs_to_python(self, path: Path, root: Path) -> bool:
        """Whether a file below `root` would be an interpreter, its configuration or its standard library."""
        if root in self.scheme.sites:
            return False
        if path.parent in self._homes:
            return bool(_PYTHONS_FILE.fullmatch(path.name)) or path.name == self.interpreter.executable.name
        return self._stdlib in path.parents

    @cached_property
    def _homes(self) -> set[Path]:
        return {self.scheme.scripts, self.scheme.data, self.interpreter.executable.parent.resolve()}

    @cached_property
    def _stdlib(self) -> Path:
        return self.interpreter.paths["stdlib"].resolve()

    def copies_of(self, name: str) -> list[Distribution]:
        return self._own_by_name.get(name, [])

    @cached_property
    def _own_by_name(self) -> dict[str, list[Distribution]]:
        by_name: dict[str, list[Distribution]] = {}
        for package in self.own:
            by_name.setdefault(package.name, []).append(package)
        return by_name

    @cached_property
    def _around(self) -> tuple[list[Distribution], list[Distribution]]:
        sites = self.scheme.sites
        directories = [directory.resolve() for directory in self.interpreter.sys_path]
        first = next(
            (place for place, directory in enumerate(directories) if directory in sites), len(directories)
        )
        later = (directory for directory in directories[first:] if directory not in sites)
        return find_distributions(directories[:first]), find_distributions(later)


def refuse_if_managed(python: Interpreter) -> None:
    """Refuse an externally managed Python, as PEP 668 asks."""
    if not python.is_venv and Path(python.paths["stdlib"], "EXTERNALLY-MANAGED").is_file():
        command = shell_command(python.executable, "-m", "venv", ".venv")
        raise UnchangeableError(
            f"{python.executable} is externally managed: its packages belong to the system.",
            f"Make an environment with `{command}` and add --python .venv.\n"
            "In a container that is yours to break, add --break-system-packages.",
        )
