from dataclasses import replace

import pytest

from cuwheel.core.errors import InputError
from cuwheel.documents.shipped import shipped_files
from cuwheel.manifest.load import load_manifest
from cuwheel_builder.compile.inputs import inputs_digest
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.manifests import targets_of
from cuwheel_builder.recipe.targets import all_targets, select_targets
from cuwheel_builder.toolchain.locks import layers, read_lock
from cuwheel_builder.toolchain.policy import torch_backend
from tests.support.recipes import make_recipe

LINUX = "linux_x86_64"


def chosen(*flags):
    return [
        (each.python, each.torch, each.cuda) for each in select_targets(load_recipe("gsplat"), LINUX, *flags)
    ]


def test_flags_narrow_the_listed_targets():
    assert len(chosen()) == 6
    assert chosen(["3.10"]) == [("3.10", "2.7.0", "12.8"), ("3.10", "2.11.0", "13.0")]
    assert chosen(["3.12"]) == [("3.12", "2.11.0", "13.0")]


def test_flags_may_spell_out_an_unlisted_target():
    assert chosen(["3.12"], "2.7.0") == [("3.12", "2.7.0", "12.8")]
    assert chosen(["3.11"], "2.8.0", "12.6") == [("3.11", "2.8.0", "12.6")]


def test_file_names():
    (gsplat,) = select_targets(load_recipe("gsplat"), LINUX, ["3.12"])
    assert gsplat.file == "cu130-torch2.11/gsplat-1.5.3+cu130torch2.11-cp312-cp312-manylinux_2_28_x86_64.whl"
    assert replace(gsplat, platform="win_amd64", python="3.13t").file.endswith("-cp313-cp313t-win_amd64.whl")
    (plain,) = all_targets(load_recipe("transformer_engine_torch"))
    assert plain.file.startswith("cu128-torch2.7/transformer_engine_torch-1.12.0-cp310")


def test_two_releases_of_one_torch_minor_would_share_a_name(tmp_path):
    rows = [
        {"platform": LINUX, "python": "3.12", "cuda": "12.8", "torch": each} for each in ("2.7.0", "2.7.1")
    ]
    with pytest.raises(InputError, match="would both be written"):
        all_targets(load_recipe(str(make_recipe(tmp_path, targets=rows))))


@pytest.mark.parametrize(
    ("platform", "torch", "cuda", "backend"),
    [
        (LINUX, "2.7.0", "12.8", None),
        (LINUX, "2.11.0", "13.0", None),
        (LINUX, "2.11.0", "12.8", "cu128"),
        (LINUX, "2.9.0", "13.0", "cu130"),
        ("win_amd64", "2.7.0", "12.8", "cu128"),
    ],
)
def test_torch_comes_from_its_own_index_only_when_it_must(platform, torch, cuda, backend):
    assert torch_backend(select_targets(load_recipe("gsplat"), platform, ["3.12"], torch, cuda)[0]) == backend


@pytest.mark.parametrize("file", shipped_files("recipes"), ids=lambda file: file.stem)
def test_every_shipped_x86_linux_target_is_locked_to_one_torch_file(file):
    for target in (each for each in all_targets(load_recipe(str(file))) if each.platform == LINUX):
        locks = [read_lock(layer) for layer in layers(target)]
        assert all(locks), f"run: cuwheel lock {file.stem}"
        torches = [name.split("-")[1] for files in locks for name in files if name.startswith("torch-")]
        assert torches == ([target.torch] if target.torch else [])


@pytest.mark.parametrize(
    ("pipeline", "platform", "python", "names"),
    [
        ("trellis2", "win_amd64", "3.11", "cumesh flex_gemm nvdiffrast nvdiffrec_render o_voxel"),
        ("linux-kernels", LINUX, "3.10", "flash_attn fused_ssim gsplat natten transformer_engine_torch"),
    ],
)
def test_a_pipeline_asks_for_listed_targets(pipeline, platform, python, names):
    targets = targets_of(load_manifest(pipeline), platform, [python])
    assert sorted(target.recipe.name for target in targets) == names.split()
    assert {(target.torch, target.cuda) for target in targets} == {("2.7.0", "12.8")}
    assert all(target in all_targets(target.recipe) for target in targets)


def test_one_recipe_of_a_pipeline_is_chosen_by_its_name_or_its_file(tmp_path):
    recipe = make_recipe(tmp_path / "recipes")
    (tmp_path / "pipeline.yaml").write_text(
        "unbuilt:\n"
        "  - {recipe: small, platform: linux_x86_64, python: 3.12, cuda: 13.0}\n"
        "  - {recipe: nowhere, platform: linux_x86_64, python: 3.12, cuda: 13.0}\n"
    )
    for given in ("Small", str(recipe)):
        targets = targets_of(load_manifest(tmp_path / "pipeline.yaml"), LINUX, only=[given])
        assert [target.recipe.file for target in targets] == [recipe]


@pytest.mark.parametrize("file", shipped_files("manifests"), ids=lambda file: file.stem)
def test_a_shipped_pin_was_built_from_the_recipe_as_it_is(file):
    manifest = load_manifest(file)
    built = {entry.file: entry.wheel.build.inputs for entry in manifest.wheels if entry.wheel.build}
    targets = [
        target for recipe in shipped_files("recipes") for target in all_targets(load_recipe(str(recipe)))
    ]
    assert built == {target.file: inputs_digest(target) for target in targets if target.file in built}


def test_what_counts_as_an_input(tmp_path):
    def digest(name, files=None, **changes):
        return inputs_digest(all_targets(load_recipe(str(make_recipe(tmp_path / name, files, **changes))))[0])

    plain = digest("plain")
    assert digest("elsewhere", {"build/stale.o": "", "small/__pycache__/x.pyc": ""}) == plain
    assert digest("jobs", build={"memory_per_job": "9 GiB", "shards": 3}) == plain
    assert digest("source", {"one.cu": "// changed"}) != plain
    assert digest("arch", arch="8.9+PTX") != plain
    assert digest("env", build={"env": {"FAST": "1"}}) != plain
    assert digest("requirement", dependencies={"add": ["numpy"]}) != plain
