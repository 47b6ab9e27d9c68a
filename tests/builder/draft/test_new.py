"""What a draft guesses, from each kind of source. No code of a source may run."""

import shutil

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.progress import null_listener
from cuwheel_builder.draft.recipes import recipe_for
from cuwheel_builder.draft.text import flow
from cuwheel_builder.recipe.format import load_recipe
from tests.support.recipes import kernel, write_files
from tests.support.repositories import commit, git

TORCH_SETUP = """
import os, pkg_resources
from torch.utils.cpp_extension import CUDAExtension
raise SystemExit("setup.py was run")
FORCE = os.getenv("DEMO_FORCE_BUILD", "FALSE") == "TRUE"
ONLY = os.environ.get("FORCE_ONLY_CUDA", "0") != "0"
SKIP = os.getenv("DEMO_SKIP_CUDA_BUILD") == "TRUE" or os.environ["NO_BUILD_CUDA"]
VERSION = "1.2"
setup(name="Demo-Kernels", version=VERSION, license="MIT", setup_requires=["ninja", "psutil", "torch<2.8"])
"""
PYPROJECT = """
[build-system]
requires = ["scikit-build-core>=0.9", "cmake", "setuptools>=60", "oldest-supported-numpy", "tridiag"]
build-backend = "scikit_build_core.build"
[project]
name = "demo"
version = "2.0"
license = "GPL-3.0-only"
"""
CMAKE = """
option(DEMO_CUDA "" OFF)
option(DEMO_NO_CUDA "" OFF)
option(DEMO_CUDA_GRAPHS "" OFF)
find_package(OpenMP)
"""
PLAIN = {"setup.py": "raise SystemExit('setup.py was run')", "a.cu": kernel("a")}


@pytest.fixture
def new(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, *flags):
        (tmp_path / "out/r.yaml").unlink(missing_ok=True)
        result = cli("new", source, "--out", "out/r.yaml", *flags)
        assert result.status == 0, result.err
        return load_recipe("out/r.yaml")

    return run


def test_a_torch_extension(new, tmp_path):
    write_files(tmp_path / "demo", {"setup.py": TORCH_SETUP, "a.cu": kernel("a"), "LICENSE": "MIT"})
    recipe = new("./demo", "--torch", "2.12", "--python", "3.13")
    assert (recipe.name, recipe.version, recipe.license.expression) == ("demo_kernels", "1.2", "MIT")
    assert recipe.source.path == "../demo"
    assert recipe.build.env == {"FORCE_CUDA": "1", "DEMO_FORCE_BUILD": "TRUE", "FORCE_ONLY_CUDA": "1"}
    assert (recipe.build.requires, recipe.build.network) == (("psutil", "setuptools<82"), False)
    assert [(row.python, row.torch, row.cuda) for row in recipe.targets] == [(("3.13",), "2.12.1", "13.0")]
    lines = (tmp_path / "out/r.yaml").read_text().partition("build:\n")[2].splitlines()[:-1]
    assert all(each.startswith("  # ") for each in lines[::2])
    assert any(each.endswith("It also reads DEMO_SKIP_CUDA_BUILD, NO_BUILD_CUDA.") for each in lines)


def test_a_cmake_project_without_torch(new, tmp_path):
    code = "#include <nccl.h>\n#include <nvtx3/nvToolsExt.h>\n" + kernel("a")
    write_files(tmp_path / "demo", {"pyproject.toml": PYPROJECT, "CMakeLists.txt": CMAKE, "a.cu": code})
    write_files(tmp_path / "demo", {"vendor/other/CMakeLists.txt": 'option(OTHER_WITH_CUDA "" OFF)'})
    recipe = new("demo")
    assert (recipe.needs_torch, recipe.license.expression) == (False, None)
    assert (recipe.build.cmake, recipe.build.bundle) == ({"DEMO_CUDA": "ON"}, ("libgomp",))
    assert (recipe.build.requires, recipe.build.recipes) == (
        ("numpy", "scikit-build-core>=0.9"),
        ("tridiag",),
    )
    assert recipe.build.optional_libraries == ("cudart", "nccl", "nvtx")


def test_kernels_that_are_made_at_run_time(new, tmp_path):
    write_files(tmp_path / "demo", {"setup.py": "", "a.cpp": "#include <nvrtc.h>"})
    assert new("demo").build.runtime_kernels
    write_files(tmp_path / "demo", {"b.cu": '#include "b.h"', "b.h": kernel("b")})
    assert not new("demo").build.runtime_kernels


def test_the_newest_release_that_is_not_yanked(new, sdists):
    hashes = {
        each: sdists("demo", each, PLAIN, "data-yanked" * (each == "1.11"))
        for each in ("1.9", "1.10", "1.11", "2rc1")
    }
    expected = {"Demo": "1.10", "demo<1.10": "1.9", "demo==1.11": "1.11", "demo==1.*": "1.10"}
    for requirement, version in expected.items():
        recipe = new(requirement)
        assert (recipe.version, recipe.source.sha256) == (version, hashes[version])


def test_an_sdist_by_its_url_or_as_a_zip(new, sdists, tmp_path):
    sha256 = sdists("demo", "1.0", PLAIN)
    assert new(f"{sdists.server.url}/demo-1.0.tar.gz").source.sha256 == sha256
    write_files(tmp_path / "top/demo-3", PLAIN | {"setup.cfg": "[metadata]\nname = zipped\nversion = 3"})
    recipe = new(shutil.make_archive(tmp_path / "demo-3", "zip", tmp_path / "top"))
    assert (recipe.name, recipe.version, recipe.source.archive) == ("zipped", "3", "../demo-3.zip")


def test_a_git_url_is_pinned_to_its_tags_commit(new, tmp_path):
    tagged = commit(tmp_path / "upstream", {f"part/{name}": text for name, text in PLAIN.items()})
    git(tmp_path / "upstream", "tag", "-am", "release", "v0.4")
    commit(tmp_path / "upstream", {"later": ""})
    recipe = new(f"git+{(tmp_path / 'upstream').as_uri()}@v0.4#subdirectory=part")
    assert (recipe.source.commit, recipe.source.subdirectory, recipe.version) == (tagged, "part", "0.4")


def test_a_version_from_git_is_that_of_the_tags(new, tmp_path):
    upstream = tmp_path / "upstream"
    commit(upstream, PLAIN | {"pyproject.toml": '[build-system]\nrequires = ["setuptools-scm"]'})
    git(upstream, "tag", "v0.4")
    commit(upstream, {"later": ""})
    for source in (upstream, f"git+{upstream.as_uri()}"):
        recipe = new(source)
        assert (recipe.version, recipe.build.env["SETUPTOOLS_SCM_PRETEND_VERSION"]) == ("0.5.dev1",) * 2
        recipe.file.unlink()
    git(upstream, "tag", "v0.5")
    assert new(f"git+{upstream.as_uri()}@v0.5").version == "0.5"


def test_a_project_without_cuda_is_named_and_not_run(cli, sdists, cache):
    sdists("demo", "1.0", {"setup.py": PLAIN["setup.py"], "a.c": "int a;"})
    result = cli("build", "demo")
    assert result.status == 2
    assert "demo 1.0 from the package index: Kernels of ours\nIts source holds nothing for CUDA" in result.err
    assert not (cache / "build/toolchains").exists()


@pytest.mark.parametrize(
    ("given", "message"), [("absent", "no project named absent"), ("demo==7", "It has 1.0.")]
)
def test_what_the_index_lacks(cli, sdists, given, message):
    sdists("demo", "1.0", PLAIN)
    result = cli("build", given)
    assert (result.status, message in result.err) == (2, True), result.err


def test_a_file_is_never_overwritten(cli, tmp_path):
    write_files(tmp_path, PLAIN | {"r.yaml": "mine"})
    assert cli("new", tmp_path, "--out", tmp_path / "r.yaml").status == 2
    assert (tmp_path / "r.yaml").read_text() == "mine"


def test_a_shipped_recipe_serves_another_release(sdists):
    sha256 = sdists("transformer-engine-torch", "1.13.0", PLAIN)
    recipe = recipe_for("transformer-engine-torch==1.13.0", None, null_listener)
    assert (recipe.version, recipe.source.sha256, recipe.build.plain_version) == ("1.13.0", sha256, True)
    assert recipe.build.requires == ("transformer-engine==1.13.0", "transformer-engine-cu12==1.13.0")
    assert recipe_for("gsplat>=1", None, null_listener) == load_recipe("gsplat")


@given(st.dictionaries(st.text(min_size=1, max_size=20), st.text()))
def test_any_text_of_a_source_stays_one_value_on_one_line(value):
    assert len(flow(value).splitlines()) == 1
    assert yaml.safe_load(f"key: {flow(value)}  # a comment") == {"key": value}
