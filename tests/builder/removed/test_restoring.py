"""Old sources through real compilers."""

import json
import re
import shlex
import subprocess
import zipfile
from pathlib import Path

import pytest

from cuwheel.core.files import sha256_of
from cuwheel.wheel.metadata import BUILD_RECORD
from cuwheel_builder.removed.table import removed_apis
from tests.support.recipes import WHEEL, kernel, make_recipe

pytestmark = pytest.mark.toolchain

OLD = {"one.cu": kernel("one") + "float wait() { cudaThreadSynchronize(); return FLT_MAX; }\n"}
# What can run without a GPU. sources/on_gpu.py has the rest.
ON_THE_HOST = """
import ctypes, sys, torch
library, message = ctypes.CDLL(sys.argv[1]), ctypes.create_string_buffer(200)
library.standard.restype = ctypes.c_double
print(library.standard(4), library.checks(2, message), library.checks(-7, message), message.value.decode())
for size in (3, 4):
    library.refusal(size, message)
    print(message.value.decode())
"""


def restored_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(BUILD_RECORD))
        return json.loads(archive.read(name)).get("restored")


@pytest.mark.index
def test_every_entry_restores_its_source(build, cache, tmp_path):
    result = build(Path(__file__).with_name("old_apis.yaml"))
    assert result.status == 0, result.err
    (wheel,) = tmp_path.glob("dist/*/*.whl")
    assert {api.name for api in removed_apis().values() if api.header} <= set(restored_in(wheel))
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    torch = next(cache.glob("build/toolchains/*/lib/python3.12/site-packages/torch-2.11.0*"))
    command = [torch.parents[3] / "bin/python", "-c", ON_THE_HOST, *tmp_path.glob("site/*.so")]
    assert subprocess.check_output(command, text=True).splitlines() == [
        "10.0 2 -1 the number -7 is negative",
        "invalid argument 2: the size 3 is odd",
        "no reason",
    ]


def test_thrust_has_each_header_that_may_be_added(toolchain):
    headers = [api.include for api in removed_apis().values() if str(api.include).startswith("thrust/")]
    assert headers
    assert [name for name in headers if not (toolchain.provided.cuda / "include/cccl" / name).is_file()] == []


def test_what_is_restored_is_said_and_recorded_and_then_comes_from_the_cache(build, cache, tmp_path):
    recipe, wheel = make_recipe(tmp_path, OLD), tmp_path / "dist" / WHEEL
    result = build(recipe)
    assert "restored for 1 unit: cudaThreadSynchronize" in result.err, result.err
    assert restored_in(wheel) == ["cuda-thread", "include-float.h"]
    assert "is up to date" in build(recipe).out
    first = sha256_of(wheel)
    assert "0 compiled, 2 from the cache" in build(recipe, "--rebuild").out
    assert sha256_of(wheel) == first
    statistics = (
        next(cache.glob("build/toolchains/*/bin/ccache")),
        "-d",
        cache / "build/ccache",
        "--print-stats",
    )
    assert re.search(r"^compile_failed\s+1$", subprocess.check_output(statistics, text=True), re.MULTILINE)

    assert build(make_recipe(tmp_path)).status == 0  # What it needed before its edit does not stick.
    assert restored_in(wheel) is None


def test_a_recipe_turns_it_off_and_the_advice_names_a_cuda_that_has_the_api(quick_build, cli, tmp_path):
    recipe = make_recipe(tmp_path, OLD, build={"restore_apis": False})
    result = quick_build(recipe, "--build-env", "A=b c")
    assert result.status == 6
    assert "That is gone since CUDA 13.0" in result.err
    assert "take build.restore_apis out" in result.err
    command = shlex.split(re.search(r"^  cuwheel (build .*)", result.err, re.MULTILINE)[1])
    flags = ["--python", "3.12", "--cuda", "12.9", "--out", str(tmp_path / "dist"), "--build-env=A=b c"]
    assert command == ["build", str(recipe), *flags]


def test_a_build_systems_probe_gets_the_true_answer(quick_build, tmp_path):
    probe = """
probe = os.path.join(os.environ["TMPDIR"], "probe.cpp")
open(probe, "w").write("float most = FLT_MAX;")
assert subprocess.run(["g++", "-c", probe, "-o", probe + ".o"]).returncode
"""
    result = quick_build(make_recipe(tmp_path, {"prepare.py": probe}), "--plan")
    assert result.status == 0, result.err
