"""Put a target's compilers, Python and build requirements on this machine, once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cuwheel.errors import BuildError
from cuwheel_builder.folders import build_cache, digest, made_once
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.reporting import Reporter
from cuwheel_builder.toolchain import conda, wheels
from cuwheel_builder.toolchain.locks import Files, Layer, Role
from cuwheel_builder.toolchain.msvc import Msvc, activate
from cuwheel_builder.toolchain.policy import TOOLKITS
from cuwheel_builder.toolchain.solve import toolchain_files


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
        return self.python_home / ("python.exe" if self.target.windows else "bin/python")

    @property
    def site(self) -> Path:
        lib = "Lib" if self.target.windows else f"lib/python{self.target.python}"
        return self.environment / lib / "site-packages"

    @property
    def programs(self) -> Path:
        return self.compilers / ("Library/bin" if self.target.windows else "bin")

    @property
    def cuda(self) -> Path:
        """The folder with the toolkit's include/ and lib/."""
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


def provide(target: Target, reporter: Reporter) -> Toolchain:
    def note_unlocked(layer: Layer) -> None:
        solved.append(layer.role)
        reporter.warn(
            f"{layer.name} has no lock for {target.platform}, so today's versions are used and the bytes "
            f"may differ another day. `cuwheel lock {target.recipe.file}` locks them."
        )

    def install(role: Role, what: str) -> Path:
        def make(prefix: Path) -> None:
            reporter.step(f"fetching {what}")
            conda.install(files[role], prefix, target.platform)
            _forget_own_prefix(prefix)

        return made_once(build_cache("toolchains") / digest(files[role]), make)

    def make_environment(folder: Path) -> None:
        reporter.step(
            f"fetching {f'torch {target.torch} and ' if target.torch else ''}the build requirements"
        )
        python = python_home / ("python.exe" if target.windows else "bin/python")
        wheels.create_environment(folder, python, packages, target)

    visual_studio = activate(target.cuda) if target.windows else None
    solved: list[Role] = []
    files = toolchain_files(target, note_unlocked)
    unlocked: dict[str, object] = {role: files[role] for role in solved}
    unlocked |= {"msvc": visual_studio.version} if visual_studio else {}
    packages = {**files["base"], **files.get("recipe", {})}
    compilers = install("compilers", f"the compilers for CUDA {target.cuda}")
    python_home = install("python", f"Python {target.python}")
    environment = made_once(build_cache("toolchains") / digest(files["python"], packages), make_environment)
    toolchain = Toolchain(target, compilers, python_home, environment, files, visual_studio, unlocked)
    require_accepted_gcc(toolchain)
    return toolchain


def require_accepted_gcc(toolchain: Toolchain) -> None:
    gcc, cuda = toolchain.version_of("gxx_impl_.*"), toolchain.target.cuda
    newest = TOOLKITS[cuda].newest_gcc
    if gcc and int(gcc.partition(".")[0]) > newest:
        raise BuildError(
            f"gcc {gcc} is too new for the nvcc of CUDA {cuda}, which accepts up to gcc {newest}.",
            "The toolchain's lock was edited: write it again with `cuwheel lock --renew`.",
        )


def _forget_own_prefix(prefix: Path) -> None:
    """conda's gcc puts its prefix into every RPATH, and patchelf leaves a removed path's room behind."""
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        text = specs.read_text().replace(f"%{{!static:-rpath {prefix}/lib}}", "")
        specs.unlink()  # it may be a hard link into the package cache
        specs.write_text(text)
