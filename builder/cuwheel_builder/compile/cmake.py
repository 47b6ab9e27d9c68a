"""The toolchain file, which reaches CMake whatever build backend starts it."""

import re
from pathlib import PurePath

from cuwheel_builder.compile.directory import BuildDir

_HOST_PREFIXES = ("/", "/usr", "/usr/local", "/usr/X11R6", "/usr/pkg", "/opt")


def toolchain_file(root: BuildDir, jobs: int) -> str:
    lines = ["set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)"]
    paths = [] if root.toolchain.target.windows else _without_the_host(root)
    # FindCUDAToolkit follows nvcc to conda's toolkit, which lacks the libraries that came as wheels.
    paths += [("INCLUDE_PATH", [root.cuda_home / "include"]), ("LIBRARY_PATH", [root.cuda_libraries])]
    for name, values in paths:
        quoted = " ".join(_quoted(value.as_posix()) for value in values)
        lines.append(f"list(APPEND CMAKE_SYSTEM_{name} {quoted})")
    for name, value in root.toolchain.target.recipe.build.cmake.items():
        lines.append(f'set({name} {_quoted(root.fill_in(value, jobs, posix=True))} CACHE STRING "" FORCE)')
    return "".join(f"{line}\n" for line in lines)


def _without_the_host(root: BuildDir) -> list[tuple[str, list[PurePath]]]:
    """Hide the host's libraries, and those that came with CMake and ccache. Offer the sysroot's."""
    chain = root.toolchain
    machine = chain.triplet.partition("-")[0]
    parts = ("include", "lib", "lib64", f"include/{machine}-linux-gnu", f"lib/{machine}-linux-gnu")
    sysroot = chain.compilers / chain.triplet / "sysroot/usr"
    return [
        ("IGNORE_PREFIX_PATH", [*map(PurePath, _HOST_PREFIXES), chain.compilers]),
        ("IGNORE_PATH", [PurePath(top, part) for top in ("/", "/usr", "/usr/local") for part in parts]),
        ("INCLUDE_PATH", [sysroot / "include"]),
        ("LIBRARY_PATH", [sysroot / "lib64"]),
    ]


def _quoted(text: str) -> str:
    return '"' + re.sub(r'[\\"$]', r"\\\g<0>", text) + '"'
