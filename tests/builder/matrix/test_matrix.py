import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuwheel.documents.shipped import shipped_files
from cuwheel.manifest.directory import record_wheels
from cuwheel_builder.compile.inputs import build_record
from cuwheel_builder.matrix.jobs import MOST_JOBS, make_matrix
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets, select_targets
from tests.support.hub import REPO, Reply
from tests.support.wheels import make_wheel

RECIPE = """\
format: 1
name: {name}
version: "1.0"
license: {{expression: MIT, commercial: true}}
source: {{path: {name}}}
arch: 8.6+PTX
targets:
  - {{platform: linux_x86_64, python: [3.10, 3.11], torch: 2.7.0, cuda: 12.8}}
  - {{platform: win_amd64, python: 3.11, torch: 2.7.0, cuda: 12.8}}
  - {{platform: linux_x86_64, python: 3.12, torch: 2.7.0, cuda: 12.8}}
build: {build}
check: {{modules: [{name}]}}
"""


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_recipe(name="demo", build="{}"):
    Path(name).mkdir(exist_ok=True)
    Path(name, "kernel.cu").touch()
    Path(f"{name}.yaml").write_text(RECIPE.format(name=name, build=build))
    return f"{name}.yaml"


def rows(cli, *words):
    result = cli("matrix", "--json", *words)
    assert result.status == 0, result.err
    return json.loads(result.out)["include"]


def publish(cli, targets):
    wheels = []
    for target in targets:
        info = f"{target.recipe.name}-{target.version}.dist-info"
        files = {f"{info}/cuwheel-build.json": build_record(target), f"{info}/licenses/LICENSE": "MIT"}
        directory = Path("dist", target.variant)
        wheels.append(make_wheel(directory, target.recipe.name, target.version, tag=target.tag, files=files))
    record_wheels(Path("dist"), wheels)
    assert cli("publish", "dist", "--repo", REPO, "--create").status == 0


def test_a_job_has_all_the_pythons_of_its_platform_torch_and_cuda(cli):
    linux, windows = rows(cli, write_recipe(), "./demo.yaml")

    assert linux == {
        "id": "demo-cu128-torch2.7-linux_x86_64",
        "recipe": "demo.yaml",
        "platform": "linux_x86_64",
        "torch": "2.7.0",
        "cuda": "12.8",
        "python": ["3.10", "3.11", "3.12"],
        "shards": 1,
        "runner": "ubuntu-24.04",
        "options": "--python 3.10 --python 3.11 --python 3.12 --torch 2.7.0 --cuda 12.8",
    }
    assert (windows["python"], windows["runner"]) == (["3.11"], "windows-2022")
    assert rows(cli, "demo.yaml", "--platform", "windows") == [windows]


def test_the_jobs_of_the_shipped_recipes_select_each_target_once(cli):
    selected = [
        target.file
        for row in rows(cli)
        for target in select_targets(
            load_recipe(row["recipe"]), row["platform"], row["python"], row["torch"], row["cuda"]
        )
    ]

    listed = [
        target.file for path in shipped_files("recipes") for target in all_targets(load_recipe(str(path)))
    ]
    assert sorted(selected) == sorted(listed)


def test_the_outputs_for_github_hold_both_matrices(cli):
    Path("output").write_text("earlier=1\n")

    cli("matrix", write_recipe(), write_recipe("heavy", "{shards: 2}"), "--github-output", "output")

    outputs = {
        name: json.loads(value)
        for name, value in (line.split("=", 1) for line in Path("output").read_text().splitlines())
    }
    assert outputs["earlier"] == 1
    assert [row["recipe"] for row in outputs["links"]["include"]] == ["heavy.yaml"] * 2 + ["demo.yaml"] * 2
    assert [row["options"][-11:] for row in outputs["shards"]["include"]] == [
        "--shard 1/2",
        "--shard 2/2",
    ] * 2


@settings(max_examples=20)
@given(st.lists(st.integers(1, 64), min_size=1, max_size=8), st.sampled_from([1, 2, 9, 40]))
def test_any_plan_fits_githubs_limit_and_loses_no_target(costs, copies):
    first = all_targets(load_recipe(str(shipped_files("recipes")[0])))[0]
    recipes = [
        replace(
            first.recipe,
            name=f"r{n}",
            file=Path(f"r{n}.yaml"),
            build=replace(first.recipe.build, shards=cost),
        )
        for n, cost in enumerate(costs * copies)
    ]

    planned = make_matrix(replace(first, recipe=recipe) for recipe in recipes)

    assert len(planned.link_rows()) == min(len(recipes), MOST_JOBS)
    assert len(planned.jobs) + len(planned.deferred) == len(recipes)
    assert len(planned.shard_rows()) <= MOST_JOBS
    if (wanted := sum(cost for cost in costs if cost > 1) * copies) <= MOST_JOBS:
        assert len(planned.shard_rows()) == wanted


def test_two_recipes_of_one_name_are_refused(cli):
    Path("copy.yaml").write_text(Path(write_recipe()).read_text())

    result = cli("matrix", "demo.yaml", "copy.yaml")

    assert result.status == 2
    assert "copy.yaml" in result.err


def test_what_the_dataset_has_is_left_out(hub, cli):
    targets = all_targets(load_recipe(write_recipe()))
    publish(cli, targets[1:3])

    assert [row["python"] for row in rows(cli, "demo.yaml", "--repo", REPO)] == [["3.10", "3.12"]]

    publish(cli, targets)
    assert (
        cli("matrix", "demo.yaml", "--repo", REPO, "--github-output", "output").out == "Nothing to build.\n"
    )
    assert Path("output").read_text() == "shards=\nlinks=\n"


def test_changed_inputs_need_a_higher_number(hub, cli):
    publish(cli, all_targets(load_recipe(write_recipe())))
    Path("demo/kernel.cu").write_text("// changed")

    result = cli("matrix", "demo.yaml", "--repo", REPO)

    assert result.status == 2
    assert "Set build.number to 1 in" in result.err
    assert len(rows(cli, write_recipe(build="{number: 1}"), "--repo", REPO)) == 2


def test_a_dataset_that_is_not_there_yet_leaves_nothing_out(hub, cli):
    assert rows(cli, write_recipe(), "--repo", REPO) == rows(cli, "demo.yaml", "--repo", "", "--since", "")


def test_a_refusal_is_not_taken_for_an_empty_dataset(hub, cli):
    hub.fail("GET", Reply(429, {}, {"Retry-After": "7200"}))

    assert cli("matrix", write_recipe(), "--repo", REPO).status == 5


@pytest.mark.parametrize(
    ("changed", "platforms"),
    [
        ("demo.yaml", ["linux_x86_64", "win_amd64"]),
        ("demo/new.cu", ["linux_x86_64", "win_amd64"]),
        ("fix.patch", ["linux_x86_64", "win_amd64"]),
        ("locks/win_amd64/cuda-12.8.yaml", ["win_amd64"]),
        ("notes.txt", []),
    ],
)
def test_since_keeps_the_targets_that_a_change_touches(cli, changed, platforms):
    recipes = write_recipe(build="{patches: fix.patch}"), write_recipe("other")
    Path("other.yaml").write_text(Path("other.yaml").read_text().replace("12.8", "12.6"))
    Path("fix.patch").touch()
    for words in (["init"], ["add", "."], ["commit", "-m", "First"]):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@a.example", *words], check=True)
    Path(changed).parent.mkdir(parents=True, exist_ok=True)
    with Path(changed).open("a") as stream:
        stream.write("# changed\n")

    found = rows(cli, *recipes, "--since", "HEAD")

    assert [(row["recipe"], row["platform"]) for row in found] == [("demo.yaml", each) for each in platforms]
    assert cli("matrix", *recipes, "--since=--output=written").status == 2
    assert not Path("written").exists()


def test_torches_of_one_cuda_can_share_a_job(cli):
    grouped, apart = (rows(cli, "torch_saxpy", *flags) for flags in (["--group-torches"], []))
    assert [row.get("torches", [row["torch"]]) for row in grouped if row["cuda"] == "13.0"] == [
        ["2.11.0", "2.12.1"],
        ["2.13.0", "2.14.1"],
    ]
    assert "--python 3.12 --torch 2.11.0 --torch 2.12.1 --cuda 13.0" in [e["options"] for e in grouped]
    assert sorted(each for row in grouped for each in row.get("torches", [row["torch"]])) == sorted(
        row["torch"] for row in apart
    )
