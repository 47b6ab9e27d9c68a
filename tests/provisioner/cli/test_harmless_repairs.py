"""`doctor` sees what Python would really import, and a repair leaves nothing worse than it found."""

import re
import shutil
from dataclasses import replace

import pytest

from cuwheel.environment.interpreter import read_interpreter
from tests.support.compiled import library
from tests.support.installed import (
    companion_wheel,
    doctor,
    extension_wheel,
    imports,
    nccl_wheel,
    steps,
    torch_wheels,
    unpack,
)
from tests.support.pipelines import pure_wheel
from tests.support.wheels import make_wheel

pytestmark = pytest.mark.integration


def require(env, name, requirement):
    (metadata,) = env.site.glob(f"{name}-*.dist-info/METADATA")
    metadata.write_text(f"{metadata.read_text()}Requires-Dist: {requirement}\n")


def test_an_unmet_pin_of_torch_is_a_fault(cli, env, index):
    require(env, "torch", "triton==3.4.0")
    pure_wheel(index, "triton", "3.4.0")
    unpack(env, pure_wheel(index, "triton", "3.5.0"))
    report = doctor(cli, env)
    assert (report["status"], report["faults"]) == (3, ["torch-requirement"])
    assert (doctor(cli, env, "--fix", "--yes")["status"], env.installed()["triton"]) == (0, "3.4.0")


@pytest.mark.parametrize("has_other_release", [False, True])
def test_no_repair_breaks_a_requirement_that_held(cli, env, index, has_other_release):
    companion_wheel(index, "demo", "2", "==2.11.0")
    unpack(
        env, companion_wheel(index, "demo", "1", "==2.9.0"), pure_wheel(index, "app", requires=["demo==1"])
    )
    if has_other_release:
        pure_wheel(index, "app", "2.0", requires=["demo==2"])
    report = doctor(cli, env, "--fix", "--yes")
    expected = (0, "2", "2.0") if has_other_release else (3, "1", "1.0")
    assert (report["status"], env.installed()["demo"], env.installed()["app"]) == expected


@pytest.mark.parametrize(
    "make", [companion_wheel, lambda *words: pure_wheel(*words[:3], requires=[f"torch{words[3]}"])]
)
def test_torch_stays_if_a_package_could_not_follow(cli, env, index, make):
    torch_wheels(index, "2.12.1+cu130")
    unpack(env, make(index, "demo", "1", "==2.11.0"))
    before = env.snapshot()
    report = doctor(cli, env, "--fix", "--yes", "--torch", "2.12")
    assert (report["status"], "demo" in report["plan"]["unrepaired"]["torch"], env.snapshot()) == (
        3,
        True,
        before,
    )


@pytest.mark.parametrize("user", [None, "requires", "links"])
def test_the_old_torchs_libraries_go_unless_something_needs_them(cli, env, index, user):
    torch_wheels(index, "2.11.0+cu126")
    if user == "requires":
        unpack(env, pure_wheel(index, "app", requires=["nvidia-cuda-runtime-cu13"]))
    elif user == "links":
        unpack(
            env, extension_wheel(index, needs=["libcudart.so.13"], rpath="$ORIGIN/../nvidia/runtime13/lib")
        )
    assert doctor(cli, env, "--fix", "--yes", "--torch", "2.11.0+cu126")["status"] == 0
    assert ("nvidia_cuda_runtime_cu13" in env.installed(), imports(env, "torch")) == (bool(user), True)


def test_a_library_that_only_a_removed_twin_requires_goes_too(cli, env, index):
    torch_wheels(index, "2.11.0+cu126")
    require(env, "nvidia_nccl_cu13", "nvidia-cuda-runtime-cu13")
    assert doctor(cli, env, "--fix", "--yes", "--torch", "2.11.0+cu126")["status"] == 0
    assert [name for name in env.installed() if name.endswith("cu13")] == []


def test_a_twin_that_is_required_stays_and_torchs_copy_is_restored(cli, env, index):
    unpack(env, nccl_wheel(index, 12), pure_wheel(index, "boost", requires=["nvidia-nccl-cu12"]))
    report = doctor(cli, env, "--fix", "--yes")
    assert (report["status"], steps(report), imports(env, "torch")) == (
        0,
        ["restore nvidia_nccl_cu13 1.0"],
        True,
    )
    assert "doctor --fix --python" not in doctor(cli, env)["text"]


def test_a_wheel_that_overwrites_one_that_it_requires_does_so_by_design(cli, install, env, index):
    def libs(name, function, **more):
        return make_wheel(
            index,
            name,
            libraries={
                "dsl/libdsl.so": library(
                    defines=(function,), needs=("libcudart.so.13",), rpath="$ORIGIN/../nvidia/runtime13/lib"
                )
            },
            **more,
        )

    base, _ = libs("libs_of_base", "base"), libs("libs_cu13", "top", requires=["libs-of-base"])
    assert "overwrote" not in install("libs-cu13").err
    on_top = (env.site / "dsl/libdsl.so").read_bytes()
    assert (b"top" in on_top, doctor(cli, env, "--fix")["plan"]) == (True, None)

    install("libs-of-base", "--reinstall")
    assert (env.site / "dsl/libdsl.so").read_bytes() == on_top

    unpack(env, base)
    report = doctor(cli, env, "--fix", "--yes")
    assert (report["status"], steps(report)) == (0, ["restore libs_cu13 1.0"])
    assert (env.site / "dsl/libdsl.so").read_bytes() == on_top


def test_a_torch_that_hides_the_environments_is_named_and_nothing_is_changed(
    cli, env, index, tmp_path, monkeypatch
):
    unpack(env, companion_wheel(index, "vision", "0.26", "==2.11.0"))
    companion_wheel(index, "vision", "0.23", "==2.8.0", 12)
    for wheel in torch_wheels(tmp_path / "old", "2.8.0+cu128"):
        shutil.unpack_archive(wheel, tmp_path / "elsewhere", "zip")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "elsewhere"))
    before = env.snapshot()

    report = doctor(cli, env, "--fix", "--yes")

    (problem,) = report["machine_problems"]
    assert (report["status"], problem["code"], env.snapshot()) == (3, "shadowed", before)
    assert re.search(r"2\.8\.0.*elsewhere.*2\.11\.0", problem["message"])
    assert "out of PYTHONPATH" in problem["fix"]


def test_a_repair_ends_with_an_import_and_says_if_that_fails(cli, env, index):
    unpack(env, companion_wheel(index, "demo", "1", "==2.9.0"))
    extension_wheel(index, version="2", needs=["libc10.so", "libcudart.so.13"], first="import torch, absent")
    report = doctor(cli, env, "--fix", "--yes")
    assert (report["status"], report["imports"]) == (3, {"torch": True, "demo": False})
    assert "No module named 'absent'" in report["err"]


@pytest.mark.parametrize("below", ["", "extra/packages/"])
def test_the_real_modules_are_imported(cli, env, index, below):
    files = {
        "kern_python/__init__.py": None,
        f"{below}kern/__init__.py": "import absent",
        f"{below}kern/a.cu": "",
    }
    unpack(env, pure_wheel(index, "kern_python", files=files | {"kern.pth": below}, requires=["torch"]))
    assert "`import torch, kern` fails" in doctor(cli, env, "--import")["text"]


@pytest.fixture
def own_libstdcxx(env, tmp_path, monkeypatch):
    """Have the environment's Python report a newer libstdc++ than the system's, as conda's does."""
    (script := tmp_path / "map").write_text("GLIBCXX_3.4.99 { global: newer; };")
    copy = library("libstdc++.so.6", defines=("newer",), flags=(f"--version-script={script}",))
    (path := tmp_path / "libstdc++.so.6").write_bytes(copy)
    interpreter = replace(read_interpreter(env.python), libstdcxx=path)
    monkeypatch.setattr("cuwheel.operations.api.read_interpreter", lambda *_, **__: interpreter)
    return path


def test_the_libstdcxx_that_counts_is_the_one_that_torch_loads(
    install, env, index, own_libstdcxx, monkeypatch, tmp_path
):
    needs, runpath = ("libc10.so", "libstdc++.so.6"), "$ORIGIN"
    (env.site / "torch/lib/libtorch.so").write_bytes(library("libtorch.so", needs=needs, runpath=runpath))
    module = library(module="_C", calls=("newer",), flags=(str(own_libstdcxx),))
    wheel = extension_wheel(
        tmp_path, first="import torch", libraries={"demo/_C.abi3.so": module}, requires=["torch"]
    )

    error = install(wheel, status=3).err
    install(wheel, "--force")
    assert "the libstdc++ that torch loads" in error
    assert not imports(env, "demo")

    monkeypatch.setenv("LD_PRELOAD", re.search("export LD_PRELOAD=(.*)", error)[1])
    install(wheel, "--reinstall")
    assert imports(env, "demo")
