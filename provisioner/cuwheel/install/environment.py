"""An interpreter with its folders and its packages."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cuwheel.errors import UnchangeableError
from cuwheel.install.installed import Installed, find_installed
from cuwheel.install.places import Places
from cuwheel.machine.interpreter import Interpreter
from cuwheel.quoting import shell_command

_PYTHONS_FILE = re.compile(r"(python|pypy)[\d.]*[dtw]*(\.(exe|dll|zip|_pth))?|pyvenv\.cfg", re.IGNORECASE)


@dataclass(frozen=True)
class Environment:
    """Packages are listed once, when first asked for. So take the turn first."""

    interpreter: Interpreter

    @cached_property
    def places(self) -> Places:
        return Places.of(self.interpreter)

    @cached_property
    def own(self) -> list[Installed]:
        """Those in its own folders, which an install may replace."""
        return find_installed(self.places.sites)

    @cached_property
    def visible(self) -> Mapping[str, Installed]:
        """What `import` would find, also in the user's folder or in the base of a virtual environment."""
        before, after = self._around
        return {package.name: package for package in reversed([*before, *self.own, *after])}

    def hiding(self, names: Collection[str]) -> list[Installed]:
        """Copies that `import` finds before any in the environment's own folders."""
        return [package for package in self._around[0] if package.name in names]

    def belongs_to_python(self, path: Path) -> bool:
        """Whether a file there would be an interpreter, its configuration or its standard library."""
        if path.parent in self._homes:
            return bool(_PYTHONS_FILE.fullmatch(path.name)) or path.name == self.interpreter.executable.name
        return self.places.root_of(path) not in self.places.sites and self._stdlib in path.parents

    @cached_property
    def _homes(self) -> set[Path]:
        return {self.places.scripts, self.places.data, self.interpreter.executable.parent.resolve()}

    @cached_property
    def _stdlib(self) -> Path:
        return self.interpreter.paths["stdlib"].resolve()

    def copies_of(self, name: str) -> list[Installed]:
        return self._own_by_name.get(name, [])

    @cached_property
    def _own_by_name(self) -> dict[str, list[Installed]]:
        by_name: dict[str, list[Installed]] = {}
        for package in self.own:
            by_name.setdefault(package.name, []).append(package)
        return by_name

    @cached_property
    def _around(self) -> tuple[list[Installed], list[Installed]]:
        sites = self.places.sites
        folders = [folder.resolve() for folder in self.interpreter.sys_path]
        first = next((place for place, folder in enumerate(folders) if folder in sites), len(folders))
        later = (folder for folder in folders[first:] if folder not in sites)
        return find_installed(folders[:first]), find_installed(later)

    def refuse_if_managed(self) -> None:
        python = self.interpreter
        if not python.is_venv and Path(python.paths["stdlib"], "EXTERNALLY-MANAGED").is_file():
            command = shell_command(python.executable, "-m", "venv", ".venv")
            raise UnchangeableError(
                f"{python.executable} is externally managed: its packages belong to the system.",
                f"Make an environment with `{command}` and add --python .venv.\n"
                "In a container that is yours to break, add --break-system-packages.",
            )
