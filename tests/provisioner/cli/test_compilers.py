"""What `doctor` says of the compilers that installed packages will need as they run."""

import os
from dataclasses import replace

import pytest

from cuwheel.cli import doctor as command
from tests.support.installed import doctor, unpack
from tests.support.machines import add_torch
from tests.support.wheels import make_wheel

scripts = pytest.mark.skipif(os.name == "nt", reason="the compilers are shell scripts")
GCC = "gcc (Debian {0}.2.0-14) {0}.2.0\nCopyright (C) 2022 Free Software Foundation, Inc."


@pytest.fixture
def compilers(env, tmp_path, monkeypatch):
    """Offer programs that only say their version, and no others."""
    directory = tmp_path / "cuda/bin"
    directory.mkdir(parents=True)
    for name in ("CC", "CXX", "CUDA_PATH"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (
        ("PATH", directory),
        ("CUDA_HOME", directory.parent),
        ("PROGRAMFILES(X86)", directory),
    ):
        monkeypatch.setenv(name, str(value))
    add_torch(env.python, "2.8.0+cu128")

    def offer(cuda="12.8", gcc=12):
        versions = {"nvcc": f"release {cuda}, V{cuda}.1", "gcc": GCC.format(gcc), "c++": "", "ninja": ""}
        for name, text in versions.items():
            (directory / name).write_text(f"#!/bin/sh\necho '{text}'\n")
            (directory / name).chmod(0o755)

    return offer


def warning(report):
    problems = [
        *report["machine_problems"],
        *(one for wheel in report["wheels"] for one in wheel["problems"]),
    ]
    assert report["status"] == 0
    return next((one for one in problems if one["code"] == "no-compiler"), None)


@pytest.fixture
def jit(env, tmp_path):
    unpack(env, make_wheel(tmp_path, "jit", libraries={}, files={"jit/a.cu": ""}, requires=["torch"]))


def test_missing_compilers_are_named_with_the_command(cli, env, compilers, jit):
    found = warning(doctor(cli, env))
    assert "nvcc, a C++ compiler, ninja" in found["message"]
    assert f"cuwheel run --python {env.python} -- python" in found["fix"].replace('"', "")


@scripts
@pytest.mark.parametrize(
    ("cuda", "gcc", "said"),
    [
        ("12.8", 12, None),
        ("12.9", 14, None),
        ("13.0", 12, "is of CUDA 13.0, and torch 2.8.0+cu128 is built for CUDA 12.8"),
        ("12.4", 12, "cannot compile for compute capability 12.0"),
        ("12.8", 15, "gcc 15, and the nvcc of CUDA 12.8 accepts up to gcc 14"),
    ],
)
def test_an_nvcc_must_match(cli, env, compilers, jit, tmp_path, cuda, gcc, said):
    compilers(cuda, gcc)
    (tmp_path / "gpu.yaml").write_text("gpus: [12.0]\ndriver_cuda: 13.0\n")
    found = warning(doctor(cli, env, "--machine", tmp_path / "gpu.yaml"))
    assert said in found["message"] if said else found is None


@pytest.mark.parametrize("has_own_compiler", [False, True])
def test_triton_needs_a_c_compiler_and_pythons_headers(
    cli, env, compilers, tmp_path, monkeypatch, has_own_compiler
):
    files = dict.fromkeys(
        ["triton/backends/nvidia/driver.c", *["triton/runtime/tcc/tcc.exe"] * has_own_compiler], ""
    )
    unpack(env, make_wheel(tmp_path, "triton_windows", libraries={}, files=files))
    real = command.read_interpreter(env.python)
    portable = replace(real, paths=real.paths | {"include": tmp_path / "Include"})
    monkeypatch.setattr(command, "read_interpreter", lambda _: portable)
    message = warning(doctor(cli, env))["message"]
    assert f"There is no Python.h in {tmp_path / 'Include'}" in message
    assert ("a C compiler" in message) != has_own_compiler
