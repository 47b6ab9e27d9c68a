"""Give a wheel the symbols that gcc 12's output needs and manylinux_2_28's libstdc++ lacks.

Without torch, all of libstdc++ is linked statically. A torch extension cannot do that, as it shares strings
and exceptions with torch. Most builds of torch export the newer symbols themselves. Beside one that does not,
only those parts are linked statically, as Red Hat's compilers do.
"""

import re
import shutil
from functools import partial
from itertools import filterfalse
from pathlib import Path

from cuwheel.core.errors import BuildError
from cuwheel.core.process import run
from cuwheel_builder.compile.directory import BuildDir

# The members with such symbols that hold no state, of which a process must have only one copy.
_MEMBERS = re.compile(
    r"(lt\d+-)?(cow-)?(assert_fail|condition_variable|eh_ptr|fs_dir|fs_ops|fs_path|functexcept|futex"
    r"|shared_ptr|snprintf_lite|sstream-inst)\.o"
    r"|lt\d+-(cow-)?string-inst\.o"  # C++17's additions: the first members of these names have state
)
# eh_ptr.o calls this, which libstdc++.so does not export, and whose own member has state.
_TERMINATE = """
#include <exception>
namespace __cxxabiv1 { void __terminate(void (*)()) noexcept { std::terminate(); } }
"""


def link_flags(root: BuildDir, for_host: str = "") -> list[str]:
    """How this build gets libstdc++. `for_host` is what hands a flag to the host compiler."""
    if not root.toolchain.target.torch:
        return [f"{for_host}-static-libstdc++", *_hidden("ALL")]
    archive = _archive(root)
    return [str(archive), *_hidden(archive.name)] if archive.exists() else []


def make_archive(root: BuildDir) -> list[str]:
    """Make the archive of the newer parts, and return its flags, as `link_flags` does from then on."""
    archive, chain = _archive(root), root.toolchain
    ar, gxx = (chain.programs / f"{chain.triplet}-{name}" for name in ("ar", "g++"))
    call = partial(run, error=BuildError, doing=f"make {archive.name}", cwd=root.path)
    shutil.copyfile(next(chain.compilers.glob("lib/gcc/*/*/libstdc++.a")), archive)
    call([ar, "dD", archive, *filterfalse(_MEMBERS.fullmatch, call([ar, "t", archive]).split())])
    call([gxx, "-c", "-fPIC", "-O2", "-xc++", "-", "-o", "terminate.o"], stdin=_TERMINATE)
    call([ar, "rsD", archive, "terminate.o"])
    return [str(archive), *_hidden(archive.name)]


def _hidden(archives: str) -> list[str]:
    return ["-Xlinker", "--exclude-libs", "-Xlinker", archives]


def _archive(root: BuildDir) -> Path:
    return root.path / "libstdc++_nonshared.a"
