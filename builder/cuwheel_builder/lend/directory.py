"""Make the directory through which an environment borrows a toolchain. It lasts until the cache is cleaned.

It is laid out like a build directory, but `site` is the user's own, and there is no source.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.core.links import link, link_missing
from cuwheel.core.progress import Listener
from cuwheel.environment.interpreter import Interpreter
from cuwheel.machine.read import read_machine
from cuwheel.projects.cache import create_once
from cuwheel.variants.versions import version_tuple
from cuwheel_builder.compile import libstdcxx
from cuwheel_builder.compile.directory import BuildDir, populate
from cuwheel_builder.compile.plan import launcher_plan
from cuwheel_builder.compile.settings import compiler_variables
from cuwheel_builder.launcher.config import USERS_CCACHE, LauncherConfig, Lending
from cuwheel_builder.lend.loan import SETTINGS
from cuwheel_builder.recipe.environment import Host
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.install import ensure_toolchain
from cuwheel_builder.toolchain.msvc import system_variables
from cuwheel_builder.toolchain.policy import recipe_requirements, require_buildable

BUILD_TOOLS = ("ninja", "cmake", "ctest", "make")

_CUDA_TOOLS = ("ptxas", "nvlink", "fatbinary", "bin2c")
_GLIBCXX_OF_GCC = "3.4.30"
# libstdc++ would take this header from a newer host, and then need a symbol that the sysroot lacks.
_SINGLE_THREADED = "#pragma once\nstatic const char __libc_single_threaded = 0;\n"


@dataclass(frozen=True)
class LentDir(BuildDir):
    interpreter: Interpreter

    @property
    def site(self) -> Path:
        torch = self.toolchain.target.installed_torch
        return torch.directory.parent if torch else self.interpreter.paths["platlib"]

    @property
    def links(self) -> dict[str, Path]:
        headers = {"python": self.interpreter.paths["include"]} if self.interpreter.has_headers else {}
        return super().links | headers | ({"site": self.site} if self.site.is_dir() else {})

    @property
    def own_packages(self) -> list[Path]:
        """The environment's wheels of NVIDIA's. Those of another CUDA major would not link."""
        major = self.toolchain.target.cuda.partition(".")[0]
        found = sorted(self.site.glob("nvidia/*"), key=lambda path: (path.name != f"cu{major}", path))
        return [path for path in found if not path.name[2:].isdigit() or path.name == f"cu{major}"]

    @property
    def windows_libraries(self) -> list[Path]:
        """The directories of import libraries. A portable Python has none of its own."""
        return [self.cuda_libraries, self.path / "py/libs"]

    @property
    def header_packages(self) -> list[Path]:
        toolkit, *fetched = super().header_packages
        return [toolkit, *self.own_packages, *fetched]

    @property
    def library_packages(self) -> list[Path]:
        """The environment's come first, since CuPy and Numba load libraries from CUDA_HOME."""
        return [*self.own_packages, *super().header_packages]


def make_lent_directory(directory: Path, host: Host, target: Target, listener: Listener) -> None:
    def make(path: Path) -> None:
        root = LentDir(path, chain, host.interpreter)
        populate(root)
        if not target.windows:
            _add_programs(root)
        _plan(root).write(path)
        (path / SETTINGS).write_text(json.dumps(_settings(root), indent=1))

    require_buildable(target)
    chain = ensure_toolchain(target, listener, with_packages=bool(recipe_requirements(target)))
    create_once(directory, make)


def _add_programs(root: LentDir) -> None:
    """Link them one by one, since the toolchain's bin/ would hide the user's openssl, zstd and more."""
    chain = root.toolchain
    for name in BUILD_TOOLS:
        link(root.path / "build-tools" / name, chain.programs / name)
    for name in _CUDA_TOOLS:
        link(root.cuda_home / "bin" / name, chain.programs / name)
    link_missing(root.cuda_home / "nvvm", chain.compilers / "nvvm")


def _plan(root: LentDir) -> LauncherConfig:
    plan = launcher_plan(root, jobs=1)
    # The user's settings are read at each call, and may hold a password. A user may edit a file while it
    # is being compiled, which only its time shows, and expects __DATE__ to be today's.
    ccache = {name: value for name, value in plan.ccache_variables.items() if name not in USERS_CCACHE}
    ccache |= {"CCACHE_MAXSIZE": "20G", "CCACHE_SLOPPINESS": "include_file_ctime"}
    ccache["CCACHE_COMPILERCHECK"] = f"string:{root.toolchain.identity}"
    aliases = {str(path): "site" for path in (root.site, root.site.resolve())}
    aliases[str(root.interpreter.paths["include"])] = "python"
    if root.toolchain.target.windows:
        libraries = [f"/LIBPATH:{directory}" for directory in root.windows_libraries]
        return replace(plan, aliases=aliases, ccache_variables=ccache, lending=Lending(link_last=libraries))
    return replace(
        plan,
        aliases=aliases,
        ccache_variables=ccache,
        first_on_path=str(root.path / "bin"),
        lending=_lending(root),
    )


def _lending(root: LentDir) -> Lending:
    """The machine's own headers and libraries, such as OpenGL's, are searched after the sysroot's."""
    (shim := root.path / "include/sys/single_threaded.h").parent.mkdir(parents=True)
    shim.write_text(_SINGLE_THREADED)
    multiarch = f"{root.toolchain.triplet.partition('-')[0]}-linux-gnu"
    headers = [root.path / "include", "/usr/local/include", f"/usr/include/{multiarch}", "/usr/include"]
    headers += [] if root.interpreter.has_headers else [root.path / "python"]
    libraries = ["/usr/local/lib", "/usr/local/lib64", f"/usr/lib/{multiarch}", "/usr/lib64", "/usr/lib"]
    glibcxx = read_machine(root.interpreter, driver=False).glibcxx
    is_older = not glibcxx or version_tuple(glibcxx) < version_tuple(_GLIBCXX_OF_GCC)
    own = (file for package in reversed(root.own_packages) for file in package.glob("lib/lib*.so*"))
    return Lending(
        search_last=[f"-idirafter{directory}" for directory in headers],
        # gcc puts a plain -L before its own. These libraries may need a newer glibc than the sysroot's.
        link_last=[*(f"-Wl,-L{directory}" for directory in libraries), "-Wl,--allow-shlib-undefined"],
        newer_libstdcxx=libstdcxx.make_archive(root) if is_older else [],
        libraries={file.name.partition(".so")[0]: str(file.parent) for file in own},
    )


def _settings(root: LentDir) -> dict[str, object]:
    chain = root.toolchain
    # torch would put a ccache or an sccache that it finds around the launcher.
    variables = compiler_variables(root) | {"TORCH_NO_COMPILER_WRAPPER": "1"}
    # FindCUDAToolkit follows nvcc to conda's toolkit, which lacks the libraries that came as wheels.
    appended = {
        "CMAKE_INCLUDE_PATH": [root.cuda_home / "include"],
        "CMAKE_LIBRARY_PATH": [root.cuda_libraries],
    }
    first, following, last = [root.path / "bin", root.cuda_home / "bin"], [root.path / "build-tools"], []
    if chain.msvc:
        variables |= {name: value for name, value in chain.msvc.variables.items() if name != "PATH"}
        for name, ours in (
            ("INCLUDE", [root.cuda_home / "include", root.path / "python"]),
            ("LIB", root.windows_libraries),
        ):
            variables[name] = ";".join([variables.get(name, "").rstrip(";"), *map(str, ours)]).lstrip(";")
        of_windows = system_variables()["PATH"].split(";")
        following = [
            Path(entry)
            for entry in chain.msvc.variables["PATH"].split(";")
            if entry and entry not in of_windows
        ]
        last = [chain.programs]  # CMake works only where it lies.
    return {
        "variables": variables,
        "appended": {name: list(map(str, paths)) for name, paths in appended.items()},
        **{
            place: list(map(str, paths))
            for place, paths in (("first", first), ("next", following), ("last", last))
        },
    }
