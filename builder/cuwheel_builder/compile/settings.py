"""The variables and the launcher's plan for a build. Nothing of the host's compilers or flags is in them."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from cuwheel.projects.cache import build_cache, digest
from cuwheel.variants.releases import cxx_standard
from cuwheel.variants.versions import version_tuple
from cuwheel_builder.compile import libstdcxx
from cuwheel_builder.compile.cmake import toolchain_file
from cuwheel_builder.compile.directory import BuildDir
from cuwheel_builder.launcher.config import PACKAGE, LauncherConfig, Tool
from cuwheel_builder.removed.shadows import restoration_of
from cuwheel_builder.toolchain.msvc import system_variables
from cuwheel_builder.toolchain.policy import takes_a_seed

EPOCH = "315532800"
"""1980, the earliest time that a zip file can hold."""

CONTAINER_SOURCE = "/project"

_HEADERS = re.compile(r"\.(h|hh|hpp|hxx|cuh|inl|inc|ipp|tcc)$|^[^.]*$")
# Where the cache is shared and how large it grows are the user's to choose; how it hashes is not.
_USERS_CCACHE = ("CCACHE_REMOTE_STORAGE", "CCACHE_REMOTE_ONLY", "CCACHE_RESHARE", "CCACHE_MAXSIZE")
# A compiler cache around the launcher would store the placeholders of one pass, and serve them to the next.
_NO_OUTER_CACHE = dict.fromkeys(
    ("TORCH_NO_COMPILER_WRAPPER", "CCACHE_DISABLE", "SCCACHE_RECACHE", "BUILDCACHE_DISABLE"), "1"
)
_LONGEST_FOR_CCACHE = 7000
"""Its limit is 8,192 characters, with the compiler's whole path and a few flags of its own."""
_RELATIVE_HEADERS = ["-no-canonical-prefixes", "-fno-canonical-system-headers"]
_SETUPTOOLS = "[build]\nbuild_temp = build/temp\nbuild_lib = build/lib\n"
_USERS_NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")
# Nothing listens on this port. Windows has no simple way to take the network from one program.
_DEAD_PROXY = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), "http://127.0.0.1:9")
# On Linux the build has no sockets. CMake tries a host again for 85 s, but gives up on a proxy at once.
_UNKNOWN_PROXY = dict.fromkeys(("http_proxy", "https_proxy"), "http://network-is-forbidden.invalid")


def configure(
    root: BuildDir, jobs: int, only: Sequence[str] | None = None, *, reuse_ptx: bool = False
) -> dict[str, str]:
    """Write the launcher's plan for the source that is laid out, and return the build's variables."""
    _plan(root, jobs, only, reuse_ptx).write(root.path)
    (root.path / "setuptools.cfg").write_text(_SETUPTOOLS)
    (root.path / "toolchain.cmake").write_bytes(toolchain_file(root, jobs).encode())
    target = root.toolchain.target
    proxy = _DEAD_PROXY if target.windows else _UNKNOWN_PROXY
    if target.recipe.build.network:
        proxy = {name: value for name, value in os.environ.items() if name.upper() in _USERS_NETWORK}
    return {**plain_variables(root), **_compiler_variables(root, jobs), **_NO_OUTER_CACHE, **proxy}


def plain_variables(root: BuildDir) -> dict[str, str]:
    """Enough to run the toolchain's programs, with no GPU detected."""
    chain = root.toolchain
    system = {**system_variables(), **chain.msvc.variables} if chain.msvc else {"PATH": "/usr/bin:/bin"}
    if chain.target.installed_torch and "LD_LIBRARY_PATH" in os.environ:  # A container's torch may need it.
        system["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
    if chain.msvc:
        # getpass.getuser() has nothing else to go by on Windows, and torch calls it.
        system |= {
            "USERNAME": "cuwheel",
            **dict.fromkeys(("APPDATA", "LOCALAPPDATA"), str(root.path / "home")),
        }
        system["PYTHONPATH"] = str(root.path / "tools")  # The gate compiles too.
    directories = [root.path / "bin", root.cuda_home / "bin", chain.python.parent, chain.programs]
    return system | {
        "PATH": os.pathsep.join([*map(str, directories), system["PATH"]]),
        **dict.fromkeys(("HOME", "USERPROFILE"), str(root.path / "home")),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(root.path / "tmp")),
        "CUDA_VISIBLE_DEVICES": "",
        "LC_ALL": "C.UTF-8",
        "PYTHONHASHSEED": "0",
        "PYTHONNOUSERSITE": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHONUTF8": "1",
        "SOURCE_DATE_EPOCH": EPOCH,
        "TZ": "UTC",
    }


def recipe_variables(root: BuildDir, jobs: int) -> dict[str, str]:
    return {name: root.fill_in(value, jobs) for name, value in root.toolchain.target.recipe.build.env.items()}


def pretend_gpu_variables(root: BuildDir, variables: dict[str, str]) -> dict[str, str]:
    """The variables under which torch tells setup.py that there is a GPU."""
    directory, arch = root.fresh("pretend"), root.toolchain.target.recipe.arch.cubins[-1]
    shutil.copyfile(root.path / "tools" / PACKAGE / "pretend_gpu.py", directory / "sitecustomize.py")
    return {
        "PYTHONPATH": f"{variables['PYTHONPATH']}{os.pathsep}{directory}",
        "CUWHEEL_PRETEND_GPU": f"{arch.major}.{arch.minor}",
    }


def _compiler_variables(root: BuildDir, jobs: int) -> dict[str, str]:
    target = root.toolchain.target
    # Bare names, because torch writes them into its ninja file without quotes.
    shared = {
        "PYTORCH_NVCC": "nvcc",
        "PYTHONPATH": os.pathsep.join(map(str, (root.path / "tools", *root.path.glob("needed/*")))),
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"), str(root.cuda_home)),
        "CUDACXX": str(next(root.cuda_home.glob("bin/nvcc*"))),
        "CUDAARCHS": ";".join(arch.digits for arch in target.recipe.arch.cubins),
        # Some packages choose their sources by this list. torch does not know the `f` suffix.
        "TORCH_CUDA_ARCH_LIST": str(target.recipe.arch).replace("f", ""),
        **dict.fromkeys(("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"), str(jobs)),
        "CMAKE_GENERATOR": "Ninja",
        "CMAKE_TOOLCHAIN_FILE": str(root.path / "toolchain.cmake"),
        # Its default is a directory with a new name each time, which would be in the compilers' flags.
        "SKBUILD_BUILD_DIR": "build/cuwheel",
        "PKG_CONFIG_LIBDIR": str(root.path / "pkgconfig"),
        "DIST_EXTRA_CONFIG": str(root.path / "setuptools.cfg"),
        "GIT_CEILING_DIRECTORIES": str(root.path),
    }
    if target.windows:
        return shared | {"DISTUTILS_USE_SDK": "1", "MSSDK": "1"}
    # Each Python has its own default flags, which would split the cache.
    return shared | {
        "CC": "gcc",
        "CXX": "g++",
        "AR": "ar",
        "LDSHARED": "gcc -shared",
        "LDCXXSHARED": "g++ -shared",
        **dict.fromkeys(("CFLAGS", "CXXFLAGS"), "-O2 -DNDEBUG -fwrapv"),
    }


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
        **{name: os.environ[name] for name in _USERS_CCACHE if name in os.environ},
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


def _plan(root: BuildDir, jobs: int, only: Sequence[str] | None, reuse_ptx: bool) -> LauncherConfig:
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
    )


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
