"""Sources without a recipe, plans, early failures, and what real packages need. All with real compilers."""

import hashlib
import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from cuwheel.cli.main import main
from cuwheel.manifest.load import load_manifest
from cuwheel.wheel.read import kernel_fatbins
from cuwheel_builder.publish.built import read_built
from tests.support.recipes import MODULE, REQUIRING, WHEEL, kernel, make_recipe, recipe_data, write_files
from tests.support.repositories import commit, git
from tests.support.server import Reply, Server

pytestmark = pytest.mark.toolchain

FLAGS = ("--python", "3.12", "--cuda", "13.0")
LICENSE = recipe_data()["license"]
SKBUILD = """
[build-system]
requires = ["scikit-build-core"]
build-backend = "scikit_build_core.build"
[project]
name = "small"
version = "1.0"
"""
CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(small LANGUAGES CXX)
option(SMALL_CUDA "" OFF)
find_library(HOSTS NAMES z ssl crypto)
find_path(HOSTS_HEADER zlib.h)
find_library(MATH m REQUIRED)
if(HOSTS OR HOSTS_HEADER OR NOT MATH MATCHES sysroot)
  message(FATAL_ERROR "found ${HOSTS} ${HOSTS_HEADER} ${MATH}")
endif()
find_path(RUNTIME_HEADER cuda_runtime.h REQUIRED)  # as packages look for cuDNN and NCCL
find_library(RUNTIME cudart REQUIRED)
if(SMALL_CUDA)
  enable_language(CUDA)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} .c -Xcompiler -dumpversion OUTPUT_VARIABLE GCC)
  if(NOT GCC MATCHES "^12")
    message(FATAL_ERROR "nvcc answered ${GCC}")
  endif()
  add_library(kernels SHARED one.cu)
  add_custom_command(TARGET kernels POST_BUILD COMMAND ${CMAKE_STRIP} $<TARGET_FILE:kernels>)
  install(TARGETS kernels DESTINATION small)
endif()
"""
MESON = """
project('small', 'cpp', 'cuda')
import('python').find_installation(pure: false).extension_module(
  '_native', 'module.cpp', 'one.cu', dependencies: dependency('cuda'), install: true, subdir: 'small')
"""


def only_wheel(tmp_path):
    (entry,) = load_manifest(tmp_path / "dist").wheels
    return entry.wheel


def test_a_directory_without_a_recipe_whose_version_only_setup_py_knows(quick_build, tmp_path):
    make_recipe(tmp_path, {"LICENSE": None})
    setup = tmp_path / "source/setup.py"
    setup.write_text(setup.read_text().replace('version="1.0"', 'version=".".join("42")'))
    plan = quick_build(setup.parent, *FLAGS, "--plan", "--json")
    (target,) = json.loads(plan.out)["targets"]
    assert (target["recipe"], target["version"], target["complete"]) == ("small", "4.2", True)
    assert (sorted(target["units"]), target["cuda_units"]) == (["module.cpp", "one.cu"], ["one.cu"])
    assert target["estimate"]["seconds"] > 0
    assert not (tmp_path / "dist").exists()
    assert quick_build(setup.parent, *FLAGS).status == 0
    wheel = only_wheel(tmp_path)
    assert (str(wheel.version), wheel.license, wheel.requirements) == ("4.2+cu130", None, ())
    assert [each.cause for each in read_built(tmp_path / "dist").refused] == ["its licence is not known"]


@pytest.mark.parametrize("is_draft", [True, False])
def test_a_version_that_setup_py_reads_from_a_header_may_change(is_draft, quick_build, tmp_path):
    for version in ("1.0", "1.1"):
        recipe = make_recipe(tmp_path, {"version.h": f"// {version}"}, version=version)
        setup = tmp_path / "source/setup.py"
        setup.write_text(setup.read_text().replace('"1.0"', "open('version.h').read()[3:]"))
        result = quick_build(setup.parent if is_draft else recipe, *FLAGS)
        assert (result.status, f"small-{version}+cu130" in result.out) == (0, True), result.err


def test_without_a_check_every_module_must_load(quick_build, tmp_path):
    broken = MODULE.replace("{ return", "{ extern int absent; absent++; return")
    result = quick_build(make_recipe(tmp_path, {"module.cpp": broken}, check=None))
    assert (result.status, "undefined symbol: absent" in result.err) == (6, True), result.err


def test_cmake_finds_cuda_and_nothing_of_the_host(quick_build, tmp_path):
    write_files(
        tmp_path / "source", {"pyproject.toml": SKBUILD, "CMakeLists.txt": CMAKE, "one.cu": kernel("one")}
    )
    result = quick_build(tmp_path / "source", *FLAGS)
    assert (result.status, "warning" in result.err) == (0, False), result.err
    assert [each.path for each in only_wheel(tmp_path).libraries if each.fatbins] == ["small/libkernels.so"]


def test_cmake_is_not_left_retrying_a_forbidden_download(quick_build, tmp_path):
    fetch = "include(FetchContent)\nFetchContent_Declare(x URL http://127.0.0.1:9/x.tar.gz)\n"
    cmake = f"{CMAKE}{fetch}FetchContent_MakeAvailable(x)\n"
    write_files(
        tmp_path / "source", {"pyproject.toml": SKBUILD, "CMakeLists.txt": cmake, "one.cu": kernel("one")}
    )
    result = quick_build(tmp_path / "source", *FLAGS)
    assert (result.status, "source.downloads" in result.err) == (6, True), result.err
    assert "Retry" not in Path(re.search("The whole log is (.*)", result.err)[1]).read_text()


def test_meson(quick_build, tmp_path):
    pyproject = SKBUILD.replace("scikit-build-core", "meson-python").replace(
        "scikit_build_core.build", "mesonpy"
    )
    files = {"pyproject.toml": pyproject, "meson.build": MESON, "module.cpp": MODULE, "one.cu": kernel("one")}
    write_files(tmp_path / "source", files)
    result = quick_build(tmp_path / "source", *FLAGS)
    assert result.status == 0, result.err
    assert len(only_wheel(tmp_path).own_fatbins) == 1


@pytest.mark.parametrize(
    ("files", "changes", "message"),
    [
        ({"one.cu": None}, {}, "would compile no CUDA unit"),
        (
            {"one.cu": None, "prepare.py": "print('-- Found no bugs\\n-- Could NOT find CUDNN')"},
            {},
            "It printed:\n  -- Could NOT find CUDNN\nMany",
        ),
        ({"one.cu": '#include "absent.h"'}, {}, "Neither the source nor the toolchain has absent.h"),
        ({}, {"check": {"libraries": ["small/libabsent*.so"]}}, "check.libraries names small/libabsent*.so"),
        ({}, {"version": "2.0"}, "The source built small 1.0"),
        ({}, {"check": {"modules": ["small._C"]}}, "It has small._native"),
        ({"LICENSE": None}, {}, "It has no licence text"),
        ({}, {"license": LICENSE | {"files": ["TERMS"]}}, "license.files names TERMS"),
        ({}, {"license": LICENSE | {"packages": ["absent"]}}, "absent brought no licence text"),
        ({}, {"dependencies": {"remove": ["absent"]}}, "dependencies.remove names absent"),
        ({"setup.cfg": REQUIRING.format("other @ https://example.invalid/o.whl")}, {}, "other by URL"),
        (
            {
                "prepare.py": "os.system('nvcc -c one.cu'); subprocess.run(['ninja'], check=True)",
                "build.ninja": "rule r\n  command = true\nbuild a: r csrc/absent.cu\n",
            },
            {},
            "The source lacks csrc/absent.cu",
        ),
    ],
)
def test_what_would_fail_late_fails_before_any_unit(quick_build, tmp_path, files, changes, message):
    recipe = make_recipe(tmp_path, files, **changes)
    for _ in ("fresh", "remembered"):
        result = quick_build(recipe)
        assert (result.status, message in result.err) == (6, True), result.err
        assert "compiling" not in result.err


def test_a_build_that_may_use_the_network_goes_through_the_users_proxy(quick_build, tmp_path, monkeypatch):
    with Server() as origin, Server() as proxy:
        proxy.intercept = lambda _: Reply(200, body=kernel("one").encode())
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        fetch = f"import urllib.request as r; r.urlretrieve('{origin.url}/one.cu', 'one.cu')"
        result = quick_build(make_recipe(tmp_path, {"prepare.py": fetch, "one.cu": None}), "--plan")
    assert (result.status, "one.cu" in result.out, origin.requests) == (0, True, []), result.err


def test_a_wheel_has_the_version_and_the_files_that_setuptools_scm_gives(quick_build, tmp_path):
    make_recipe(tmp_path)
    source, data = tmp_path / "source", ["small/a [b] #ü.yaml", "small/more/c.txt"]
    setup = (source / "setup.py").read_text()
    by_scm = 'use_scm_version=True, setup_requires=["setuptools-scm"], include_package_data=True'
    files = {"setup.py": setup.replace('version="1.0"', by_scm), "MANIFEST.in": "exclude small/*.log"}
    commit(source, files | dict.fromkeys([*data, "small/excluded.log"], ""))
    git(source, "tag", "v2.5")
    (source / "small/untracked.txt").touch()
    for given in (f"git+{source.as_uri()}", source):
        result = quick_build(given, *FLAGS)
        assert result.status == 0, result.err
        with zipfile.ZipFile(tmp_path / "dist" / WHEEL.replace("1.0", "2.5")) as wheel:
            assert [name for name in wheel.namelist() if name.endswith((".yaml", ".txt", ".log"))] == [
                *data,
                "small-2.5+cu130.dist-info/top_level.txt",
            ]
    git(source, "add", "small/untracked.txt")
    assert quick_build(source, *FLAGS).status == 0
    assert "small/untracked.txt" in zipfile.ZipFile(next(tmp_path.glob("dist/*/*.whl"))).namelist()
    shutil.rmtree(tmp_path / "dist")
    shutil.rmtree(source / ".git")
    assert quick_build(source, *FLAGS).status == 0
    assert set(data) < set(zipfile.ZipFile(next(tmp_path.glob("dist/*/*.whl"))).namelist())


def test_the_network_is_forbidden_and_a_pinned_download_supplied(quick_build, tmp_path):
    with Server() as server:
        server.files["one.cu"] = code = kernel("one").encode()
        url = f"{server.url}/one.cu"
        fetch = f"import urllib.request as r; os.path.exists('one.cu') or r.urlretrieve('{url}', 'one.cu')"
        files, build = {"prepare.py": fetch, "one.cu": None}, {"network": False}
        refused = quick_build(make_recipe(tmp_path, files, build=build), "--plan")
        assert (refused.status, "source.downloads" in refused.err, server.requests) == (6, True, [])
        assert quick_build(tmp_path / "small.yaml", "--plan", "--allow-network").status == 0
        pin = {"url": url, "sha256": hashlib.sha256(code).hexdigest(), "into": "one.cu"}
        result = quick_build(
            make_recipe(tmp_path, files, build=build, source={"path": "source", "downloads": [pin]})
        )
    assert result.status == 0, result.err


def test_another_recipe_an_older_setuptools_and_no_kernels(quick_build, tmp_path):
    make_recipe(tmp_path)
    write_files(tmp_path / "user", {"module.cpp": MODULE, "user/__init__.py": "", "LICENSE": "Anyone."})
    setup = (tmp_path / "source/setup.py").read_text().replace("small", "user")
    (tmp_path / "user/setup.py").write_text(f"import pkg_resources, small._native\n{setup}")
    build = {"recipes": ["small"], "requires": ["setuptools<82"], "runtime_kernels": True}
    data = recipe_data(name="user", source={"path": "user"}, build=build, check=None)
    (tmp_path / "user.yaml").write_text(json.dumps(data))
    result = quick_build(tmp_path / "user.yaml")
    assert result.status == 0, result.err
    assert sorted(each.wheel.name for each in load_manifest(tmp_path / "dist").wheels) == ["small", "user"]


def test_a_failed_build_is_kept_and_opens_a_shell(quick_build, tmp_path, monkeypatch):
    shell = tmp_path / "shell"
    shell.write_text(f"#!/bin/sh\nnvcc -c one.cu 2> '{tmp_path}/seen'\n")
    shell.chmod(0o755)
    monkeypatch.setenv("SHELL", str(shell))
    result = quick_build(make_recipe(tmp_path, {"one.cu": "wrong"}), "--keep", "--shell")
    assert (result.status, "one.cu(1): error" in (tmp_path / "seen").read_text()) == (6, True)
    kept = Path(re.search(r"^(.*) is kept", result.err, re.MULTILINE)[1])
    assert quick_build(make_recipe(tmp_path), "--plan").status == 0
    assert (kept / "src/one.cu").read_text() == "wrong"
    found = subprocess.check_output(["sh", "-c", ". ./variables.sh; command -v nvcc"], cwd=kept, text=True)
    assert found == f"{kept}/cuda/bin/nvcc\n"


def test_install_builds_what_nobody_has_published(cache, toolchain, tmp_path, capfd):
    toolchain.share(cache)
    subprocess.run(
        [toolchain.provided.bare_python, "-m", "venv", "--without-pip", tmp_path / "env"], check=True
    )
    (tmp_path / "machine.yaml").write_text("gpus: [7.5]")
    words = ["install", "tridiag==1.0.0", "--no-index", "--no-deps", "--python", tmp_path / "env"]
    words += ["--machine", tmp_path / "machine.yaml"]
    assert main(list(map(str, words))) == 3
    assert main([*map(str, words), "--build"]) == 0
    assert "installed  tridiag 1.0.0+cu130 (built from source)" in capfd.readouterr().out
    (library,) = tmp_path.glob("env/lib/*/site-packages/tridiag/*.so")
    assert {str(each.code.cubin[0]) for each in kernel_fatbins(library)} == {"sm_75"}


def test_separable_compilation_passes_with_the_ptx_of_its_inputs(quick_build, tmp_path):
    cmake = CMAKE.replace(
        "one.cu)", "one.cu two.cu)\n  set_target_properties(kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON)"
    )
    one = "__device__ int two();\n" + kernel("one").replace("= 1", "= two()")
    files = {"CMakeLists.txt": cmake, "one.cu": one, "two.cu": "__device__ int two() { return 2; }"}
    write_files(tmp_path / "source", files | {"pyproject.toml": SKBUILD})
    result = quick_build(tmp_path / "source", *FLAGS)
    assert result.status == 0, result.err
    assert [list(map(str, (*code.cubin, *code.ptx))) for code in only_wheel(tmp_path).own_fatbins] == [
        ["sm_86"] * 2
    ]


def test_a_plan_passes_a_missing_header_that_is_not_included(quick_build, tmp_path):
    unit = '#include "stdio.h"\n#ifdef __HIPCC__\n#include "hip.h"\n#endif\n' + kernel("one")
    assert quick_build(make_recipe(tmp_path, {"one.cu": unit}), "--plan").status == 0


def test_variables_and_debug_flags_are_not_dropped_in_silence(quick_build, tmp_path, monkeypatch):
    recipe = make_recipe(tmp_path, {"prepare.py": "flags['one.cu'] = ['-G', '-DN=' + size]"})
    setup = tmp_path / "source/setup.py"
    setup.write_text("import os\nsize = os.environ.get('SMALL_SIZE', '1')\n" + setup.read_text())
    mark = '#ifdef __CUDACC_DEBUG__\nextern "C" const char mark[] = "device-debug";\n#endif\n'
    (tmp_path / "source/one.cu").write_text(kernel("one") + mark + 'static_assert(N == 7, "not seen");')
    monkeypatch.setenv("SMALL_SIZE", "7")
    result = quick_build(recipe)
    assert (result.status, "not seen" in result.err) == (6, True)
    assert "--build-env SMALL_SIZE=VALUE sets it" in result.err
    assert "-G is left out; --debug-info keeps it" in result.err
    is_debug = []
    for flags in ([], ["--debug-info"]):
        result = quick_build(recipe, "--build-env", "SMALL_SIZE=7", *flags)
        assert (result.status, "--build-env" in result.err) == (0, False), result.err
        library = zipfile.ZipFile(tmp_path / "dist" / WHEEL).extract(
            only_wheel(tmp_path).libraries[0].path, tmp_path
        )
        is_debug.append(b"device-debug" in Path(library).read_bytes())
    assert is_debug == [False, True]


def test_a_plan_that_stops_before_any_cuda_unit_does_not_pass(quick_build, tmp_path):
    loads = "subprocess.run(['c++', '-c', 'a.cpp'], check=True)\nraise ImportError('a.o: file too short')"
    result = quick_build(make_recipe(tmp_path, {"prepare.py": loads, "a.cpp": "int a;"}), "--plan")
    assert (result.status, "showed no CUDA unit" in result.err, "Traceback" in result.err) == (6, True, False)
