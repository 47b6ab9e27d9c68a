"""Check the toolchain in seconds, so that no build fails at its link after hours."""

import shutil

from cuwheel.core.errors import BuildError
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel.read import read_library
from cuwheel_builder.compile import libstdcxx
from cuwheel_builder.compile.directory import BuildDir
from cuwheel_builder.compile.settings import configure
from cuwheel_builder.compile.supervise import Supervisor
from cuwheel_builder.recipe.targets import MANYLINUX_GLIBC, MANYLINUX_GLIBCXX
from cuwheel_builder.toolchain.policy import LIBRARIES

# These three classes are the ones that make a new gcc ask for a new libstdc++.
_SOURCE = """
#include <iostream>
#include <sstream>
#include <vector>
__global__ void fill(int *out) { out[threadIdx.x] = 1; }
void probe(int *out, int count) {
  std::vector<int> values(count);
  values.push_back(count);
  std::ostringstream text;
  text << values.size();
  std::cout << text.str();
  fill<<<1, count>>>(out);
}
"""
_FOR_TORCH = "#include <cublas_v2.h>\n#include <cusolverDn.h>\n#include <cusparse.h>\n"


def check_toolchain(root: BuildDir, supervisor: Supervisor) -> None:
    too_new = _what_is_too_new(root, supervisor)
    if root.toolchain.target.windows:
        _check_host_compiler(root, supervisor)
    if too_new and root.toolchain.target.torch:
        libstdcxx.make_archive(root)
        too_new = _what_is_too_new(root, supervisor)
    if too_new:
        raise BuildError(
            too_new, "Its lock names too new a gcc or sysroot. Write it again with `cuwheel lock --renew`."
        )


def _check_host_compiler(root: BuildDir, supervisor: Supervisor) -> None:
    """cl does not know the include directories that nvcc adds for itself."""
    directory = root.fresh("probe")
    (directory / "probe.cpp").write_text(
        "#include <cuda_fp16.h>\n" + _FOR_TORCH * bool(root.toolchain.target.torch)
    )
    command = [str(root.path / "bin/cl.exe"), "/nologo", "/EHsc", "/std:c++17", "-c", "probe.cpp"]
    if (output := supervisor.run(command, directory, configure(root, jobs=1))) is not None:
        raise supervisor.failure("MSVC cannot compile CUDA's headers", output)


def _what_is_too_new(root: BuildDir, supervisor: Supervisor) -> str | None:
    chain, directory = root.toolchain, root.fresh("probe")
    target = chain.target
    variables = configure(root, jobs=1)
    (directory / "probe.cu").write_text((_FOR_TORCH if target.torch else "") + _SOURCE)
    libraries = [f"-l{link}" for name in target.recipe.build.libraries if (link := LIBRARIES[name].link)]
    if target.torch:
        libraries += ["-cudart=shared", f"-L{chain.site / 'torch/lib'}", "-lc10", "-ltorch_cpu"]
    host = "-Xcompiler=/MD,/EHsc" if target.windows else "-Xcompiler=-fPIC"
    nvcc = shutil.which("nvcc", path=root.cuda_home / "bin") or "nvcc"
    command = [nvcc, "-shared", host, "probe.cu", "-o", "probe.dll", *libraries]
    if (output := supervisor.run(command, directory, variables)) is not None:
        raise supervisor.failure("The toolchain cannot compile and link a small kernel", output)
    made = read_library(directory / "probe.dll")
    for family, needs, most in (
        ("glibc", made.glibc, MANYLINUX_GLIBC),
        ("GLIBCXX", made.glibcxx, MANYLINUX_GLIBCXX),
    ):
        if needs and version_tuple(needs) > version_tuple(most):
            return f"This toolchain's output needs {family} {needs}, and {target.platform_tag} allows {most}."
    return None
