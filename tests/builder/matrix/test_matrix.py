import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuwheel.documents.shipped import shipped_files
from cuwheel.manifest.directory import record_wheels
from cuwheel.manifest.load import load_manifest
from cuwheel_builder.compile.inputs import build_record
from cuwheel_builder.matrix.jobs import MOST_JOBS, make_matrix
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets, select_targets
from tests.support.binaries import elf, fatbin, pe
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


def fake_wheels(targets):
    wheels = []
    for target in targets:
        info = f"{target.recipe.name}-{target.version}.dist-info"
        files = {f"{info}/cuwheel-build.json": build_record(target), f"{info}/licenses/LICENSE": "MIT"}
        directory = Path("dist", target.variant)
        arch, container = target.recipe.arch, pe if target.windows else elf
        libraries = {"demo/_C.so": container(fatbin(list(map(str, arch.cubins)), list(map(str, arch.ptx))))}
        name, version = target.recipe.name, target.version
        wheels.append(make_wheel(directory, name, version, tag=target.tag, libraries=libraries, files=files))
    return wheels


def publish(cli, targets):
    record_wheels(Path("dist"), fake_wheels(targets))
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
    words = "torch_saxpy", "--platform", "linux_x86_64"
    grouped, apart = (rows(cli, *words, *flags) for flags in (["--group-torches"], []))
    assert [row.get("torches", [row["torch"]]) for row in grouped if row["cuda"] == "13.0"] == [
        ["2.11.0", "2.12.1"],
        ["2.13.0", "2.14.1"],
    ]
    assert "--python 3.12 --torch 2.11.0 --torch 2.12.1 --cuda 13.0" in [e["options"] for e in grouped]
    assert sorted(each for row in grouped for each in row.get("torches", [row["torch"]])) == sorted(
        row["torch"] for row in apart
    )


def targets_for(archs):
    return [target.with_arch(ArchList.parse(archs)) for target in all_targets(load_recipe(write_recipe()))]


def test_architectures_reach_the_link_and_the_shard_jobs(cli):
    words = write_recipe(build="{shards: 2}"), "--platform", "windows", "--arch", "12.0+PTX 8.6"

    result = cli("matrix", *words, "--github-output", "output")

    shards, links = (json.loads(line.partition("=")[2]) for line in Path("output").read_text().splitlines())
    options = "--python 3.11 --torch 2.7.0 --cuda 12.8 --arch 8.6,12.0+PTX"
    assert [(row["arch"], row["options"]) for row in links["include"]] == [("8.6;12.0+PTX", options)]
    assert [row["options"] for row in shards["include"]] == [f"{options} --shard {n}/2" for n in (1, 2)]
    assert ("12.8  8.6;12.0+PTX  2" in result.out, result.err) == (True, "")


@pytest.mark.parametrize("empty", ["", " "])
def test_no_architectures_mean_the_recipes_own(cli, empty):
    assert rows(cli, write_recipe(), "--arch", empty) == rows(cli, "demo.yaml")


@pytest.mark.parametrize(
    ("given", "cuda_12_6", "cuda_13_0"),
    [
        ("8.6;9.0;12.1+PTX", "8.6;9.0+PTX", "8.6;9.0;12.1+PTX"),
        ("8.6;9.0a;12.1+PTX", "8.6+PTX;9.0a", "8.6;9.0a;12.1+PTX"),
        ("8.6;12.1", "8.6", "8.6;12.1"),
        ("8.6;12.0f+PTX", "8.6", "8.6;12.0f+PTX"),
        ("7.0+PTX;8.0;9.0", "7.0+PTX;8.0;9.0", "8.0+PTX;9.0"),
        ("12.1+PTX", None, "12.1+PTX"),
    ],
)
def test_each_cuda_gets_the_architectures_that_it_can_compile(cli, given, cuda_12_6, cuda_13_0):
    result = cli("matrix", "tridiag", "--json", "--arch", given)

    archs = {row["cuda"]: row["arch"] for row in json.loads(result.out)["include"]}
    for cuda, expected in {"12.6": cuda_12_6, "13.0": cuda_13_0}.items():
        assert archs.get(cuda) == expected
        assert result.err.count(f"CUDA {cuda} cannot compile for") == (expected != given)
    assert ("its targets are left out" in result.err) == (cuda_12_6 is None)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("8.6;9.9", "No CUDA toolkit that cuwheel knows can compile for 9.9"),
        ("native", "'native' is not a GPU architecture"),
        (";", "no architecture is named"),
    ],
)
def test_a_bad_architecture_is_refused(cli, given, message):
    result = cli("matrix", write_recipe(), "--arch", given)

    assert result.status == 2
    assert message in result.err


def test_wheels_published_with_these_architectures_are_left_out(hub, cli):
    publish(cli, targets_for("8.6;9.0+PTX"))

    assert rows(cli, "demo.yaml", "--repo", REPO, "--arch", "8.6 9.0 12.1+PTX") == []  # CUDA 12.8 lacks 12.1


@pytest.mark.parametrize(("given", "now"), [("12.0", "12.0"), ("", "8.6+PTX")])
def test_other_architectures_than_were_published_need_a_higher_number(hub, cli, given, now):
    publish(cli, targets_for("8.6;9.0+PTX"))
    words = "--repo", REPO, "--arch", given

    result = cli("matrix", "demo.yaml", *words)

    assert result.status == 2
    assert result.err.count(f".whl: built for 8.6;9.0+PTX, and now for {now}\n") == 4
    assert "Set build.number to 1 in" in result.err
    assert "go back to the earlier architectures" in result.err
    assert len(rows(cli, write_recipe(build="{number: 1}"), *words)) == 2

    Path("demo/kernel.cu").write_text("// changed")
    changed = cli("matrix", write_recipe(), *words)
    assert (changed.status, "built for" in changed.err, "go back" in changed.err) == (2, False, False)


def test_a_pin_that_other_architectures_will_miss_is_named_with_its_fix(hub, cli):
    record_wheels(Path("dist"), fake_wheels(targets_for("8.6+PTX")[:1]))
    Path("dist").rename("manifests")
    assert "pins" not in cli("matrix", "demo.yaml", "--arch", "8.6+PTX").err

    warned = cli("matrix", "demo.yaml", "--repo", REPO, "--arch", "9.0").err
    publish(cli, targets_for("9.0"))

    assert "pins other bytes for 1 wheel than these architectures will give" in warned
    assert cli(*warned.rpartition("run: cuwheel ")[2].split()).status == 0
    (pinned,) = load_manifest("manifests").wheels
    assert pinned.sha256 == load_manifest("dist").sums[pinned.file]
