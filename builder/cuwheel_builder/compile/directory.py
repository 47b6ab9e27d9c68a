"""The directory in which one wheel is built. It has the same layout for every Python and machine.

src/    the source            bin/    the launcher, under every compiler's name
cuda/   CUDA_HOME             obj/    each unit's object and record
stages/ an nvcc whose ptxas and cicc are the launcher
restored/ the headers that restore removed APIs
.git/   a clone of the source's repository, if an install's build asks git
tc, env, site, py, python     links to the toolchain, and to Python's headers
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cuwheel.core.files import remove_tree
from cuwheel.core.links import link, link_missing
from cuwheel.projects.cache import build_cache
from cuwheel.projects.roots import KEEP, claim_root
from cuwheel_builder.compile.launchers import copy_package, write_launcher
from cuwheel_builder.removed.shadows import write_shadows
from cuwheel_builder.removed.table import RemovedApi, absent_apis
from cuwheel_builder.toolchain.layout import Toolchain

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

    @property
    def header_packages(self) -> list[Path]:
        """The directories whose include/ make up CUDA_HOME's. Of two files with one name, the first wins."""
        return [self.toolchain.cuda, *sorted(self.toolchain.site.glob("nvidia/*"))]

    @property
    def library_packages(self) -> list[Path]:
        """The same for lib/."""
        return self.header_packages

    @property
    def restorable(self) -> list[RemovedApi]:
        """The removed APIs that a unit of this build may be given."""
        target = self.toolchain.target
        absent = absent_apis(target.torch, target.cuda) if target.recipe.build.restore_apis else []
        return [api for api in absent if api.is_restorable]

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
    with claim_root(build_cache("work"), windows=toolchain.target.windows) as path:
        root = BuildDir(path, toolchain)
        populate(root)
        if keep:
            (root.path / KEEP).touch()
        yield root
        remove_tree(root.path)


def populate(root: BuildDir) -> None:
    chain = root.toolchain
    for name in ("obj", "tmp", "home"):
        root.fresh(name)
    for name, directory in root.links.items():
        link(root.path / name, directory)
    copy_package(root.path)
    for tool in ("cl", "link") if chain.target.windows else ("gcc", "g++", "cc", "c++", "strip"):
        write_launcher(root.path, root.path / "bin", tool, chain)
    for tool in () if chain.target.windows else _BINUTILS:
        link(root.path / "bin" / tool, chain.programs / f"{chain.triplet}-{tool}")
    if chain.target.windows:
        # Windows looks for a program beside its caller first, and conda's ninja lies beside the real nvcc.
        link(root.path / "bin/ninja.exe", chain.programs / "ninja.exe")
    else:
        _populate_stages(root)
        write_launcher(root.path, root.path / "tools", "replay", chain)
    _populate_cuda_home(root)
    write_shadows(root.path, root.restorable)


def _populate_stages(root: BuildDir) -> None:
    """nvcc finds its stages by the profile beside it. Its other paths stay the real one's, to the letter."""
    chain, directory = root.toolchain, root.path / "stages"
    link(directory / "nvcc", chain.programs / "nvcc")
    profile = (chain.programs / "nvcc.profile").read_text().replace("$(_HERE_)", "tc/bin")
    profile = profile.replace("$(_TARGET_DIR_)", f"targets/{chain.cuda.name}")
    (directory / "nvcc.profile").write_text(f"{profile}\nCICC_PATH = stages\nPATH += stages:\n")
    for stage in ("ptxas", "cicc"):
        write_launcher(root.path, directory, stage, chain)
    (directory / "run").write_text('#!/bin/sh\neval "$CUWHEEL_STAGE"\n')
    (directory / "run").chmod(0o755)


def _make_cudart_static(root: BuildDir) -> None:
    """Make `-lcudart` mean the static library. A later torch may bring another CUDA major's."""
    root.cuda_libraries.mkdir(parents=True)
    if root.toolchain.target.windows:
        link(root.cuda_libraries / "cudart.lib", next(root.toolchain.cuda.glob("lib/**/cudart_static.lib")))
    else:
        (root.cuda_libraries / "libcudart.so").write_text("INPUT(-lcudart_static -ldl -lrt -lpthread)\n")


def _populate_cuda_home(root: BuildDir) -> None:
    """The layout of NVIDIA's installer, from conda's toolkit and the libraries that came as wheels."""
    chain, libraries = root.toolchain, root.cuda_libraries
    write_launcher(root.path, root.cuda_home / "bin", "nvcc", chain)
    if chain.target.is_for_later_torches:
        _make_cudart_static(root)
    for part in root.header_packages:
        link_missing(root.cuda_home / "include", part / "include")
        # On Windows conda keeps nv/, cub/ and thrust/ here, where only nvcc would look.
        link_missing(root.cuda_home / "include", part / "include/targets/x64")
    for part in root.library_packages:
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
