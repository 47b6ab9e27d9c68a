"""Runs in the target interpreter, which may be any Python 3 and may lack cuwheel. Prints what it is.

Every install waits for it, so it imports as little as it can, and prints a literal rather than JSON.
"""

import os
import sys
import sysconfig


def libc() -> "dict[str, object]":
    try:
        return {"glibc": (os.confstr("CS_GNU_LIBC_VERSION") or "").split()[1]}
    except (OSError, ValueError, IndexError):
        return {"musl": "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")}


def libstdcxx() -> "str | None":
    """The copy that this interpreter loads. In a conda environment it is not the system's."""
    try:
        import ctypes

        ctypes.CDLL("libstdc++.so.6")
        with open("/proc/self/maps", "rb") as maps:  # noqa: PTH123
            return next(os.fsdecode(line[line.index(b"/") : -1]) for line in maps if b"/libstdc++" in line)
    except (ImportError, OSError, StopIteration):
        return None


def markers() -> "dict[str, str]":
    """PEP 508's environment, without the slow `platform` module."""
    name, release = sys.implementation.name, sys.implementation.version
    found = {
        "implementation_name": name,
        "implementation_version": ".".join(map(str, release[:3])),
        "os_name": os.name,
        "platform_python_implementation": {"cpython": "CPython", "pypy": "PyPy"}.get(name, name),
        "python_full_version": sys.version.split()[0].rstrip("+"),
        "python_version": ".".join(map(str, sys.version_info[:2])),
        "sys_platform": sys.platform,
    }
    if hasattr(os, "uname"):
        system, _, kernel, version, machine = os.uname()
    else:
        system, kernel, version = "Windows", "", ""
        machine = sysconfig.get_platform().partition("-")[2].upper() or "x86"
    found.update(
        platform_system=system, platform_release=kernel, platform_version=version, platform_machine=machine
    )
    return found


def describe() -> "dict[str, object]":
    found: dict[str, object] = {
        "executable": sys.executable,
        "platform": sysconfig.get_platform(),
        "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
        "prefix": sys.prefix,
        "is_venv": sys.prefix != sys.base_prefix,
        "sys_path": sys.path,
        "paths": sysconfig.get_paths(),
        "markers": markers(),
    }
    if sys.platform == "linux":
        found.update(libc(), libstdcxx=libstdcxx())
    return found


if __name__ == "__main__":
    # On a line of its own, since a .pth file or sitecustomize may have printed too.
    sys.stdout.write("\ncuwheel " + ascii(describe()) + "\n")
