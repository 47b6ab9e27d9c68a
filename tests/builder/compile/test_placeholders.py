"""Nothing from the discovery pass reaches a cache or a wheel, whatever the build system does."""

import json
import subprocess
import zipfile

import pytest

from cuwheel.manifest.directory import record_wheels
from cuwheel_builder.compile.directory import build_directory
from cuwheel_builder.compile.settings import configure
from tests.support.recipes import WHEEL, kernel, make_recipe, write_files

pytestmark = pytest.mark.toolchain

PLACEHOLDER = b"cuwheel placeholder: this unit belongs to another shard\n"
EXTRA = {"extra.c": "int extra(void) { return 1; }\n"}
# As torch 2.16 does when it finds ccache on PATH.
WRAPPED = """
subprocess.run("ccache gcc -fPIC -MMD -MF extra.d -c extra.c -o extra.o".split(), check=True)
subprocess.run("gcc -shared extra.o -o small/libextra.so".split(), check=True)
"""
# A cache of the build's own making, outside everything that cuwheel renews between passes.
KEEPS = """
import shutil
if not os.path.exists({kept!r}):
    subprocess.run("gcc -fPIC -c extra.c -o extra.o".split(), check=True)
    shutil.copy("extra.o", {kept!r})
shutil.copy({kept!r}, "extra.o")
"""


def test_a_build_that_wraps_the_compiler_in_ccache(build, tmp_path):
    result = build(make_recipe(tmp_path, EXTRA | {"prepare.py": WRAPPED}))
    assert result.out.endswith("3 compiled, 0 from the cache\n"), result.err
    with zipfile.ZipFile(tmp_path / "dist" / WHEEL) as wheel:
        assert wheel.read("small/libextra.so").startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        ('options["extra_objects"] = ["extra.o"]', "extra.o is a placeholder from the discovery pass"),
        ('shutil.copy("extra.o", "small/data.so")', "small/data.so holds a placeholder"),
        ("", "listed extra.c, which the final pass did not compile"),
    ],
    ids=["linked", "copied", "left out"],
)
def test_a_placeholder_that_the_build_kept_is_an_error(quick_build, tmp_path, use, cause):
    prepare = KEEPS.format(kept=str(tmp_path / "kept.o")) + use
    result = quick_build(make_recipe(tmp_path, EXTRA | {"prepare.py": prepare}))
    assert (result.status, cause in result.err) == (6, True), result.err
    assert not (tmp_path / "dist").exists()


def test_a_placeholder_in_the_compile_cache_is_replaced(toolchain, cache):
    toolchain.share(cache)
    with build_directory(toolchain.provided) as root:
        write_files(root.source, EXTRA)
        variables, plan = configure(root, 1), json.loads((root.path / "plan.json").read_bytes())

        def compiled_by(path):
            tools = plan["tools"] | {"gcc": plan["tools"]["gcc"] | {"path": path}}
            (root.path / "plan.json").write_text(json.dumps(plan | {"tools": tools}))
            subprocess.run(["gcc", "-c", "extra.c"], cwd=root.source, env=variables, check=True)
            return (root.source / "extra.o").read_bytes()

        # ccache knows a compiler by its name, so it stores this one's output as the real one's.
        real = plan["tools"]["gcc"]["path"]
        fake = root.fresh("fake") / real.rpartition("/")[2]
        spoil = f'for file in obj/*.o; do echo "{PLACEHOLDER.decode().strip()}" >$file; done'
        fake.write_text(f'#!/bin/sh\n{real} "$@" || exit\n{spoil}')
        fake.chmod(0o755)
        assert compiled_by(str(fake)) == PLACEHOLDER
        assert compiled_by(real).startswith(b"\x7fELF")


def test_a_list_of_units_that_lacks_one_is_corrected(quick_build, cache, tmp_path):
    recipe = make_recipe(tmp_path, {"two.cu": kernel("two")})
    assert quick_build(recipe).status == 0
    (remembered,) = cache.glob("build/sources/discovery-*.json")
    remembered.write_text(json.dumps(json.loads(remembered.read_bytes()) | {"units": ["one.cu"]}))
    assert quick_build(recipe, "--rebuild").status == 0
    assert sorted(json.loads(remembered.read_bytes())["units"]) == ["module.cpp", "one.cu", "two.cu"]


def test_a_wheel_that_was_pinned_with_a_placeholder_is_built_again(quick_build, tmp_path):
    recipe, wheel = make_recipe(tmp_path), tmp_path / "dist" / WHEEL
    quick_build(recipe)
    good = wheel.read_bytes()
    with zipfile.ZipFile(wheel, "a") as opened:
        opened.writestr("small/_cpu.cpython-312-x86_64-linux-gnu.so", PLACEHOLDER)
    record_wheels(tmp_path / "dist", [wheel])
    assert quick_build(recipe).status == 0
    assert wheel.read_bytes() == good
