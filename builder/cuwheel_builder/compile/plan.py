"""Work out what the launcher is told: the real compilers, their flags and the cache's settings."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from cuwheel.projects.cache import build_cache, digest
from cuwheel.variants.releases import cxx_standard
from cuwheel.variants.versions import version_tuple
from cuwheel_builder.compile import libstdcxx
from cuwheel_builder.compile.directory import BuildDir
from cuwheel_builder.launcher.config import USERS_CCACHE, LauncherConfig, Tool
from cuwheel_builder.removed.shadows import restoration_of
from cuwheel_builder.toolchain.policy import takes_a_seed

CONTAINER_SOURCE = "/project"

_HEADERS = re.compile(r"\.(h|hh|hpp|hxx|cuh|inl|inc|ipp|tcc)$|^[^.]*$")
_LONGEST_FOR_CCACHE = 7000
"""ccache's command line on Windows holds 8,192 characters, with the compiler's path and its own flags."""
_RELATIVE_HEADERS = ["-no-canonical-prefixes", "-fno-canonical-system-headers"]


def launcher_plan(
    root: BuildDir, jobs: int, only: Sequence[str] | None = None, reuse_ptx: bool = False
) -> LauncherConfig:
    chain, recipe = root.toolchain, root.toolchain.target.recipe
    return LauncherConfig(
        tools=_windows_tools(root, chain.msvc.programs) if chain.msvc else _linux_tools(root),
        aliases={"/usr/local/cuda": "cuda", CONTAINER_SOURCE: "src"}
        | {str(directory): name for name, directory in root.links.items()},
        archs=recipe.arch.nvcc_flags(),
        own_arch=list(recipe.build.own_arch),
        seeded=takes_a_seed(chain.target.cuda),
        ccache=str(chain.programs / "ccache"),
        ccache_variables=_ccache_variables(root),
        jobs=jobs,
        only=None if only is None else list(only),
        cxx_standard=cxx_standard(chain.target.torch) if chain.target.torch else None,
        first_on_path=str(chain.msvc.programs) if chain.msvc else None,
        longest_command=_LONGEST_FOR_CCACHE if chain.msvc else None,
        compilers=chain.identity,
        staged_nvcc=None if chain.msvc else "stages/nvcc",
        # Before CUDA 13 the anchor's name, and so the PTX, changes with the flags.
        reuse_ptx=reuse_ptx and takes_a_seed(chain.target.cuda),
        restorations=list(map(restoration_of, root.restorable)),
        keeps_debug_info=recipe.build.debug_info,
        prunes_headers=chain.target.prunes_headers,
    )


def _ccache_variables(root: BuildDir) -> dict[str, str]:
    # ccache knows the headers that a unit read, not those that it looked for in vain: a new header
    # that hides another would go unnoticed unless the names of all of them are hashed too.
    headers = sorted(
        Path(directory, name).relative_to(root.source).as_posix()
        for directory, _, names in os.walk(root.source)
        for name in filter(_HEADERS.search, names)
    )
    # nvcc gives cl absolute paths, which __FILE__ puts into the object.
    place = [str(root.path)] if root.toolchain.target.windows else []
    return {
        "CCACHE_MAXSIZE": "20G",
        **{name: os.environ[name] for name in USERS_CCACHE if name in os.environ},
        "CCACHE_DIR": str(build_cache("ccache")),
        "CCACHE_CONFIGPATH": str(root.path / "ccache.conf"),
        "CCACHE_TEMPDIR": str(root.path / "tmp"),
        "CCACHE_BASEDIR": str(root.path),
        "CCACHE_COMPILERCHECK": f"string:{digest(root.toolchain.identity, headers, *place)}",
        "CCACHE_DEPEND": "1",
        "CCACHE_NOHASHDIR": "1",
        # The inode cache would know a file by its times, and sdists give every version the same ones.
        "CCACHE_NOINODECACHE": "1",
        "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime,time_macros",
    }


def _linux_tools(root: BuildDir) -> dict[str, Tool]:
    chain = root.toolchain
    gcc, gxx = (f"tc/bin/{chain.triplet}-{name}" for name in ("gcc", "g++"))
    libraries = [f"-L{root.cuda_libraries}", f"-L{root.cuda_libraries / 'stubs'}"]
    compile_flags = ["-Icuda/include", *_RELATIVE_HEADERS]
    link_flags = [*libraries, *libstdcxx.link_flags(root)]
    nvcc = Tool(
        "tc/bin/nvcc",
        compile=["-Icuda/include", "-ccbin", gxx, f"-Xcompiler={','.join(_RELATIVE_HEADERS)}"],
        link=[*libraries, *libstdcxx.link_flags(root, "-Xcompiler="), "--objdir-as-tempdir"],
        probe=libraries,
    )
    c, cxx = (Tool(path, compile_flags, link_flags, probe=libraries) for path in (gcc, gxx))
    return {
        "nvcc": nvcc,
        "gcc": c,
        "cc": c,
        "g++": cxx,
        "c++": cxx,
        "strip": Tool(f"tc/bin/{chain.triplet}-strip"),
    }


def _windows_tools(root: BuildDir, programs: Path) -> dict[str, Tool]:
    host = ["-ccbin", str(programs), "--use-local-env"]
    # cl looks for a forced include, such as anchor.h, on the include path and not in the current directory.
    includes = ["-Icuda/include", "-I."]
    # Without it, torch/extension.h has a `std` that nvcc finds ambiguous (C2872).
    torch = root.toolchain.target.torch
    defines = ["-DUSE_CUDA"] if torch and version_tuple(torch) >= (2, 9) else []
    return {
        "nvcc": Tool(
            "tc/Library/bin/nvcc.exe",
            compile=[*includes, *defines, *host, "-Xcompiler=/Brepro"],
            link=[f"-L{root.cuda_libraries}", *host, "-Xlinker=/Brepro"],
            probe=host,
        ),
        "cl": Tool(str(programs / "cl.exe"), compile=[*includes, "-Brepro"]),
        "link": Tool(str(programs / "link.exe"), link=[f"/LIBPATH:{root.cuda_libraries}", "/Brepro"]),
    }
