"""The gate's question to the judge, about GPUs that the build's own torch has no code for."""

from dataclasses import replace

import pytest

from cuwheel.machine.model import Machine
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import Fatbins
from cuwheel.wheel.read import read_wheel
from cuwheel_builder.gate.rules import verdict
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import InstalledTorch, Target
from tests.support.binaries import fatbin, torch_extension
from tests.support.wheels import make_wheel

# The package index's torch 2.7.0, against which the wheels for CUDA 12.8 are built.
MACHINE = Machine(
    python="3.12",
    platform="linux_x86_64",
    torch="2.7.0+cu126",
    torch_cuda="12.6",
    cxx11abi=True,
    torch_code=Fatbins((Arch(8, 0), Arch(9, 0))),
)
TARGET = Target(load_recipe("torch_saxpy"), "linux_x86_64", "3.12", "2.7.0", "12.8").with_arch(
    ArchList.parse("12.0")
)


@pytest.fixture
def problems(tmp_path):
    def of_wheel(cubin, target):
        libraries = {"demo/_C.so": torch_extension(fatbin([cubin], []))}
        wheel = make_wheel(tmp_path, version=target.version, tag=target.tag, libraries=libraries)
        return list(verdict(read_wheel(wheel), target, MACHINE))

    return of_wheel


def test_a_wheel_may_be_for_a_gpu_that_the_fetched_torch_lacks(problems):
    assert problems("12.0", TARGET) == []


def test_the_wheel_itself_must_still_have_code_for_it(problems):
    (problem,) = problems("9.0", TARGET)
    assert "[gpu-arch]" in problem


def test_an_environments_own_torch_must_serve_the_gpu(problems, tmp_path):
    (problem,) = problems("12.0", replace(TARGET, installed_torch=InstalledTorch("2.7.0", tmp_path, ())))
    assert "2.7.0+cu126" in problem
