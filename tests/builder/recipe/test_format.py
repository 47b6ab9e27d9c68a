import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.errors import InputError
from cuwheel.documents.shipped import shipped_files
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.format import load_recipe
from tests.support.recipes import make_recipe

SHA = "343f080c470e891ba3c697c03bdf0952cb982d1d535fdc24adb23c2cb4fba906"
CLEAN = f"""format: 1
name: flash_attn
version: 2.10
license: {{expression: MIT, commercial: true}}
source: {{sdist: flash_attn, sha256: {SHA}}}
arch: 7.5;8.6+PTX
targets:
  - {{platform: linux_x86_64, python: [3.10], torch: 2.7.0, cuda: 12.8}}
check:
  modules: [a.b]
  smoke: |
    one = 1
    assert one
"""


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (tmp_path / "r.yaml").write_bytes(data.encode() if isinstance(data, str) else data)
        return load_recipe(str(tmp_path / "r.yaml"))

    return read_bytes


def test_numbers_stay_text(read):
    recipe = read(CLEAN)
    assert (recipe.version, recipe.targets[0].python) == ("2.10", ("3.10",))


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        "---\n# a comment\n\n" + CLEAN.replace("targets:", "\ntargets:  # one\n"),
        CLEAN.replace(SHA, SHA.upper()),
        CLEAN.replace(SHA, f'"sha256:{SHA}"'),
        CLEAN.replace("12.8", "cu128"),
        CLEAN.replace("[3.10]", "cp310"),
        CLEAN.replace("7.5;8.6+PTX", "[sm_86+ptx, sm_75]"),
        CLEAN.replace("7.5;8.6+PTX", "75 8.6 + PTX"),
        CLEAN.replace("flash_attn", "Flash-Attn"),
    ],
    ids=range(12),
)
def test_as_people_save_it(read, saved):
    assert read(saved) == read(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "output"),
    [
        ("arch:", "archs:", r"r\.yaml:6.*arch"),
        ("version: 2.10", "version: 2.10\nname: other", r"r\.yaml:4.*name"),
        ("format: 1", "format: 2", "upgrade cuwheel"),
        ("2.10", "2.10+cu128", "no \\+local part"),
        ("2.7.0", "2", "like 2.12 or 2.7.0"),
        ("2.7.0", "'>=2.x'", "not a set of versions"),
        ("2.7.0", "'>=9'", "no release that cuwheel knows"),
        ("7.5;", "12;", "not a GPU architecture"),
        ("MIT", "MIT-ish", "not an SPDX expression"),
        (f", sha256: {SHA}", "", "sdist and sha256 go together"),
        (f"sdist: flash_attn, sha256: {SHA}", "git: here, commit: main", "whole commit hash"),
        (
            f"sdist: flash_attn, sha256: {SHA}",
            f"git: --upload-pack=x, commit: {'a' * 40}",
            "not a repository",
        ),
        ("check:", "build: {patches: [../up.patch]}\ncheck:", "patches"),
        ("check:", "build: {memory_per_job: lots}\ncheck:", "like 2 GiB"),
        ("check:", "build: {env: {A=B: c}}\ncheck:", "environment variable"),
        ("check:", "dependencies: {add: ['a @ https://example.invalid/a.whl']}\ncheck:", "given by URL"),
        ("check:", "build: {cmake: {A B: c}}\ncheck:", "not the name of a CMake variable"),
        ("check:", "build: {cpu_time: long}\ncheck:", "not a duration"),
    ],
)
def test_a_mistake_is_named(read, old, new, output):
    with pytest.raises(InputError, match=output):
        read(CLEAN.replace(old, new))


def test_backslashes_in_paths(tmp_path):
    recipe = load_recipe(str(make_recipe(tmp_path, build={"patches": ["patches\\fix.patch"]})))
    assert recipe.build.patches == ("patches/fix.patch",)


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(":-[]{},&*!|>'\"# \n1a.+", max_size=4))
def test_any_damage_gives_a_recipe_or_a_message(tmp_path_factory, start, length, text):
    file = tmp_path_factory.getbasetemp() / "damaged.yaml"
    file.write_text(CLEAN[:start] + text + CLEAN[start + length :])
    try:
        output = load_recipe(str(file)).file.name
    except InputError as failure:
        output = failure.message
    assert "damaged.yaml" in output


@given(st.dictionaries(st.sampled_from(["7.5", "8.6", "9.0a", "10.0f", "12.0"]), st.booleans(), min_size=1))
def test_an_architecture_list_survives_being_written(wanted):
    archs = ArchList.parse(",".join(name + "+PTX" * ptx for name, ptx in wanted.items()))
    assert ArchList.parse(str(archs)) == archs
    assert len(archs.nvcc_flags()) == len(wanted) + sum(wanted.values())


@pytest.mark.parametrize("file", shipped_files("recipes"), ids=lambda file: file.stem)
def test_a_shipped_recipe(file):
    recipe = load_recipe(file.stem.replace("_", "-"))
    assert recipe.name == file.stem
    assert str(recipe.arch) == "8.6+PTX"
    assert "assert" in recipe.check.smoke
    compile(recipe.check.smoke, file.name, "exec")
