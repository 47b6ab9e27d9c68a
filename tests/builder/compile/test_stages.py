"""The cache of nvcc's stages: another torch reuses them, and the object is always that of an empty cache."""

import itertools
import subprocess
from dataclasses import replace
from unittest.mock import Mock

import pytest

from cuwheel_builder.compile.directory import build_directory
from cuwheel_builder.compile.settings import configure
from cuwheel_builder.launcher.config import LauncherConfig, read_units
from cuwheel_builder.toolchain.install import ensure_toolchain
from tests.support.recipes import write_files

pytestmark = pytest.mark.toolchain

TORCH = """
    #define TORCH_VERSION 11
    __device__ inline float total(const float *values, int count) {
        float sum = 0;
        #pragma unroll 2
        for (int i = 0; i < count; i++) sum += values[i];
        return sum;
    }
"""
FILES = {
    "src/unit.cu": """
        #include "torch.h"
        #include "device.cuh"
        __global__ void fill(float *out, int count) { *out = DEVICE * total(out + 1, count); }
        int version() { return TORCH_VERSION; }
    """,
    "src/device.cuh": "#define DEVICE 3\n",
    "site/torch/torch.h": TORCH,
}
NEXT_TORCH = {"site/torch/torch.h": TORCH.replace("11", "12")}


def stand_in(directory, program, script):
    """Put a script in the place of a program that lies behind links, and leave the real one as it is."""
    real = (directory / program).resolve()
    for part in program.split("/")[:-1]:
        directory /= part
        target = directory.resolve()
        directory.unlink()
        directory.mkdir()
        for each in target.iterdir():
            (directory / each.name).symlink_to(each)
    (directory / real.name).unlink()
    (directory / real.name).write_text(f"#!/bin/sh\nREAL='{real}'\n{script}\n")
    (directory / real.name).chmod(0o755)


@pytest.fixture
def compile_on(toolchain, tmp_path, monkeypatch):
    """Compile in the cache of a named machine, or else an empty one. Gives cached stages and object."""
    numbers = itertools.count()

    def run(machine=None, files=None, flags=(), *, several=True, chain=None, staged=True, scripts=None):
        cache = tmp_path / (machine or f"new-{next(numbers)}")
        monkeypatch.setenv("CUWHEEL_CACHE_DIR", str(cache if cache.exists() else toolchain.share(cache)))
        with build_directory(chain or toolchain.provided) as root:
            (root.path / "site").unlink()
            write_files(root.path, FILES | (files or {}))
            variables = configure(root, 1, reuse_ptx=several)
            for program, script in (scripts or {}).items():
                stand_in(root.path, f"tc/{program}", script)
            if not staged:
                replace(LauncherConfig.read(root.path), staged_nvcc=None).write(root.path)
            command = ["nvcc", "-I../site/torch", *flags, "-c", "unit.cu", "-o", "unit.o"]
            status = subprocess.run(command, cwd=root.source, env=variables).returncode
            (unit,) = read_units(root.path)
            if status:
                return unit.outcome, None
            assert unit.outcome == "compiled"
            return set(unit.cached_stages), (root.source / "unit.o").read_bytes()

    return run


@pytest.mark.parametrize(("several", "stages"), [(False, {"ptxas"}), (True, {"ptxas", "cicc"})])
def test_another_torch_reuses_stages_and_gets_the_bytes_of_plain_nvcc(compile_on, several, stages):
    assert compile_on("here", several=several)[0] == set()
    _, plain = compile_on(None, NEXT_TORCH, ["-std=c++20"], staged=False)
    assert compile_on("here", NEXT_TORCH, ["-std=c++20"], several=several) == (stages, plain)


def test_a_change_runs_the_stages_that_it_touches_again(compile_on):
    _, first = compile_on("here")
    for files, flags, stages in [
        ({"src/device.cuh": "#define DEVICE 5\n"}, [], set()),
        ({"site/torch/torch.h": TORCH.replace("sum +=", "sum -=")}, [], set()),
        ({"site/torch/torch.h": TORCH.replace("unroll 2", "unroll 8")}, [], set()),
        ({}, ["-Xptxas", "-O0"], {"cicc"}),
        ({}, ["--use_fast_math"], set()),
    ]:
        _, plain = compile_on(None, files, flags, staged=False)
        assert compile_on("here", files, flags) == (stages, plain), (files, flags)
        assert plain != first


def test_another_release_of_nvcc_runs_them_again(compile_on, toolchain):
    """Its paths and its flags are the same; only the lock tells it apart."""
    chain = toolchain.provided
    files = {name: "0" * 64 if "cuda-nvcc" in name else sha for name, sha in chain.files["compilers"].items()}
    compile_on("here")
    assert compile_on("here", chain=replace(chain, files={**chain.files, "compilers": files}))[0] == set()


def test_cuda_12_reuses_ptxas(compile_on, toolchain, monkeypatch):
    monkeypatch.setenv("CUWHEEL_CACHE_DIR", str(toolchain.lasting_cache))
    chain = ensure_toolchain(replace(toolchain.provided.target, cuda="12.8"), Mock())
    compile_on("here", chain=chain)
    _, plain = compile_on(None, NEXT_TORCH, chain=chain, staged=False)
    assert compile_on("here", NEXT_TORCH, chain=chain) == ({"ptxas"}, plain)


def test_the_stages_travel_through_remote_storage(compile_on, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_REMOTE_STORAGE", f"file:{tmp_path / 'remote'}")
    compile_on("one")
    assert compile_on("another", NEXT_TORCH)[0] == {"ptxas", "cicc"}


def test_an_error_of_ptxas_is_shown_each_time(compile_on, capfd):
    broken = {"src/device.cuh": '__device__ int f() { asm("nonsense;"); return 1; }\n#define DEVICE f()\n'}
    for _ in range(2):
        assert compile_on("here", broken) == ("failed", None)
        assert "nonsense" in capfd.readouterr().err


def test_a_counter_that_reaches_the_result_is_part_of_the_key(compile_on):
    """cicc numbers constants like this in CUTLASS's units, which are too slow for a test."""

    def numbered(machine, files, number):
        script = f"""
            "$REAL" "$@" || exit
            for each; do case $each in *.ptx) echo '.global .b8 constant${number}[1];' >> "$each";; esac; done
        """
        return compile_on(machine, files, scripts={"nvvm/bin/cicc": script})

    numbered("here", {}, 7)
    assert numbered("here", NEXT_TORCH, 8) == numbered(None, NEXT_TORCH, 8)
    assert numbered("here", {"site/torch/torch.h": TORCH.replace("11", "13")}, 8)[0] == {"cicc", "ptxas"}


@pytest.mark.parametrize("program", ["bin/ptxas", "nvvm/bin/cicc"])
def test_a_stage_that_is_killed_counts_as_out_of_memory_and_is_not_cached(compile_on, program):
    assert compile_on("here", scripts={program: "kill -9 $$"}) == ("out-of-memory", None)
    assert compile_on("here")[1] == compile_on(staged=False)[1]
