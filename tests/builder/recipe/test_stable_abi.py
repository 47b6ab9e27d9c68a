"""One wheel for every later torch and Python."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from cuwheel.core.errors import InputError
from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.manifest.load import load_manifest
from cuwheel.wheel.facts import Library, facts_from_name
from cuwheel_builder.finish.stamp import corrected_requirements
from cuwheel_builder.gate.newest import newest_target
from cuwheel_builder.gate.rules import stable_abis
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets, select_targets
from tests.support.recipes import make_recipe, write_files

SOURCE = Path(__file__).with_name("stable_twice")
FILE = "cu128-torch2.10/small-1.0+nvcc128torch2.10andhigher-cp310-abi3-manylinux_2_28_x86_64.whl"


def stable(directory, torch=">=2.10", python=">=3.11", **keys):
    targets = [{"platform": "linux_x86_64", "python": python, "torch": torch}]
    build = {"stable_torch": "2.10", "abi3": "3.10"} | keys
    return load_recipe(str(make_recipe(directory, targets=targets, build=build)))


def test_all_targets_are_one_wheel_for_the_floors(tmp_path):
    recipe = stable(tmp_path)
    (target,) = all_targets(recipe)
    assert (target.file, target.torch) == (FILE, "2.10.0")
    assert select_targets(recipe, "linux_x86_64", ["3.12", "3.14"], "2.16") == [target]
    assert corrected_requirements(["torch", "einops"], target) == ["einops", "torch>=2.10"]
    (threaded,) = select_targets(recipe, "linux_x86_64", ["3.14t"])
    assert threaded.tag.startswith("cp314-cp314t-")


def test_a_version_below_a_floor_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"2\.9\.1 is older than 2\.10"):
        stable(tmp_path, torch="2.9")
    with pytest.raises(InputError, match=r"3\.9 is older than 3\.10"):
        select_targets(stable(tmp_path), "linux_x86_64", ["3.9"])


@pytest.mark.parametrize(
    ("torch", "fits"), [("2.9.1+cu128", False), ("2.10.0+cu128", True), ("2.16.0+cu132", True)]
)
def test_its_name_refuses_only_an_older_torch(torch, fits):
    machine = Machine(python="3.13", platform="linux_x86_64", torch=torch)
    assert fit(facts_from_name(Path(FILE).name), machine).fits == fits


def test_the_gate_tries_the_newest_torch_that_it_promises_to_serve(tmp_path):
    (target,) = all_targets(stable(tmp_path, stable_torch="2.9"))
    assert newest_target(target, links_cuda=False).torch == "2.16.0"
    assert newest_target(target, links_cuda=True).torch == "2.10.0"
    assert newest_target(replace(target, torch="2.16.0"), links_cuda=False) is None


def test_the_gate_refuses_a_binary_that_is_tied_after_all(tmp_path):
    (target,) = all_targets(stable(tmp_path))
    tied = Library(path="a.cpython-310-x86_64-linux-gnu.so", torch_abi="full")
    libraries = (tied, Library(path="b.abi3.so", torch_abi="stable"))
    problems = list(stable_abis(replace(facts_from_name(Path(FILE).name), libraries=libraries), target))
    assert [problem.partition(" ")[0] for problem in problems] == [tied.path] * 2


def test_a_draft_finds_the_floors_unless_another_header_of_torch_is_included(cli, tmp_path):
    def drafted(name, more):
        write_files(tmp_path / name, {file.name: file.read_text() for file in SOURCE.glob("*.*")} | more)
        file = tmp_path / f"{name}.yaml"
        assert cli("new", tmp_path / name, "--torch", "2.16", "--python", "3.13", "--out", file).status == 0
        (target,) = all_targets(load_recipe(str(file)))
        return target.torch, target.cuda, target.tag.rpartition("-")[0], target.is_for_later_torches

    assert drafted("stable", {}) == ("2.10.0", "12.8", "cp312-abi3", True)
    assert drafted("full", {"a.cpp": "#include <ATen/ATen.h>"}) == ("2.16.0", "13.2", "cp312-abi3", False)


@pytest.mark.toolchain
@pytest.mark.index
@pytest.mark.skipif(not os.environ.get("CUWHEEL_TEST_REAL_TORCH"), reason="it downloads two real torches")
def test_a_real_one_passes_the_gate_beside_both(build, tmp_path):
    result = build(SOURCE, "--torch", "2.16", "--python", "3.12")
    assert (result.status, "loading it beside torch 2.16" in result.err) == (0, True), result.err
    (entry,) = load_manifest(tmp_path / "dist").wheels
    assert entry.wheel.requirements == ("torch>=2.10",)
