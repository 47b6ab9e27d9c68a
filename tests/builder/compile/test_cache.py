"""The compile cache: it must hit whenever the object would be the same, and never otherwise."""

import subprocess
from dataclasses import replace
from unittest.mock import Mock

import pytest

from cuwheel_builder.compile import settings
from cuwheel_builder.compile.directory import build_directory
from cuwheel_builder.compile.settings import configure
from cuwheel_builder.launcher.config import read_units
from cuwheel_builder.toolchain.install import ensure_toolchain
from tests.support.recipes import write_files

pytestmark = pytest.mark.toolchain

FILES = {
    "unit.cu": """
        #include "device.cuh"
        __global__ void fill(int *out) { *out = DEVICE; }
        #ifndef __CUDA_ARCH__
        #include "host.h"
        int host() { return HOST + 1; }
        #endif
    """,
    "late/device.cuh": "#define DEVICE 1\n",
    "late/host.h": "#define HOST 1\n",
}


def compile_unit(chain, files=None, flags=()):
    """In a new build directory, by absolute paths as build systems give them."""
    with build_directory(chain) as root:
        write_files(root.source, FILES | (files or {}))
        directories = [
            root.source / "early",
            root.source / "late",
            root.links["python"],
            chain.environment / "include",
        ]
        output = root.fresh(f"temp-{chain.target.abi_tag}") / "unit.o"
        command = [
            "nvcc",
            *(f"-I{directory}" for directory in directories),
            *flags,
            "-c",
            root.source / "unit.cu",
            "-o",
            output,
        ]
        subprocess.run(command, cwd=output.parent, env=configure(root, 1), check=True)
        (unit,) = read_units(root.path)
        return unit.outcome, output.read_bytes()


@pytest.fixture(scope="module")
def filled(toolchain, tmp_path_factory):
    cache = tmp_path_factory.mktemp("filled")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUWHEEL_CACHE_DIR", str(toolchain.share(cache)))
        outcome, made = compile_unit(toolchain.provided)
    assert outcome == "compiled"
    return cache, made


@pytest.fixture
def first(filled, monkeypatch):
    monkeypatch.setenv("CUWHEEL_CACHE_DIR", str(filled[0]))
    return filled[1]


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        pytest.param({"unit.cu": FILES["unit.cu"].replace("+ 1", "+ 2")}, (), id="host-only code"),
        pytest.param({"late/host.h": "#define HOST 2\n"}, (), id="host-only header"),
        pytest.param({"late/device.cuh": "#define DEVICE 2\n"}, (), id="device header"),
        pytest.param({"early/host.h": "#define HOST 3\n"}, (), id="a new header that hides another"),
        pytest.param({}, ("-O3",), id="flag"),
    ],
)
def test_a_change_compiles_again(toolchain, first, files, flags):
    outcome, made = compile_unit(toolchain.provided, files, flags)
    assert outcome == "compiled"
    assert made != first


def test_another_nvcc_compiles_again(toolchain, first):
    outcome, made = compile_unit(ensure_toolchain(replace(toolchain.provided.target, cuda="12.8"), Mock()))
    assert outcome == "compiled"
    assert made != first


def test_another_patch_release_of_nvcc_compiles_again(toolchain, first):
    """Its path and its flags are the same; only the lock tells it apart."""
    chain = toolchain.provided
    compilers = {
        name: "0" * 64 if "cuda-nvcc" in name else sha for name, sha in chain.files["compilers"].items()
    }
    assert compile_unit(replace(chain, files={**chain.files, "compilers": compilers}))[0] == "compiled"


def test_another_python_does_not(toolchain, first):
    chain = ensure_toolchain(replace(toolchain.provided.target, python="3.11"), Mock())
    assert compile_unit(chain) == ("cached", first)


def test_a_second_machine_hits_through_remote_storage(toolchain, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_REMOTE_STORAGE", f"file:{tmp_path / 'remote'}")
    outcomes = []
    for machine in ("one", "another"):
        monkeypatch.setenv("CUWHEEL_CACHE_DIR", str(toolchain.share(tmp_path / machine)))
        outcomes.append(compile_unit(toolchain.provided)[0])
    assert outcomes == ["compiled", "cached"]


def test_a_command_too_long_for_ccache_on_windows_gives_the_same_object(toolchain, first, monkeypatch):
    flags = ['-DTEXT="a b"', "-Ia b", "-DPAIR=1", "-Xcompiler=-O1,-w"]
    files = {"late/host.h": "const char *text = TEXT;\n#define HOST PAIR\n"}
    _, usual = compile_unit(toolchain.provided, files, flags)
    plan = settings.launcher_plan
    monkeypatch.setattr(settings, "launcher_plan", lambda *given: replace(plan(*given), longest_command=10))
    outcomes = [compile_unit(toolchain.provided, files, [*flags, *more]) for more in ([], [], ["-DMORE"])]
    assert [outcome for outcome, _ in outcomes] == ["compiled", "cached", "compiled"]
    assert outcomes[0][1] == usual
