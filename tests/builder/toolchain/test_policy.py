"""The judge's advice and the builder read one table, so they agree."""

import re
from dataclasses import replace

import pytest

from cuwheel.core.errors import InputError
from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.variants import releases
from cuwheel.wheel.facts import facts_from_name
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.model import BuildSettings
from cuwheel_builder.recipe.targets import InstalledTorch, Target
from cuwheel_builder.toolchain.policy import (
    cautions,
    compiler_specs,
    recipe_requirements,
    require_buildable,
    torch_backend,
)
from tests.support.recipes import write_files

PAIRS = [(torch, cuda) for torch in releases.TORCH_RELEASES for cuda in releases.torch_builds(torch)]
TARGET = Target(load_recipe("gsplat"), "linux_x86_64", "3.12", "2.11.0", "13.0")


@pytest.mark.parametrize(("torch", "cuda"), PAIRS)
def test_the_builder_accepts_what_the_advice_says(torch, cuda):
    machine = Machine(python="3.11", platform="win_amd64", torch=f"{torch}.0+cu{cuda.replace('.', '')}")
    (problem,) = fit(facts_from_name("gsplat-1+torch1.13-cp311-cp311-win_amd64.whl"), machine).problems
    advised = re.search(r"cuwheel build .* --torch (\S+) --cuda (\S+)", problem.fix)
    assert bool(advised) == (cuda != "11.8")
    if advised:
        target = replace(TARGET, torch=advised[1], cuda=advised[2], platform="win_amd64", python="3.11")
        require_buildable(target)
        assert target.cuda[:2] == cuda[:2]
        assert torch_backend(target) in [
            f"cu{each.replace('.', '')}" for each in releases.torch_builds(torch)
        ]


def test_a_pair_that_pytorch_does_not_build_is_refused_before_any_download():
    with pytest.raises(
        InputError, match=r"torch 2\.7\.0 has no build for CUDA 13\.\nChoose CUDA 12\.6 or 12\.8"
    ):
        require_buildable(replace(TARGET, torch="2.7.0"))


def test_a_torch_newer_than_the_table_is_tried():
    assert torch_backend(replace(TARGET, torch="9.0.0", cuda="12.8")) == "cu128"


@pytest.mark.parametrize(
    ("torch", "cuda", "backend"),
    [
        ("2.6.0", "12.4", None),
        ("2.6.0", "12.6", "cu126"),  # the index's build has the old string ABI, and this one the new
        ("2.7.0", "12.8", None),
        ("2.10.0", "13.0", "cu130"),
        ("2.11.0", "12.9", "cu129"),
        ("2.16.0", "13.2", None),
        ("2.99.0", "13.2", None),
    ],
)
def test_where_torch_comes_from(torch, cuda, backend):
    assert torch_backend(replace(TARGET, torch=torch, cuda=cuda)) == backend


def test_only_a_torch_outside_the_table_gets_a_warning():
    assert list(cautions(TARGET)) == []
    assert "tries 2.99.0" in next(cautions(replace(TARGET, torch="2.99.0")))


def test_libraries_are_fetched_unless_torch_brings_them(tmp_path):
    build = BuildSettings(libraries=("nccl", "cudnn", "nvtx"), optional_libraries=("nvml",))
    target = replace(TARGET, recipe=replace(TARGET.recipe, build=build))
    assert recipe_requirements(target) == ["cuda-toolkit[nvml]==13.0.*"]
    assert recipe_requirements(replace(target, torch=None, cuda="12.8")) == [
        "cuda-toolkit[nvml,nvtx]==12.8.*",
        "nvidia-cudnn-cu12",
        "nvidia-nccl-cu12",
    ]
    as_from_conda = replace(TARGET, installed_torch=InstalledTorch("2.11.0", tmp_path / "torch", ()))
    assert recipe_requirements(as_from_conda) == ["cuda-toolkit[cublas,cusolver,cusparse]==13.0.*"]
    write_files(tmp_path, {"nvidia/cu13/include/cublas_v2.h": ""})
    assert recipe_requirements(as_from_conda) == []


@pytest.mark.parametrize(("cuda", "gcc"), [("12.1", 11), ("12.4", 12)])
def test_gcc_is_one_with_which_that_nvcc_compiles_pybind11(cuda, gcc):
    target = Target(load_recipe("tridiag"), "linux_x86_64", "3.12", None, cuda)
    assert f"gxx_impl_linux-64={gcc}" in compiler_specs(target)
