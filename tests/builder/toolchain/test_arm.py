"""The toolchains and targets of Linux on Arm, as far as they can be checked on another platform."""

from dataclasses import replace

import pytest
from rattler import BuildString, MatchSpec, PackageRecord

from cuwheel.variants.arch import Arch
from cuwheel_builder.recipe.environment import archs_for
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.sets import TargetSet, parse_specifier
from cuwheel_builder.recipe.targets import Target, select_targets
from cuwheel_builder.toolchain.policy import compiler_specs, require_buildable, torch_backend
from cuwheel_builder.toolchain.stacks import NoToolchainError, nearest_target

ARM = "linux_aarch64"
SAXPY = load_recipe("torch_saxpy")


def test_the_compilers_are_those_for_servers_and_not_for_tegra():
    target = Target(SAXPY, ARM, "3.12", "2.8.0", "12.9")
    specs = [MatchSpec(spec, strict=True) for spec in compiler_specs(target)]

    def is_asked_for(build):
        record = PackageRecord("arm-variant", "1.2.0", BuildString(build), 0, "noarch")
        return any(spec.matches(record) for spec in specs)

    assert (is_asked_for("sbsa"), is_asked_for("tegra")) == (True, False)


@pytest.mark.parametrize(
    ("torch", "cuda", "backend"),
    [
        ("2.4", "12.4", "cu124"),
        ("2.6", "12.6", "cu126"),
        ("2.7", "12.8", "cu128"),
        ("2.8", "12.9", "cu129"),
        ("2.10", "12.8", "cu128"),
        ("2.11", "13.0", None),
    ],
)
def test_the_default_cuda_is_one_that_torch_is_built_for_on_arm(torch, cuda, backend):
    (target,) = select_targets(SAXPY, ARM, ["3.12"], torch)

    require_buildable(target)
    assert (target.cuda, torch_backend(target)) == (cuda, backend)


def test_a_torch_without_cuda_on_arm_is_refused_before_any_download():
    (target,) = select_targets(SAXPY, ARM, ["3.12"], "2.3")

    with pytest.raises(NoToolchainError, match=r"torch 2\.3\.1 has no CUDA build for linux_aarch64"):
        require_buildable(target)
    assert nearest_target(target, lambda *_: True) == replace(target, torch="2.4.1", cuda="12.4")


def test_a_set_of_torches_leaves_out_those_without_cuda_on_arm():
    line = TargetSet(("linux_x86_64", ARM), ("3.11",), (parse_specifier(">=2.3,<2.5"),))

    assert [(group.platform, group.torch, group.cuda) for group in line.groups()] == [
        ("linux_x86_64", "2.3.1", "12.1"),
        ("linux_x86_64", "2.4.1", "12.1"),
        (ARM, "2.4.1", "12.4"),
    ]


@pytest.mark.parametrize(
    ("gpu", "cuda", "archs"),
    [
        ("12.1", "13.0", "12.1+PTX"),
        ("12.1", "12.8", "12.0+PTX"),
        ("10.3", "12.8", "10.0+PTX"),  # 10.1 is nearer, but it is a Jetson's
        ("8.7", "12.6", "8.7+PTX"),
    ],
)
def test_an_arm_machines_gpu_gets_a_cubin_that_runs_on_it(gpu, cuda, archs):
    assert str(archs_for([Arch.parse(gpu)], cuda)) == archs
