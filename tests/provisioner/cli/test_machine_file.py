"""`--machine FILE`: what the file gives replaces what was detected, and the rest is the environment's."""

import json

import pytest

from tests.support.installed import companion_wheel, doctor, torch_wheels, unpack
from tests.support.machines import add_torch, fake_driver
from tests.support.pipelines import linux_only
from tests.support.wheels import PYTHON_TAG, THIS_TAG, kernel_wheel

pytestmark = linux_only


@pytest.fixture
def machine(tmp_path):
    def write(**keys):
        (tmp_path / "machine.json").write_text(json.dumps(keys))
        return ["--machine", tmp_path / "machine.json"]

    return write


def test_doctor_judges_installed_packages_beside_the_environments_torch(cli, env, machine, publish, tmp_path):
    unpack(env, *torch_wheels(tmp_path), companion_wheel(tmp_path, "vision", "0.24", "==2.9.1"))
    report = doctor(cli, env, *machine(gpus=["8.6"], driver_cuda="13.0"))
    assert (report["status"], report["said"]) == (3, {"vision": "no torch-version"})
    assert (report["machine"]["torch"], report["machine"]["gpus"]) == ("2.11.0+cu130", ["8.6"])
    assert doctor(cli, env, *machine(torch="2.9.1+cu130"))["said"] == {"vision": "ok"}


@pytest.mark.parametrize("command", ["search", "doctor", "install", "download"])
def test_each_command_takes_the_gpu_from_the_file_and_torch_from_the_environment(
    command, cli, env, machine, publish, tmp_path
):
    add_torch(env.python, "2.7.0+cu128")
    wheels = {
        torch: kernel_wheel(tmp_path / torch, version=f"1.0+cu128torch{torch}") for torch in ("2.7", "2.8")
    }

    def status(torch, gpu):
        named = [wheels[torch]] if command == "doctor" else ["demo", "--find-links", tmp_path / torch]
        out = ["--out", tmp_path / "out"] if command == "download" else []
        return cli(command, *named, *out, "--python", env.python, *machine(gpus=[gpu])).status

    assert status("2.8", "8.6") == 3
    assert status("2.7", "7.5") == (0 if command == "search" else 3)  # A search reads no binaries.
    assert status("2.7", "8.6") == 0


def test_the_driver_is_detected_where_the_file_gives_only_gpus(cli, env, machine, monkeypatch, tmp_path):
    fake_driver(monkeypatch, tmp_path, gpus=["9.0"], cuda="12.4")
    found = doctor(cli, env, *machine(gpus=["8.6"]))["machine"]
    assert (found["gpus"], found["driver_cuda"]) == (["8.6"], "12.4")


def test_an_install_is_for_the_files_glibc(install, machine, tmp_path):
    processor = THIS_TAG.rpartition("linux_")[2]
    wheel = kernel_wheel(tmp_path, tag=f"{PYTHON_TAG}-{PYTHON_TAG}-manylinux_2_28_{processor}")
    assert "needs glibc 2.28" in install(wheel, *machine(gpus=["8.6"], glibc="2.17"), status=3).err
