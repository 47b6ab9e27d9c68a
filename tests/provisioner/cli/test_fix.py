"""`doctor --fix` and `doctor --import`, on environments whose imports really fail."""

import re
import shlex
import shutil

import pytest

from tests.support.binaries import elf
from tests.support.channels import SimpleIndex
from tests.support.compiled import library
from tests.support.installed import (
    NCCL,
    companion_wheel,
    doctor,
    extension_wheel,
    imports,
    nccl_wheel,
    steps,
    torch_wheels,
    unpack,
)
from tests.support.machines import fake_driver
from tests.support.wheels import make_wheel

pytestmark = pytest.mark.integration


def test_a_sound_environment_asks_no_server(cli, env, index, package_index):
    unpack(env, companion_wheel(index, "vision", "1.0", "==2.11.0"))
    report = doctor(cli, env, "--fix")
    assert (report["status"], report["plan"], package_index.requests) == (0, None, [])


def test_a_twin_is_removed_and_what_it_overwrote_is_restored(cli, env, index):
    unpack(env, nccl_wheel(index, 12))
    report = doctor(cli, env)
    assert (report["status"], report["faults"], imports(env, "torch")) == (3, ["library-conflict"], False)
    assert steps(report) == ["restore nvidia_nccl_cu13 1.0", "remove nvidia_nccl_cu12 1.0"]
    before = env.snapshot()
    assert (doctor(cli, env, "--fix", "--dry-run")["status"], env.snapshot()) == (0, before)

    report = doctor(cli, env, "--fix", "--yes")
    assert (report["status"], report["faults"], report["plan"]["applied"]) == (0, [], True)
    assert imports(env, "torch")
    assert "nvidia_nccl_cu12" not in env.installed()


def test_a_twin_that_lost_its_file_only_warns(cli, env, index):
    unpack(env, nccl_wheel(index, 12), nccl_wheel(index, 13))
    report = doctor(cli, env)
    assert (report["status"], report["faults"]) == (0, ["library-conflict?"])
    assert steps(doctor(cli, env, "--fix", "-y")) == ["remove nvidia_nccl_cu12 1.0"]
    assert imports(env, "torch")


@pytest.mark.parametrize(
    "gone", [NCCL, pytest.param("nvidia_nccl_cu13-1.0.dist-info", marks=pytest.mark.slow)]
)
def test_what_went_with_a_twin_is_restored(cli, env, index, gone):
    (env.site / NCCL).unlink()
    shutil.rmtree(env.site / gone, ignore_errors=True)
    assert doctor(cli, env, "--fix", "--yes")["status"] == 0
    assert imports(env, "torch")


@pytest.mark.parametrize(
    "sign", [{"requires": ["torch"]}, {"first": "import torch"}, {"version": "1.0+cu130"}], ids=str
)
def test_a_gpu_package_whose_only_library_was_deleted_is_restored(cli, env, index, sign):
    unpack(env, wheel := extension_wheel(index, **sign), extension_wheel(index, "ordinary"))
    for name in ("demo", "ordinary"):
        (env.site / name / "_C.abi3.so").unlink()
    report = doctor(cli, env)
    assert report["said"] == {"demo": "no library-missing"}
    assert report["wheels"][0]["file"] == wheel.name
    assert doctor(cli, env, "--fix", "--yes")["status"] == 0
    assert imports(env, "demo")


def test_a_gpu_package_that_its_twin_for_the_cpu_overwrote(cli, env, index):
    module = "runtime/_C.abi3.so"
    for_gpu = {
        module: library(module="_C", needs=("libcudart.so.13",)),
        "runtime/libgpu.so": library(needs=("libcudart.so.13",)),
    }
    unpack(env, make_wheel(index, "runtime_gpu", libraries=for_gpu))
    unpack(env, make_wheel(index, "runtime", libraries={module: library(module="_C")}))
    assert doctor(cli, env)["said"] == {"runtime_gpu": "no library-conflict"}
    assert steps(doctor(cli, env, "--fix", "--yes")) == ["restore runtime_gpu 1.0", "remove runtime 1.0"]
    assert (env.site / module).read_bytes() == for_gpu[module]


def test_companions_are_replaced_in_one_plan_and_torch_is_kept(cli, env, index):
    for name, version, torch in [
        ("vision", "0.26", "2.11.0"),
        ("vision", "0.27", "2.12.0"),
        ("audio", "2.11", "2.11.0"),
    ]:
        companion_wheel(index, name, version, f"=={torch}")
    unpack(
        env,
        companion_wheel(index, "vision", "0.24", "==2.9.1", 12),
        companion_wheel(index, "audio", "2.8", "==2.8.0", 12),
    )
    text = cli("doctor", "--python", env.python).out
    assert "replace  audio 2.11 (was 2.8; from package index)\n  replace  vision 0.26 (was 0.24" in text
    assert not re.search("--torch|uv pip|RECIPE", text)

    assert cli(*shlex.split(re.search("To apply it: cuwheel (.*)", text)[1]), "--yes").status == 0
    assert (imports(env, "vision", "audio"), env.installed()["torch"]) == (True, "2.11.0+cu130")


def test_it_asks_first_and_again_if_the_binaries_change_the_plan(cli, env, index, terminal):
    unpack(env, companion_wheel(index, "demo", "1", "==2.9.0"))
    companion_wheel(index, "demo", "2", ">=2.10")
    companion_wheel(index, "demo", "3", ">=2.10", 12)
    refused = cli("doctor", "--fix", "--python", env.python)
    assert (refused.status, "replace  demo 3" in refused.out, "--yes" in refused.err) == (2, True, True)
    for answers, status, version in [("n\n", 2, "1"), ("y\nn\n", 2, "1"), ("y\ny\n", 0, "2")]:
        terminal(answers)
        assert (cli("doctor", "--fix", "--python", env.python).status, env.installed()["demo"]) == (
            status,
            version,
        )


def test_what_cannot_be_repaired_is_said_and_the_rest_is(cli, env, index):
    companion_wheel(index, "vision", "2", "==2.11.0")
    unpack(
        env, companion_wheel(index, "vision", "1", "==2.9.0"), companion_wheel(index, "old", "1", "==2.8.0")
    )
    report = doctor(cli, env, "--fix", "--yes")
    assert (report["status"], report["said"]) == (3, {"old": "no torch-version", "vision": "ok"})
    assert "Cannot repair old:\n  No trusted channel has a wheel of old that fits" in report["err"]


def test_a_package_whose_makers_dropped_its_kernels(cli, env, index):
    unpack(env, companion_wheel(index, "demo", "1", "==2.9.0"))
    make_wheel(index, "demo", "2", tag="py3-none-any", libraries={})
    assert steps(doctor(cli, env)) == ["replace demo 2"]
    companion_wheel(index, "demo", "2", "==2.10.0")
    assert steps(doctor(cli, env, "--refresh")) == []


def test_a_release_that_another_package_requires_is_preferred(cli, env, index):
    unpack(
        env,
        companion_wheel(index, "demo", "1", "==2.9.0"),
        make_wheel(index, "app", libraries={}, requires=["demo<3"]),
    )
    companion_wheel(index, "demo", "2", "==2.11.0")
    companion_wheel(index, "demo", "3", "==2.11.0")
    assert steps(doctor(cli, env)) == ["replace demo 2"]


@pytest.mark.slow
@pytest.mark.parametrize("requires", [(), ("nvidia-npp",)])
def test_a_missing_library_is_added(cli, env, index, requires):
    make_wheel(
        index, "nvidia_npp", "13.1", libraries={"nvidia/cu13/lib/libnppicc.so.13": library("libnppicc.so.13")}
    )
    unpack(
        env,
        extension_wheel(
            index, needs=["libnppicc.so.13"], rpath="$ORIGIN/../nvidia/cu13/lib", requires=requires
        ),
    )
    assert steps(doctor(cli, env, "--fix", "--yes")) == ["install nvidia_npp 13.1"]
    assert imports(env, "demo")


def test_after_a_torch_upgrade_the_installed_manifest_is_used_again(cli, env, index, dist, install, tmp_path):
    for minor in (11, 12):
        wheel = companion_wheel(dist.directory, "demo", f"1+torch2.{minor}", f"==2.{minor}.*")
        assert cli("pin", wheel, "--manifest", dist.directory / "manifest.yaml").status == 0
    install(dist.directory)
    shutil.rmtree(env.site / "torch-2.11.0+cu130.dist-info")
    unpack(env, torch_wheels(tmp_path, "2.12.0+cu130")[0])
    assert steps(doctor(cli, env, "--fix", "--yes")) == ["replace demo 1+torch2.12"]
    assert imports(env, "demo")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("installed", "gpu", "flags", "fault"),
    [
        ("2.11.0+cpu", "8.9", (), "torch-cpu"),
        ("2.11.0+cu130", "7.0", (), "gpu-arch"),
        ("2.11.0+cu130", "8.9", ("--torch", "2.11+cu126"), None),
    ],
)
def test_torch_changes_where_it_cannot_serve_the_gpu(
    cli, env, package_index, publish, channels, tmp_path, monkeypatch, installed, gpu, flags, fault
):
    major = 13 if "+cu" in installed else None
    unpack(
        env,
        *torch_wheels(tmp_path / "old", installed),
        companion_wheel(tmp_path / "old", "vision", "1+" + installed[7:], "==2.11.0", major),
    )
    torch, *nvidia = torch_wheels(tmp_path / "new", "2.11.0+cu126")
    package_index.directory.mkdir(exist_ok=True)
    for wheel in nvidia:
        shutil.copy(wheel, package_index.directory)
    pytorch = publish(
        SimpleIndex,
        torch,
        companion_wheel(tmp_path / "new", "vision", "1+cu126", "==2.11.0", 12),
        metadata=True,
    )
    channels(pytorch.entry(packages=["torch", "vision"]))
    fake_driver(monkeypatch, tmp_path, [gpu], "13.0")
    before = doctor(cli, env)
    assert (before["faults"], before["status"]) == (([fault], 3) if fault else ([], 0))
    if fault:
        libraries = ["nvidia_cuda_runtime_cu12", "nvidia_nccl_cu12"]
        assert (steps(before), pytorch.downloaded() & {torch.name}) == (
            [
                "replace torch 2.11.0+cu126",
                "replace vision 1+cu126",
                *(f"install {name} 1.0" for name in libraries),
                *(f"remove {name[:-1]}3 1.0" for name in libraries if major),
            ],
            set(),
        )

    report = doctor(cli, env, "--fix", "--yes", *flags)
    assert (report["status"], report["machine"]["torch"], report["said"]) == (
        0,
        "2.11.0+cu126",
        {"vision": "ok"},
    )
    assert (imports(env, "vision"), env.installed()["vision"]) == (True, "1+cu126")
    assert "nvidia_nccl_cu13" not in env.installed()


@pytest.mark.slow
@pytest.mark.parametrize("installed", [None, "2.11.0+cpu"])
def test_torch_from_a_named_index_for_a_described_gpu(cli, env, publish, tmp_path, installed):
    unpack(env, *(torch_wheels(tmp_path, installed) if installed else ()))
    unpack(env, companion_wheel(tmp_path, "vision", "1", "==2.11.0", 12))
    pytorch = publish(SimpleIndex, *torch_wheels(tmp_path, "2.11.0+cu126"))
    (tmp_path / "gpu.yaml").write_text("gpus: [6.1]")
    report = doctor(cli, env, "--fix", "--yes", "--machine", tmp_path / "gpu.yaml", *pytorch.flags)
    assert (report["status"], report["machine"]["torch"], imports(env, "vision")) == (0, "2.11.0+cu126", True)


def test_the_verdicts_stand_where_no_plan_can_be_made(cli, env, index, channels_file):
    (env.site / NCCL).unlink()
    channels_file.write_text("channels: 3")
    report = doctor(cli, env)
    assert (report["status"], report["plan"], report["faults"][0]) == (3, None, "library-missing")
    assert "No plan could be made" in report["warnings"][0]


def test_conda_keeps_its_packages(cli, env, index):
    unpack(env, companion_wheel(index, "demo", "1", "==2.9.0"))
    companion_wheel(index, "demo", "2", "==2.11.0")
    (env.site / "demo-1.dist-info" / "INSTALLER").write_text("conda")
    report = doctor(cli, env, "--fix", "--yes")
    assert (report["status"], steps(report), "conda" in report["plan"]["unrepaired"]["demo"]) == (3, [], True)


def test_packages_without_linked_cuda_are_listed_too(cli, env, index):
    unpack(env, make_wheel(index, "gsplat", libraries={}, files={"gsplat/a.cu": ""}, requires=["torch"]))
    unpack(env, make_wheel(index, "plugin_cuda13", libraries={"plugin/_C.so": elf()}))
    report = doctor(cli, env)
    said = {name: words.removesuffix(" no-compiler") for name, words in report["said"].items()}
    assert (report["status"], said) == (0, {"gsplat": "ok no-kernels", "plugin_cuda13": "ok"})
    assert "cuwheel install gsplat --build" in report["wheels"][0]["problems"][0]["fix"]


@pytest.mark.parametrize(
    ("first", "said", "explained"),
    [
        ("print('noise')", "ok", None),
        ("import absent", "no import-error", "No module named 'absent'"),
        ("import os; os.abort()", "no import-error", "signal 6"),
        ("import time; time.sleep(600)", "no import-error", "did not finish in 3 s"),
        (
            "import ctypes\ntry: ctypes.CDLL('libcudnn.so.8')\nexcept OSError: raise RuntimeError('no')",
            "no library-missing",
            "nvidia-cudnn-cu13==8.*",
        ),
        ("raise ImportError('a.so: undefined symbol: _ZN2at4goneEv')", "no torch-symbol", "defines at::gone"),
        ("import ctypes; ctypes.CDLL('libnvcuvid.so.99')", "ok driver", "comes with the NVIDIA driver"),
    ],
)
def test_a_real_import(cli, env, index, first, said, explained):
    unpack(env, extension_wheel(index, needs=["libc10.so"], first=first))
    assert doctor(cli, env)["said"] == {"demo": "ok"}
    report = doctor(cli, env, "--import", "--timeout", "3" if "sleep" in first else "60")
    assert (report["said"], report["imports"]) == ({"demo": said}, {"torch": True, "demo": said[:2] == "ok"})
    assert report["status"] == (0 if said[:2] == "ok" else 3)
    assert explained is None or explained in report["text"]


def test_an_import_that_works_only_after_torchs(cli, env, index):
    unpack(env, extension_wheel(index, needs=["libnccl.so.2"]))
    assert "Import torch first" in doctor(cli, env, "--import")["text"]


@pytest.mark.parametrize(
    "words",
    [
        ["--yes"],
        ["--fix", "a.whl"],
        ["--import", "a.whl"],
        ["--fix", "--torch", "new"],
        ["--timeout", "0"],
    ],
)
def test_flags_that_do_not_go_together(cli, words):
    assert cli("doctor", *words).status == 2
