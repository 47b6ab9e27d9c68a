"""`pin --all`, and sync of a manifest that pins everything."""

import shutil
import sys

import pytest
import yaml

from cuwheel.core.files import sha256_of
from cuwheel.manifest.load import load_manifest
from tests.support.pipelines import linux_only, pure_wheel
from tests.support.syncing import plain_torch
from tests.support.wheels import THIS_TAG, kernel_wheel

pytestmark = pytest.mark.slow

OWN = f"3.{sys.version_info.minor}"
WINDOWS_TAG = "cp312-cp312-win_amd64"


@pytest.fixture
def pin(pipeline):
    def run(*words, status=0):
        done = pipeline.cli("pin", "--manifest", pipeline.manifest, *words)
        assert done.status == status, done.err
        return done

    return run


def locked(pipeline):
    locks = load_manifest(pipeline.manifest).locks
    return {(e.platform, e.python, e.torch): sorted(one.wheel.name for one in e.wheels) for e in locks}


@pytest.fixture
def pinned(pipeline, pin, pytorch, package_index, wheels):
    for build in ("2.11.0+cu126", "2.11.0+cu130"):
        pytorch.offer(plain_torch(wheels, build, requires=["sympy"]))
    package_index.add("sympy")
    package_index.add("image", requires=["colour; sys_platform == 'win32'", "tty; sys_platform == 'linux'"])
    package_index.add("colour")
    package_index.add("tty")
    pipeline.manifest.write_text("# Ours.\ntorch: '>=2.8'  # for a reason\nrequirements: [image]\n")
    pin(pure_wheel(wheels), "--all")
    return pipeline


def test_sync_installs_exactly_those_bytes_for_each_kind_of_machine(pinned, pytorch, package_index, wheels):
    text = pinned.manifest.read_text()
    assert ("# Ours." in text, "# for a reason" in text, package_index.url in text) == (True, True, False)
    pytorch.offer(plain_torch(wheels, "2.12.1+cu130"))
    package_index.add("image", "2.0")
    for machine, torch in (({"gpus": "6.1"}, "2.11.0+cu126"), ({"gpus": "12.0"}, "2.11.0+cu130")):
        pinned.machine = machine
        done = pinned.sync("--upgrade")
        (lock,) = (each for each in load_manifest(pinned.manifest).locks if each.torch == torch)
        assert {each["sha256"] for each in done.packages} == {each.sha256 for each in lock.wheels}
        assert pinned.env.installed()["image"] == "1.0"
    assert not pinned.sync().changed

    pinned.machine = {"gpus": "12.0", "driver_cuda": "12.8"}
    error = pinned.sync(status=3)
    assert (error.code, "needs a driver for CUDA 13.0" in error.message) == ("driver", True)


def test_other_bytes_under_a_locked_name_are_refused(pinned, package_index, cache):
    package_index.add("sympy", files={"sympy/evil.py": ""})
    shutil.rmtree(cache)
    assert pinned.sync(status=4).package == "sympy"


@linux_only
def test_each_platform_gets_its_own_dependencies(pinned, pin, pytorch, wheels):
    pytorch.offer(plain_torch(wheels, "2.11.0+cu128", tag=WINDOWS_TAG))
    done = pin("--all", "--platform", "windows", "--python-version", "3.12", "--refresh")
    assert "On win_amd64 with Python 3.12, no lock serves" in done.err
    assert locked(pinned) == {
        ("linux_x86_64", OWN, "2.11.0+cu130"): ["demo", "image", "sympy", "torch", "tty"],
        ("linux_x86_64", OWN, "2.11.0+cu126"): ["demo", "image", "sympy", "torch", "tty"],
        ("win_amd64", "3.12", "2.11.0+cu128"): ["colour", "demo", "image", "torch"],
    }


def test_locks_that_are_out_of_date_are_refused_until_renewed(pipeline, pin, wheels):
    pin(pure_wheel(wheels), "--all")
    pin(pure_wheel(wheels, "other"))
    assert "cuwheel pin --all" in pipeline.sync(status=2).fix
    pin("--all")
    assert set(pipeline.sync().did) == {"demo", "other"}


def test_a_platform_with_no_lock_is_refused(pipeline, pin, wheels):
    pin(pure_wheel(wheels), "--all", "--platform", "linux_aarch64")
    error = pipeline.sync(status=3)
    assert (error.code, "linux_aarch64" in error.message) == ("platform", True)


def test_a_kernel_found_by_name_is_locked_with_its_facts(pipeline, pin, wheels):
    wheel = kernel_wheel(wheels)
    pipeline.manifest.write_text("requirements: demo\n")
    assert "no lock serves" in pin("--all", "--find-links", wheels).err
    ((entry,),) = (each.wheels for each in load_manifest(pipeline.manifest).locks)
    assert (entry.url, entry.sha256) == (f"wheels/{wheel.name}", sha256_of(wheel))
    assert pipeline.sync().packages[0]["verdict"]["gpus"] == {"8.6": "native"}
    pipeline.machine = {"gpus": "7.5"}
    assert pipeline.sync(status=3).code == "gpu-arch"


def test_a_plainly_named_wheel_is_given_its_torch_and_cuda(pipeline, pin, pytorch, wheels):
    for build in ("2.8.0+cu128", "2.9.1+cu128", "2.11.0+cu130"):
        pytorch.offer(plain_torch(wheels / "torch", build))
    wheel = kernel_wheel(wheels)
    for torch, chosen in (("2.8", "2.8.0+cu128"), ("2.9", "2.9.1+cu128")):
        pin(wheel, "--torch", torch, "--cuda", "cu128")
        pin(wheel)
        assert pipeline.sync().torch == chosen
    (entry,) = yaml.safe_load(pipeline.manifest.read_text())["wheels"]
    assert entry["facts"]["label"] == {"cuda": "12.8", "torch": "2.9"}


def test_a_label_that_the_wheel_contradicts_is_refused(pin, pipeline, wheels):
    wheel = kernel_wheel(wheels, version="1.0+cu128torch2.8", tag=THIS_TAG)
    assert "torch 2.8" in pin(wheel, "--torch", "2.9", status=2).err
    assert not pipeline.manifest.exists()


@pytest.mark.parametrize("words", [[], ["--all"], ["--all", "--torch", "2.8"]])
def test_pinning_nothing_is_refused(pin, pipeline, words):
    pin(*words, status=2)
    assert not pipeline.manifest.exists()
