"""The variables of a build. Nothing of the host's compilers or flags is in them."""

import os
import shutil
from collections.abc import Sequence

from cuwheel_builder.compile.cmake import toolchain_file
from cuwheel_builder.compile.directory import BuildDir
from cuwheel_builder.compile.plan import launcher_plan
from cuwheel_builder.launcher.config import PACKAGE
from cuwheel_builder.toolchain.msvc import system_variables

EPOCH = "315532800"
"""1980, the earliest time that a zip file can hold."""

# A compiler cache around the launcher would store the placeholders of one pass, and serve them to the next.
_NO_OUTER_CACHE = dict.fromkeys(
    ("TORCH_NO_COMPILER_WRAPPER", "CCACHE_DISABLE", "SCCACHE_RECACHE", "BUILDCACHE_DISABLE"), "1"
)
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
    launcher_plan(root, jobs, only, reuse_ptx).write(root.path)
    (root.path / "setuptools.cfg").write_text(_SETUPTOOLS)
    (root.path / "toolchain.cmake").write_bytes(toolchain_file(root, jobs).encode())
    target = root.toolchain.target
    proxy = _DEAD_PROXY if target.windows else _UNKNOWN_PROXY
    if target.recipe.build.network:
        proxy = {name: value for name, value in os.environ.items() if name.upper() in _USERS_NETWORK}
    return {**plain_variables(root), **_build_variables(root, jobs), **_NO_OUTER_CACHE, **proxy}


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
        "PYTHONPATH": os.pathsep.join(filter(None, [variables["PYTHONPATH"], str(directory)])),
        "CUWHEEL_PRETEND_GPU": f"{arch.major}.{arch.minor}",
    }


def compiler_variables(root: BuildDir) -> dict[str, str]:
    """Name the compilers and CUDA_HOME to every build system."""
    # Bare names, because torch writes them into its ninja file without quotes.
    shared = {
        "PYTORCH_NVCC": "nvcc",
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"), str(root.cuda_home)),
        "CUDACXX": str(next(root.cuda_home.glob("bin/nvcc*"))),
    }
    if root.toolchain.target.windows:
        return shared | {"DISTUTILS_USE_SDK": "1", "MSSDK": "1"}
    linkers = {"LDSHARED": "gcc -shared", "LDCXXSHARED": "g++ -shared"}
    return shared | linkers | {"CC": "gcc", "CXX": "g++", "AR": "ar"}


def _build_variables(root: BuildDir, jobs: int) -> dict[str, str]:
    target = root.toolchain.target
    shared = {
        **compiler_variables(root),
        **target.recipe.arch.variables(),
        "PYTHONPATH": os.pathsep.join(map(str, root.path.glob("needed/*"))),
        **dict.fromkeys(("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"), str(jobs)),
        "CMAKE_GENERATOR": "Ninja",
        "CMAKE_TOOLCHAIN_FILE": str(root.path / "toolchain.cmake"),
        # Its default is a directory with a new name each time, which would be in the compilers' flags.
        "SKBUILD_BUILD_DIR": "build/cuwheel",
        "PKG_CONFIG_LIBDIR": str(root.path / "pkgconfig"),
        "DIST_EXTRA_CONFIG": str(root.path / "setuptools.cfg"),
        "GIT_CEILING_DIRECTORIES": str(root.path.parent),
    }
    # Each Python has its own default flags, which would split the cache.
    return shared | dict.fromkeys(() if target.windows else ("CFLAGS", "CXXFLAGS"), "-O2 -DNDEBUG -fwrapv")
