"""The options that the workflows give to `cuwheel build`, and the platforms that they lock."""

import argparse
import json

import pytest

from cuwheel.documents.shipped import shipped_files
from cuwheel_builder.cli import build
from cuwheel_builder.matrix.jobs import RUNNERS
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets
from cuwheel_builder.toolchain.policy import require_buildable, torch_backend
from tests.support.actions import Runner, load_workflow
from tests.support.environments import output_of

PLATFORMS = {runner: platform for platform, runner in RUNNERS.items()}
TEST_ROWS = load_workflow("test.yml")["jobs"]["build"]["strategy"]["matrix"]["include"]


@pytest.fixture
def targets_of(monkeypatch):
    """Return what `cuwheel build` selects for a matrix's row, on that row's runner."""

    def selected(row):
        monkeypatch.setattr("cuwheel_builder.cli.targets.this_platform", lambda: PLATFORMS[row["runner"]])
        parser = argparse.ArgumentParser()
        build.configure(parser)
        return build._targets(parser.parse_args([row["recipe"], *row["options"].split()]), None)

    return selected


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Run the build workflow's plan job, and return its log and its link jobs."""
    workflow = load_workflow("build.yml")
    monkeypatch.setattr(
        "tests.support.actions.load_workflow", lambda _: {"jobs": {"plan": workflow["jobs"]["plan"]}}
    )
    output_of("git", "init", tmp_path / "fork")

    def run(variables, recipes="tridiag"):
        context = {"inputs": {"recipes": recipes}, "vars": variables}
        runner = Runner(tmp_path / "fork", tmp_path, context, lambda _: None)
        runner.run("build.yml")
        (outputs,) = tmp_path.glob("*/outputs")
        links = outputs.read_text().partition("links=")[2]
        return runner.ran[0], json.loads(links)["include"] if links else []

    return run


@pytest.mark.parametrize("row", TEST_ROWS, ids=lambda row: f"{row['runner']} {row['recipe']}")
def test_each_build_of_the_test_workflow_is_one_buildable_target(row, targets_of):
    (target,) = targets_of(row)

    require_buildable(target)
    assert target.platform == PLATFORMS[row["runner"]]
    if not target.windows:  # The lock workflow locks it, and its torch is on the package index.
        assert target.file in [listed.file for listed in all_targets(target.recipe)]
        assert torch_backend(target) is None


def test_the_lock_workflow_covers_each_listed_platform_but_x86_linux():
    steps = load_workflow("locks.yml")["jobs"]["lock"]["steps"]
    locked = {step["run"].split()[-1] for step in steps if step.get("run", "").startswith("cuwheel lock")}
    recipes = (load_recipe(str(file)) for file in shipped_files("recipes"))

    assert locked == {row.platform for recipe in recipes for row in recipe.targets} - {"linux_x86_64"}


@pytest.mark.parametrize(
    ("variables", "archs"),
    [
        ({}, {"12.6": "8.6+PTX", "12.8": "8.6+PTX", "13.0": "8.6+PTX"}),
        (
            {"CUDA_ARCHITECTURES": "8.6; 12.0 12.1+PTX"},
            {"12.6": "8.6+PTX", "12.8": "8.6;12.0+PTX", "13.0": "8.6;12.0;12.1+PTX"},
        ),
    ],
)
def test_the_architectures_variable_reaches_each_build(variables, archs, plan, targets_of):
    _, rows = plan(variables)
    targets = [target for row in rows for target in targets_of(row)]

    assert [target.file for target in targets] == [each.file for each in all_targets(load_recipe("tridiag"))]
    assert {(target.cuda, str(target.recipe.arch)) for target in targets} == set(archs.items())


def test_a_bad_architecture_fails_the_plan(plan):
    ran, rows = plan({"CUDA_ARCHITECTURES": "8.6 hopper"})

    assert (ran.failed, rows) == (True, [])
    assert "'hopper' is not a GPU architecture" in ran.log


def test_a_fork_can_build_only_what_some_manifests_need(plan):
    _, links = plan({"MANIFESTS": "linux-kernels  trellis2"}, recipes="")

    assert sorted(len(row["python"]) for row in links) == [1] * 10
    assert {(row["platform"], row["torch"]) for row in links} == {
        ("linux_x86_64", "2.7.0"),
        ("win_amd64", "2.7.0"),
    }
