"""Targets that are named by a set, by a part of the flags, or by an environment."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from cuwheel.core.errors import InputError
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch
from cuwheel_builder.compile.inputs import inputs_digest
from cuwheel_builder.recipe.environment import Host, archs_for
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.sets import TargetSet
from cuwheel_builder.recipe.targets import Target, all_targets, needed_targets, select_targets
from cuwheel_builder.toolchain.policy import base_requirements, require_buildable
from tests.support.machines import add_torch, make_venv
from tests.support.recipes import make_recipe

LINUX = "linux_x86_64"
GSPLAT = load_recipe("gsplat")


def listed(tmp_path, **line):
    recipe = load_recipe(str(make_recipe(tmp_path, targets=[{"platform": LINUX, "python": "3.12"} | line])))
    return [(each.torch, each.cuda, each.python) for each in all_targets(recipe)]


def test_a_set_of_torches_takes_each_ones_default_cuda(tmp_path):
    assert listed(tmp_path, torch=">=2.10,<2.13") == [
        ("2.10.0", "12.8", "3.12"),
        ("2.11.0", "13.0", "3.12"),
        ("2.12.1", "13.0", "3.12"),
    ]


def test_all_means_the_builds_of_that_platform(tmp_path):
    assert [each[1] for each in listed(tmp_path, torch="2.11", cuda="all")] == [
        "12.6",
        "12.8",
        "12.9",
        "13.0",
    ]
    on_windows = listed(tmp_path, torch="2.11", cuda="all", platform="win_amd64")
    assert [each[1] for each in on_windows] == ["12.6", "12.8", "13.0"]


def test_a_set_leaves_out_what_pytorch_does_not_build(tmp_path):
    assert listed(tmp_path, torch=">=2.14,<2.17", python="3.10") == [("2.14.1", "13.0", "3.10")]
    assert [each[2] for each in listed(tmp_path, torch="2.8", python=">=3.12")] == ["3.12", "3.13"]


@given(st.sampled_from(releases.TORCH_RELEASES), st.sampled_from([(), ("all",), ("12.8", "13.0")]))
def test_every_target_of_a_set_can_be_built(oldest, cuda):
    line = TargetSet((LINUX, "win_amd64"), (SpecifierSet(">=3.10"),), (SpecifierSet(f">={oldest}"),), cuda)
    for group in line.groups():
        require_buildable(Target(GSPLAT, group.platform, group.python[-1], group.torch, group.cuda))


@pytest.mark.parametrize(
    ("torch", "cuda", "expected"),
    [
        ("2.7", None, ("2.7.0", "12.8")),  # as the recipe lists it, though 2.7.1 is newer
        ("2.12", None, ("2.12.1", "13.0")),
        ("2.12.0", "12.6", ("2.12.0", "12.6")),
        ("2.16", None, ("2.16.0", "13.2")),
        ("2.15", "13.4", ("2.15.0", "13.2")),
        ("2.99", None, ("2.99.0", "13.2")),
    ],
)
def test_flags_are_completed(torch, cuda, expected):
    (target,) = select_targets(GSPLAT, LINUX, ["3.12"], torch, cuda)
    assert (target.torch, target.cuda) == expected


@pytest.fixture
def host(tmp_path):
    def read(torch, machine="gpus: [8.9, 7.5]"):
        python = make_venv(tmp_path / "env")
        if torch:
            add_torch(python, torch)
        (tmp_path / "machine.yaml").write_text(machine)
        return Host.read(python, tmp_path / "machine.yaml")

    return read


def test_an_environment_gives_the_whole_target(host):
    target = host("2.17.0.dev20261201+cu134").target(GSPLAT)
    assert (target.torch, target.cuda, str(target.recipe.arch)) == ("2.17.0", "13.2", "7.5;8.9+PTX")
    assert not any(each.startswith("torch") for each in base_requirements(target))
    other = replace(
        target, installed_torch=replace(target.installed_torch, version="2.17.0.dev20261202+cu134")
    )
    assert len({inputs_digest(each) for each in (target, other, replace(target, installed_torch=None))}) == 3


@pytest.mark.parametrize(
    ("torch", "message"),
    [(None, "it has no torch"), ("2.11.0+cpu", "not built for CUDA"), ("2.7.0+cu118", "built for CUDA 11.8")],
)
def test_an_environment_that_cannot_serve(host, torch, message):
    with pytest.raises(InputError, match=message):
        host(torch).target(GSPLAT)


@pytest.mark.parametrize(
    ("machine", "cuda"),
    [("gpus: [8.6]", "13.0"), ("gpus: [6.1]", "12.9"), ("{gpus: [8.6], driver_cuda: 12.7}", "12.6")],
)
def test_without_torch_the_driver_and_the_gpus_choose_cuda(host, machine, cuda):
    assert host(None, machine).target(load_recipe("tridiag")).cuda == cuda


def test_a_gpu_newer_than_nvcc_gets_ptx():
    assert str(archs_for([Arch(12, 0)], "12.6")) == "9.0+PTX"


def test_needed_recipes_come_first_and_may_not_need_each_other(tmp_path):
    def write(name, *needs):
        make_recipe(tmp_path, name=name, build={"recipes": needs}).rename(tmp_path / f"{name}.yaml")
        return all_targets(load_recipe(str(tmp_path / f"{name}.yaml")))[0]

    write("c"), write("b", "c")
    target = write("a", "b", "c")
    before = inputs_digest(target)
    assert [each.recipe.name for each in needed_targets(target)] == ["c", "b"]
    write("b")
    assert inputs_digest(target) != before
    write("b", "a")
    with pytest.raises(InputError, match="a -> b -> a"):
        needed_targets(target)
