import hashlib
import io
import json
import re
import subprocess
import sys
import zipfile

import pytest
from elftools.elf.elffile import ELFFile

from cuwheel.documents.shipped import shipped_dir
from cuwheel.manifest.load import load_manifest
from cuwheel.wheel.read import read_wheel
from cuwheel_builder.build import build_targets
from cuwheel_builder.compile.options import BuildOptions
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets
from tests.support.environments import make_env
from tests.support.recipes import WHEEL, kernel, make_recipe

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.20)
project(small LANGUAGES CXX CUDA)
add_library(kernels SHARED one.cu)
set_target_properties(kernels PROPERTIES CUDA_ARCHITECTURES "80-real;90-real")
"""
RUN_CMAKE = """
import shutil, tempfile
scratch = tempfile.mkdtemp()
subprocess.run(["cmake", "-S", ".", "-B", scratch, "-DCMAKE_BUILD_TYPE=RelWithDebInfo"], check=True)
subprocess.run(["cmake", "--build", scratch], check=True)
shutil.copy(scratch + "/libkernels.so", "small")
os.remove("one.cu")
"""
COMPILE_AGAIN = """
flags["one.cu"] = ["-DNAME=first", "-Done=one_a"]
subprocess.run(["nvcc", "-Xcompiler=-fPIC", "-DNAME=second", "-c", "one.cu", "-o", "again.o"], check=True)
options["extra_objects"] = ["again.o"]
"""


def archs(wheel):
    return {(*map(str, group.cubin), "|", *map(str, group.ptx)) for group in read_wheel(wheel).own_fatbins}


@pytest.mark.toolchain
@pytest.mark.index
def test_tridiag_from_recipe_to_environment(build, cli, tmp_path, monkeypatch):
    for name in ("CFLAGS", "CXXFLAGS", "LDFLAGS", "NVCC_APPEND_FLAGS", "CC", "CUDA_HOME", "CPATH"):
        monkeypatch.setenv(name, "--from-the-host")
    python = f"3.{sys.version_info.minor}"
    result = build("tridiag", "--python", python, "--cuda", "cu130")
    assert result.status == 0, result.err
    assert re.search(r"\[2/2\] csrc/\S+ \(\d+ s, [\d.]+ MB\)", result.err)
    assert "memory_per_job" not in result.err
    assert result.out.endswith("2 compiled, 0 from the cache\n")

    dist = tmp_path / "dist"
    subprocess.run(["sha256sum", "-c", "SHA256SUMS.txt"], cwd=dist, check=True)
    (entry,) = load_manifest(dist).wheels
    (library,) = entry.wheel.libraries
    assert library.rpath == ("$ORIGIN/../nvidia/cu13/lib",)
    assert entry.wheel.requirements == ("nvidia-cusparse>=12.6,<13",)
    with zipfile.ZipFile(dist / entry.file) as archive:
        record = archive.read("tridiag-1.0.0+cu130.dist-info/cuwheel-build.json")
        assert not any(b"/build/work/" in archive.read(name) for name in archive.namelist())
    assert hashlib.sha256(record).hexdigest() == entry.wheel.build.inputs
    assert set(json.loads(record)["inputs"]["toolchain"]) == {"compilers", "python", "base", "recipe"}
    assert (
        build("tridiag", "--python", python, "--cuda", "13.0").out.splitlines()[0].endswith("is up to date")
    )

    env = make_env(tmp_path / "env")
    good, before = (dist / entry.file).read_bytes(), env.snapshot()
    (dist / entry.file).write_bytes(good[:999] + bytes([good[999] ^ 1]) + good[1000:])
    assert cli("install", dist, "--python", env.python).status == 4
    assert env.snapshot() == before

    assert build("tridiag", "--python", python, "--cuda", "13.0").out.endswith(
        "0 compiled, 2 from the cache\n"
    )
    assert cli("install", dist, "--python", env.python).status == 0
    loaded = env.run("import tridiag; print(open('/proc/self/maps').read())")
    assert str(env.site / "nvidia/cu13/lib/libcusparse.so.12") in loaded


@pytest.mark.toolchain
def test_hard_coded_architectures_give_way_to_any_list(quick_build, tmp_path):
    files = {
        "prepare.py": 'flags["one.cu"] = ["-arch=sm_80", "--generate-code", "arch=compute_90,code=sm_90"]'
    }
    result = quick_build(make_recipe(tmp_path, files, build={"number": 2}), "--arch", "7.5;sm_86;12.0+PTX")
    assert result.status == 0, result.err
    wheel = tmp_path / "dist" / WHEEL.replace("-cp312-cp312", "-2-cp312-cp312")
    assert archs(wheel) == {("sm_75", "sm_86", "sm_120", "|", "sm_120")}


@pytest.mark.toolchain
def test_cmake_gets_the_architectures_and_its_probes_are_not_units(build, tmp_path):
    recipe = make_recipe(tmp_path, {"CMakeLists.txt": CMAKE_LISTS, "prepare.py": RUN_CMAKE})
    result = build(recipe)
    assert result.out.endswith("2 compiled, 0 from the cache\n"), result.err
    assert archs(tmp_path / "dist" / WHEEL) == {("sm_86", "|", "sm_86")}


@pytest.mark.toolchain
def test_one_source_may_be_linked_twice_and_exports_no_anchor(build, tmp_path):
    files = {"one.cu": kernel("one").replace("run_one", "NAME"), "prepare.py": COMPILE_AGAIN}
    result = build(make_recipe(tmp_path, files), "--python", "3.12", "--cuda", "12.8")
    assert result.status == 0, result.err
    with zipfile.ZipFile(tmp_path / "dist" / WHEEL.replace("cu130", "cu128")) as archive:
        library = ELFFile(io.BytesIO(archive.read("small/_native.cpython-312-x86_64-linux-gnu.so")))
    exported = " ".join(symbol.name for symbol in library.get_section_by_name(".dynsym").iter_symbols())
    assert ("first" in exported, "second" in exported, "cuwheel" in exported) == (True, True, False)


@pytest.mark.toolchain
def test_a_unit_larger_than_the_recipe_says_is_named(build, tmp_path):
    recipe = make_recipe(tmp_path, build={"memory_per_job": "64 MiB"})
    result = build(recipe, "--shard", "1/1")
    assert result.status == 0, result.err
    assert re.search(
        rf"one.cu took 0.\d GiB, .* build.memory_per_job .* in {re.escape(str(recipe))}", result.err
    )


@pytest.mark.toolchain
def test_a_failure_shows_the_first_error_and_spares_other_recipes(quick_build, cache, tmp_path):
    broken = make_recipe(tmp_path / "broken", {"one.cu": kernel("one") + "int x = first;\nint y = second;\n"})
    result = quick_build(broken, make_recipe(tmp_path / "sound"))
    assert result.status == 6
    assert 'one.cu did not compile:\n  one.cu(3): error: identifier "first" is undefined' in result.err
    assert f"The whole log is {cache}/build/logs/small-" in result.err
    assert (tmp_path / "dist" / WHEEL).is_file()


@pytest.mark.toolchain
def test_a_setup_that_raises_shows_its_last_words(quick_build, tmp_path):
    result = quick_build(make_recipe(tmp_path, {"prepare.py": "import pybind11"}))
    assert result.status == 6
    assert "No module named 'pybind11'\nAdd the package that has pybind11 to" in result.err


@pytest.mark.toolchain
def test_a_manifest_names_what_to_build(quick_build, tmp_path):
    make_recipe(tmp_path / "recipes")
    (tmp_path / "pipeline.yaml").write_text(
        "unbuilt:\n"
        "  - {recipe: small, platform: linux_x86_64, python: 3.12, cuda: 13.0}\n"
        "  - {recipe: cumesh, platform: win_amd64, python: 3.11, torch: 2.7.0, cuda: 12.8}\n"
    )
    result = quick_build("--manifest", tmp_path / "pipeline.yaml")
    assert result.status == 0, result.err
    assert list(load_manifest(tmp_path / "dist").sums) == [WHEEL]


@pytest.mark.parametrize(
    ("words", "output"),
    [
        (["tridiag", "--cuda", "13.0", "--arch", "7.0"], "CUDA 13.0 cannot compile for sm_70"),
        (
            ["tridiag", "--python", "3.12", "--cuda", "12.6", "--arch", "12.0"],
            "build with CUDA 12.8, 12.9, 13.0",
        ),
        (["tridiag", "--python", "3.12", "--cuda", "11.8"], "no toolchain for CUDA 11.8"),
        (["gsplat", "--cuda", "12.9"], "give --torch, or --for ENV"),
        (["gsplat", "--torch", "2.16", "--python", "3.10"], "Choose Python 3.11 to 3.15"),
        (["gsplat", "--torch", "2"], "like 2.12 or 2.7.0"),
        (["gsplat", "--for", sys.executable, "--torch", "2.11"], "Leave out --python and --torch"),
        (["tridiag", "--python", "3.8", "--cuda", "13.0"], "Use 3.9 or later"),
        (
            ["gsplat", "--torch", "2.4.1", "--cuda", "11.8", "--python", "3.9"],
            "3.9 --torch 2.4.1 --cuda 12.1",
        ),
        (["gsplat", "--torch", "1.13.1", "--python", "3.9"], "gsplat --python 3.9 --torch 2.1.2 --cuda 12.1"),
        (["tridiag", "--cuda", "11.8", "--python", "3.12"], "build tridiag --python 3.12 --cuda 12.1"),
        (["tridiag", "--build-env", "A B=1"], "like FORCE_CUDA=1"),
        (["gsplat", "--for", "nowhere"], "Give --for an environment"),
        (["gsplat", "--json"], "Add --plan"),
        (["missing.yaml"], "neither a file, a directory nor a requirement"),
        (["./gsplat"], "neither a file, a directory nor a requirement"),
        (["nunchaku"], "somebody else's project"),
        (["cumesh==9"], "git+URL@TAG"),
        (["git+https://me:secret@127.0.0.1:9/a"], "credential helper"),
        (["gsplta"], "Did you mean gsplat?"),
        (["trellis2"], "cuwheel build --manifest trellis2"),
        ([shipped_dir("manifests") / "tridiag.yaml"], "is a manifest, not a recipe"),
        (["tridiag", "--shard", "0/3"], "counting from 1"),
        (["tridiag", "--time-limit", "5"], "like 90s, 45m or 5h30m"),
        (["tridiag", "--jobs", "0"], "not a number of jobs"),
        (["--manifest", "trellis2"], "platforms: win_amd64"),
        (["--manifest", "linux-kernels", "gsplat", "tridiag"], "linux-kernels has no target of tridiag"),
        ([], "Name the recipes"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_fetched(cli, cache, words, output):
    result = cli("build", *words)
    assert (result.status, output in result.err) == (2, True), result.err
    assert not (cache / "build/toolchains").exists()


@pytest.mark.toolchain
def test_build_targets_is_callable_and_prints_nothing(toolchain, cache, tmp_path, capfd):
    toolchain.share(cache)
    good, bad = (
        make_recipe(tmp_path / name, files) for name, files in (("a", {}), ("b", {"one.cu": "wrong"}))
    )
    targets = [target for recipe in (bad, good, good) for target in all_targets(load_recipe(str(recipe)))]
    failed, built, again = build_targets(targets, BuildOptions(tmp_path / "dist"))
    assert "one.cu did not compile" in failed.error.message
    assert (len(built.units), built.error, again.was_up_to_date) == (2, None, True)
    assert capfd.readouterr() == ("", "")
