"""The toolchain file, which reaches CMake whatever build backend starts it."""

import re
from collections.abc import Iterator

from cuwheel_builder.compile.directory import BuildDir

_HOST_PREFIXES = ("/", "/usr", "/usr/local", "/usr/X11R6", "/usr/pkg", "/opt")


def toolchain_file(root: BuildDir, jobs: int) -> str:
    lines = ["set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)"]
    if not root.toolchain.target.windows:
        lines += _without_the_host(root)
    for name, value in root.toolchain.target.recipe.build.cmake.items():
        lines.append(f'set({name} {_quoted(root.fill_in(value, jobs, posix=True))} CACHE STRING "" FORCE)')
    return "".join(f"{line}\n" for line in lines)


def _without_the_host(root: BuildDir) -> Iterator[str]:
    """Hide the host's libraries, and those that came with CMake and ccache. Offer the sysroot's."""
    chain = root.toolchain
    machine = chain.triplet.partition("-")[0]
    parts = ("include", "lib", "lib64", f"include/{machine}-linux-gnu", f"lib/{machine}-linux-gnu")
    sysroot = chain.compilers / chain.triplet / "sysroot/usr"
    lists: dict[str, list[object]] = {
        "CMAKE_SYSTEM_IGNORE_PREFIX_PATH": [*_HOST_PREFIXES, chain.compilers],
        "CMAKE_SYSTEM_IGNORE_PATH": [f"{top}/{part}" for top in ("", "/usr", "/usr/local") for part in parts],
        "CMAKE_SYSTEM_INCLUDE_PATH": [sysroot / "include"],
        "CMAKE_SYSTEM_LIBRARY_PATH": [sysroot / "lib64"],
    }
    for name, paths in lists.items():
        yield f"list(APPEND {name} {' '.join(_quoted(str(path)) for path in paths)})"


def _quoted(text: str) -> str:
    return '"' + re.sub(r'[\\"$]', r"\\\g<0>", text) + '"'
