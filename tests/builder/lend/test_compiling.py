"""A user's own compiler calls under `cuwheel run`, with the real toolchain."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from cuwheel.wheel.read import read_library
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.install import ensure_toolchain
from tests.support.environments import Env
from tests.support.recipes import kernel, write_files

pytestmark = pytest.mark.toolchain

MAIN = '#include <cstdio>\n#include "value.h"\nint main() { std::printf("%d", VALUE); }\n'


@pytest.fixture
def hits(cache, toolchain):
    def count():
        words = [toolchain.provided.programs / "ccache", "-d", cache / "build/ccache", "--print-stats"]
        return int(re.search(r"direct_cache_hit\s+(\d+)", subprocess.check_output(words, text=True))[1])

    return count


def code_of(library):
    return {(*map(str, group.cubin), *map(str, group.ptx)) for group in read_library(library).fatbins}


def test_the_gpu_is_the_default_and_an_architecture_that_is_given_stays(shell, tmp_path):
    write_files(tmp_path, {"a.cu": kernel("one") + "void wait() { cudaThreadSynchronize(); }\n"})
    shell("nvcc -shared -Xcompiler -fPIC a.cu -o default.so -ccbin no-such-gcc")
    shell("nvcc -shared -Xcompiler -fPIC a.cu -o given.so -gencode arch=compute_80,code=sm_80")
    assert (code_of(tmp_path / "default.so"), code_of(tmp_path / "given.so")) == (
        {("sm_90", "sm_90")},
        {("sm_80",)},
    )


def test_another_directory_and_environment_hit_and_a_change_does_not(shell, make_torch_env, hits, tmp_path):
    files = {"main.cpp": "#include <lib.h>\n" + MAIN, "early/.keep": "", "late/value.h": "#define VALUE 1\n"}
    first, second = make_torch_env("first"), make_torch_env("sec ond")

    def run(env, place, changes=None):
        write_files(tmp_path / place, files | (changes or {}))
        write_files(env.site, {"torch/include/lib.h": "\n"})
        flags = f'-Iearly -I"$PWD/late" -isystem "{env.site}/torch/include"'
        return shell(f"g++ {flags} -c main.cpp && g++ main.o && ./a.out", env, tmp_path / place).out, hits()

    assert run(first, "one") == ("1", 0)
    assert run(second, "far/t wo") == ("1", 1)
    assert run(second, "edited", {"late/value.h": "#define VALUE 2\n"}) == ("2", 1)
    assert run(second, "hidden", {"early/value.h": "#define VALUE 3\n"}) == ("3", 1)


def test_ninja_and_make_see_the_real_headers_and_errors_name_the_real_files(shell, tmp_path):
    source = tmp_path / "my $rc #1"
    ninja = "rule cxx\n command = c++ -MMD -MF $out.d -c $in -o $out\n depfile = $out.d\n deps = gcc\n"
    write_files(source, {"main.cpp": MAIN, "value.h": "#define VALUE 1\n"})
    write_files(source, {"build.ninja": f"{ninja}build main.o: cxx main.cpp\n"})
    write_files(source, {"Makefile": "made.o: main.cpp\n\t$(CXX) -MMD -MP -c $< -o $@\n-include made.d\n"})
    shell("ninja && make", cwd=source)
    assert re.search(r"no work to do.*up to date", shell("ninja; make", cwd=source).out, re.DOTALL)
    (source / "value.h").write_text("#define VALUE unknown\n")
    for tool in ("ninja", "make"):
        failed = shell(tool, cwd=source, check=False)
        assert failed.status
        assert f"{source}/value.h:1:" in failed.out + failed.err


def test_debug_information_and_kept_files_are_where_they_were_asked_for(shell, tmp_path):
    write_files(tmp_path, {"main.cpp": MAIN, "sub/value.h": "#define VALUE 1\n", "b.S": "", "b.c": "int b;"})
    shell("g++ -g -Isub -c main.cpp && g++ -save-temps -Isub -c main.cpp -o kept.o && gcc -c b.S")
    assert str(tmp_path / "main.cpp") in shell("readelf --debug-dump=info main.o").out
    assert all((tmp_path / name).exists() for name in ("kept.ii", "b.o"))
    assert "missing.c" in shell("gcc b.c missing.c", check=False).err
    assert shell("gcc -v && g++ --version && echo X | gcc -DX=4 -E -P -").out.endswith("4")


def test_headers_come_from_the_environment_the_toolchain_and_last_the_machine(shell, tmp_path):
    if not Path("/usr/include/zlib.h").exists():
        pytest.skip("the machine has no zlib headers")
    program = """
        #include <cublas_v2.h>
        #include <cstdio>
        #include <memory>
        #include <zlib.h>
        auto one = std::make_shared<int>(FROM_A_WHEEL), other = one;
        int main() { std::printf("%d%c", *other, *zlibVersion()); }
    """
    write_files(tmp_path, {"main.cpp": program})
    assert shell("g++ -I/usr/include -L/usr/lib/x86_64-linux-gnu main.cpp -lz && ./a.out").out == "51"


def test_a_python_without_headers_gets_the_toolchains(shell, env, tmp_path, monkeypatch):
    from cuwheel_builder.lend import loan

    read, empty = loan.read_interpreter, tmp_path / "no-headers"
    monkeypatch.setattr(
        loan,
        "read_interpreter",
        lambda name: replace(read(name), paths=read(name).paths | {"include": empty}),
    )
    write_files(
        tmp_path, {"main.cpp": MAIN, "value.h": "#include <Python.h>\n#define VALUE PY_MINOR_VERSION\n"}
    )
    assert shell(f"g++ -I{empty} main.cpp && ./a.out").out == str(sys.version_info.minor)


@pytest.mark.index
def test_torch_triton_and_cmake_and_what_they_made_outlives_the_cache(shell, cache, tmp_path):
    chain = ensure_toolchain(Target(load_recipe("gsplat"), "linux_x86_64", "3.12", "2.11.0", "13.0"), Mock())
    script = f"""if True:
        from torch.utils.cpp_extension import load_inline
        from triton.runtime.build import compile_module_from_src
        module = '''#include <Python.h>
            static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "made"}};
            PyMODINIT_FUNC PyInit_made() {{ return PyModuleDef_Init(&definition); }}'''
        load_inline("made", module, {kernel("one")!r}, build_directory=".", no_implicit_headers=True)
        compile_module_from_src(module, "made")
    """
    project = """
        cmake_minimum_required(VERSION 3.24)
        project(blas LANGUAGES CUDA)
        find_package(CUDAToolkit REQUIRED)
        add_executable(blas blas.cu)
        target_link_libraries(blas CUDA::cublas)
    """
    program = (
        "#include <cublas_v2.h>\nint main() { int v; cublasGetProperty(MAJOR_VERSION, &v); return v; }\n"
    )
    write_files(tmp_path, {"script.py": script, "CMakeLists.txt": project, "blas.cu": program})
    shell(
        "TRITON_CACHE_DIR=triton python script.py && cmake -B out && cmake --build out",
        Env(chain.environment),
    )
    shutil.rmtree(cache / "build/lent")
    assert code_of(tmp_path / "made.so") == {("sm_90", "sm_90")}
    subprocess.run([chain.python, "-c", "import torch, made"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "out/blas"]).returncode == 13
    assert list(tmp_path.glob("triton/*/made*.so"))
