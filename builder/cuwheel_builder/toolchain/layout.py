"""Where the parts of an installed toolchain lie."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cuwheel.projects.cache import digest
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.locks import Files, Role
from cuwheel_builder.toolchain.msvc import Msvc


@dataclass(frozen=True)
class Toolchain:
    target: Target
    compilers: Path
    """A conda prefix with nvcc, ccache, ninja, CMake and, on Linux, gcc."""
    python_home: Path
    environment: Path
    """A virtual environment with the build requirements."""
    files: Mapping[Role, Files]
    msvc: Msvc | None = None
    unlocked: dict[str, object] = field(default_factory=dict)
    """What was used that no lock names, for the wheel's record."""

    @property
    def python(self) -> Path:
        return self.environment / ("Scripts/python.exe" if self.target.windows else "bin/python")

    @property
    def bare_python(self) -> Path:
        return python_in(self.python_home, self.target)

    @property
    def site(self) -> Path:
        return site_in(self.environment, self.target)

    @property
    def programs(self) -> Path:
        return self.compilers / ("Library/bin" if self.target.windows else "bin")

    @property
    def cuda(self) -> Path:
        """The directory with the toolkit's include/ and lib/."""
        return self.compilers / "Library" if self.target.windows else next(self.compilers.glob("targets/*"))

    @property
    def triplet(self) -> str:
        """What the names of conda's gcc and binutils begin with."""
        return f"{self.target.platform.partition('_')[2]}-conda-linux-gnu"

    @property
    def identity(self) -> str:
        """Changes whenever a compiler does."""
        return digest(self.files["compilers"], self.msvc and self.msvc.version)

    def version_of(self, package: str) -> str | None:
        """The version of one of the compilers' conda packages."""
        stems = (file.partition("/")[2].rsplit("-", 2) for file in self.files["compilers"])
        return next((version for name, version, _ in stems if re.fullmatch(package, name)), None)


def python_in(home: Path, target: Target) -> Path:
    return home / ("python.exe" if target.windows else "bin/python")


def site_in(environment: Path, target: Target) -> Path:
    return environment / ("Lib" if target.windows else f"lib/python{target.python}") / "site-packages"
