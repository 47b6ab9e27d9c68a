"""The directory in which one wheel is built. It has the same layout for every Python and machine.

src/    the source            bin/    the launcher, under every compiler's name
cuda/   CUDA_HOME             obj/    each unit's object and record
tc, env, site, py, python     links to the toolchain, and to Python's headers
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from installer.scripts import Script

from cuwheel.files import remove_tree
from cuwheel.install.scripts import generate_script
from cuwheel_builder import launcher
from cuwheel_builder.filesystem.cache import build_cache
from cuwheel_builder.filesystem.links import link, link_missing
from cuwheel_builder.launcher.config import PACKAGE
from cuwheel_builder.toolchain.layout import Toolchain

_KEEP = ".keep"
_BINUTILS = ("ar", "as", "ld", "nm", "objcopy", "objdump", "ranlib", "readelf")


@dataclass(frozen=True)
class BuildDir:
    path: Path
    toolchain: Toolchain

    @property
    def source(self) -> Path:
        return self.path / "src"

    @property
    def cuda_home(self) -> Path:
        return self.path / "cuda"

    @property
    def cuda_libraries(self) -> Path:
        return self.cuda_home / ("lib/x64" if self.toolchain.target.windows else "lib64")

    @property
    def links(self) -> dict[str, Path]:
        chain = self.toolchain
        headers = "include" if chain.target.windows else f"include/python{chain.target.python}"
        return {
            "tc": chain.compilers,
            "env": chain.environment,
            "site": chain.site,
            "py": chain.python_home,
            "python": chain.python_home / headers,
        }

    def fill_in(self, text: str, jobs: int, posix: bool = False) -> str:
        """Replace `{jobs}`, `{source}` and `{cuda_home}` in one of a recipe's values."""
        paths = {"source": self.source, "cuda_home": self.cuda_home}
        values = {name: path.as_posix() if posix else str(path) for name, path in paths.items()}
        return re.sub(r"\{(jobs|source|cuda_home)\}", lambda match: values.get(match[1], str(jobs)), text)

    def fresh(self, name: str) -> Path:
        remove_tree(self.path / name)
        (self.path / name).mkdir()
        return self.path / name


@contextmanager
def build_directory(toolchain: Toolchain, keep: bool = False) -> Iterator[BuildDir]:
    """A failed build's root stays until the next build begins, or with `keep` until the cache is cleaned."""
    work = build_cache("work")
    name = os.urandom(3).hex()
    with FileLock(work / f"{name}.lock"):
        _sweep(work, but=name)
        root = BuildDir(_make_directory(work, name, toolchain.target.windows), toolchain)
        _populate(root)
        if keep:
            (root.path / _KEEP).touch()
        yield root
        remove_tree(root.path)


def _places(work: Path, name: str) -> tuple[Path, Path]:
    """The two paths that a build directory may have.

    Windows paths end at 260 characters, and CUTLASS alone takes 150: there the root is C:\\cw-NAME.
    """
    return Path(work.anchor) / f"cw-{name}", work / name


def _make_directory(work: Path, name: str, windows: bool) -> Path:
    short, usual = _places(work, name)
    if windows:
        with suppress(OSError):
            short.mkdir(mode=0o700)
            return short
    usual.mkdir()
    return usual


def _sweep(work: Path, but: str) -> None:
    for lock in work.glob("*.lock"):
        if lock.stem != but and re.fullmatch(r"[0-9a-f]{6}", lock.stem):
            if any((directory / _KEEP).exists() for directory in _places(work, lock.stem)):
                continue
            with suppress(Timeout, OSError):
                with FileLock(lock, timeout=0):
                    for directory in _places(work, lock.stem)[os.name != "nt" :]:
                        remove_tree(directory)
                lock.unlink()


def _populate(root: BuildDir) -> None:
    chain = root.toolchain
    for name in ("obj", "tmp", "home"):
        root.fresh(name)
    for name, directory in root.links.items():
        link(root.path / name, directory)
    package = Path(launcher.__file__).parent
    shutil.copytree(package, root.path / "tools" / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
    for tool in ("cl", "link") if chain.target.windows else ("gcc", "g++", "cc", "c++", "strip"):
        _write_launcher(root.path / "bin", tool, chain)
    for tool in () if chain.target.windows else _BINUTILS:
        link(root.path / "bin" / tool, chain.programs / f"{chain.triplet}-{tool}")
    _populate_cuda_home(root)


def _populate_cuda_home(root: BuildDir) -> None:
    """The layout of NVIDIA's installer, from conda's toolkit and the libraries that came as wheels."""
    chain, libraries = root.toolchain, root.cuda_libraries
    _write_launcher(root.cuda_home / "bin", "nvcc", chain)
    for part in (chain.cuda, *sorted(chain.site.glob("nvidia/*"))):
        link_missing(root.cuda_home / "include", part / "include")
        link_missing(libraries / "stubs", part / "lib/stubs")
        link_missing(libraries, part / "lib/x64")
        link_missing(libraries, part / "lib")
    if not chain.target.windows:
        for library in sorted(libraries.glob("lib*.so.*")):
            unversioned = libraries / f"{library.name.partition('.so.')[0]}.so"
            if not unversioned.exists():
                link(unversioned, library)
        link(root.cuda_home / "lib", libraries)
        # meson looks only here.
        link(root.cuda_home / "targets" / chain.cuda.name / "include", root.cuda_home / "include")
        link(root.cuda_home / "targets" / chain.cuda.name / "lib", libraries)


def _write_launcher(directory: Path, tool: str, chain: Toolchain) -> None:
    script = Script(tool, f"{PACKAGE}.main", "main", "console")
    name, data = generate_script(script, chain.bare_python, chain.target.platform)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / name).write_bytes(data)
    (directory / name).chmod(0o755)
