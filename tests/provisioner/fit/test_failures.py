"""The ways in which prebuilt wheels fail people, most frequent first, each through `cuwheel doctor`."""

import json
import sys
import zipfile

import pytest

from tests.support.binaries import elf, fatbin, pe, torch_extension
from tests.support.machines import add_torch, fake_driver, make_venv, site_packages
from tests.support.pipelines import linux_only
from tests.support.wheels import THIS_TAG, make_wheel

TAG = "cp311-cp311-linux_x86_64"
MACHINE = {
    "python": "3.11",
    "platform": "linux_x86_64",
    "glibc": "2.31",
    "glibcxx": "3.4.28",
    "torch": "2.7.0+cu128",
    "cxx11abi": True,
    "driver_cuda": "12.8",
    "gpus": ["8.9"],
}


@pytest.fixture
def wheel(tmp_path):
    def make(label="", library=None, tag=TAG, **more):
        libraries = {"demo/_C.so": library or torch_extension()}
        return make_wheel(tmp_path / "wheels", version=f"1.0{label}", tag=tag, libraries=libraries, **more)

    return make


@pytest.fixture
def python(tmp_path):
    return make_venv(tmp_path / "env")


@pytest.fixture
def doctor(cli, tmp_path):
    """The first verdict, with its `codes` and all its `text`. `changes` alter the machine."""

    def ask(*words, **changes):
        if "--python" not in words:
            (tmp_path / "machine.json").write_text(json.dumps(MACHINE | changes))
            words = (*words, "--machine", tmp_path / "machine.json")
        done = cli("doctor", *words, "--json")
        verdict = json.loads(done.out)["wheels"][0]
        assert done.status == (3 if verdict["verdict"] == "no" else 0)
        assert all(problem["message"] and problem["fix"] for problem in verdict["problems"])
        return verdict | {
            "codes": [each["code"] for each in verdict["problems"]],
            "text": cli("doctor", *words).out,
        }

    return ask


@linux_only
def test_01_a_plain_name_built_for_another_torch(doctor, wheel, python):
    plain = wheel(library=torch_extension(imports=["_ZN3c104cuda4goneEv"]), tag=THIS_TAG)
    add_torch(python, "2.9.0+cu128")
    verdict = doctor(plain, "--python", python)
    assert verdict["codes"] == ["torch-symbol"]
    assert "c10::cuda::gone" in verdict["text"]
    add_torch(python, "2.7.0+cu128", exports=["_ZN3c104cuda4goneEv"])
    assert doctor(plain, "--python", python)["codes"] == []


@pytest.mark.parametrize(("torch", "new_abi", "codes"), [("cu126", True, ["cxx11abi"]), ("cu124", False, [])])
@linux_only
def test_02_the_abi_is_read_from_torch_not_from_its_version(doctor, wheel, python, torch, new_abi, codes):
    add_torch(python, f"2.6.0+{torch}", cxx11abi=new_abi)
    old = wheel("+cu12torch2.6", torch_extension(cxx11abi=False), tag=THIS_TAG)
    assert doctor(old, "--python", python)["codes"] == codes


def test_03_the_abi_is_to_blame_not_the_cuda_minor(doctor, wheel):
    machine = {"torch": "2.1.0+cu121", "cxx11abi": False}
    new = wheel("+cu122torch2.1cxx11abiTRUE")
    verdict = doctor(new, **machine)
    assert verdict["codes"] == ["cxx11abi"]
    old = wheel("+cu122torch2.1cxx11abiFALSE", torch_extension(cxx11abi=False))
    assert old.name in verdict["text"]
    assert doctor(new.parent, **machine)["file"] == old.name


def test_04_the_binary_wins_over_its_label(doctor, wheel):
    lying = wheel("+cu12torch2.7cxx11abiFALSE")
    refused, taken = doctor(lying, cxx11abi=False), doctor(lying, cxx11abi=True)
    assert (refused["verdict"], refused["codes"]) == ("no", ["cxx11abi", "mislabelled"])
    assert (taken["verdict"], taken["codes"]) == ("native", ["mislabelled"])


@pytest.mark.parametrize(
    ("label", "torch", "codes"),
    [
        ("torch2.2", "2.2.0a0+81ea7a4", ["torch-version"]),
        ("torch2.13", "2.13.0.dev20260525+cu128", ["torch-version"]),
        ("torch2.13.0.dev20260525", "2.13.0.dev20260526+cu128", ["torch-version"]),
        ("torch2.13.0.dev20260525", "2.13.0+cu128", ["torch-version"]),
        ("torch2.13.0.dev20260525", "2.13.0.dev20260525+cu128", []),
    ],
)
def test_05_a_nightly_is_not_rounded(doctor, wheel, label, torch, codes):
    assert doctor(wheel(f"+{label}"), torch=torch)["codes"] == codes


@linux_only
@pytest.mark.usefixtures("publish")
def test_06_torch_was_upgraded_after_the_install(doctor, wheel, python):
    installed = wheel("+cu128torch2.7", tag=THIS_TAG)
    receipt = {
        "format": 1,
        "file": installed.name,
        "sha256": "0" * 64,
        "pinned": True,
        "torch": "2.7.1+cu128",
    }
    with zipfile.ZipFile(installed) as archive:
        archive.extractall(site_packages(python))
    next(site_packages(python).glob("demo-*")).joinpath("cuwheel-install.json").write_text(
        json.dumps(receipt)
    )
    add_torch(python, "2.7.1+cu128")
    assert doctor("--python", python)["codes"] == []
    add_torch(python, "2.9.0+cu128")
    verdict = doctor("--python", python)
    assert verdict["codes"] == ["torch-version"]
    assert "When it was installed, torch was 2.7.1+cu128" in verdict["text"]


@pytest.mark.parametrize("label", ["", "+cu128torch2.11", "+cu128torch2.10.0andhigher"])
def test_07_another_cuda_major_than_torchs(doctor, wheel, label):
    verdict = doctor(wheel(label), torch="2.11.0+cu130", driver_cuda="13.0")
    assert verdict["codes"] == ["cuda-major"]
    assert "libcudart.so.12" in verdict["text"]


def test_08_a_cpu_torch_comes_first_with_its_cure(doctor, wheel):
    library = pe(fatbin(), imports={"c10_cuda.dll": ["?f@cuda@c10@@YAXXZ"], "cudart64_12.dll": ["cudaFree"]})
    windows = wheel("+cu128torch2.7", library, tag="cp311-cp311-win_amd64")
    verdict = doctor(windows, platform="win_amd64", torch="2.9.0+cpu")
    assert verdict["codes"] == ["torch-cpu", "torch-version"]
    assert "doctor --fix --torch 2.7.1+cu128" in verdict["problems"][0]["fix"]


@pytest.mark.parametrize(
    ("cubin", "ptx", "gpu", "level", "words"),
    [
        pytest.param(["12.0"], ["12.0"], "8.9", "no", "no code for RTX 40 (8.9)", id="09 a newer card's"),
        pytest.param(["8.6"], ["8.6"], "7.5", "no", "needs RTX 30 (8.6) or newer", id="10 an older card"),
        pytest.param(["8.6"], ["8.6"], "8.9", "native", "natively", id="11 same major"),
        pytest.param(["8.6"], ["8.6"], "12.0", "jit", "cuwheel warm", id="11 by PTX"),
        pytest.param(["10.0a"], [], "10.3", "no", "sm_100a cubins, so it needs B200 (10.0).", id="12 suffix"),
    ],
)
def test_09_to_12_the_card(doctor, wheel, cubin, ptx, gpu, level, words):
    verdict = doctor(wheel(library=torch_extension(fatbin(cubin, ptx))), gpus=[gpu])
    assert (verdict["verdict"], verdict["codes"]) == (level, ["gpu-arch"] if level == "no" else [])
    assert words in verdict["text"]


def test_13_ptx_newer_than_the_driver_matters_only_without_a_cubin(doctor, wheel):
    recent = wheel(library=torch_extension(fatbin(isa="8.7")))
    verdict = doctor(recent, gpus=["9.0"], driver_cuda="12.4")
    assert verdict["codes"] == ["driver"]
    assert "needs a driver for CUDA 12.8" in verdict["text"]
    assert "570 or newer" in verdict["text"]
    assert doctor(recent, gpus=["8.9"], driver_cuda="12.4")["verdict"] == "native"


@pytest.mark.parametrize(
    ("packing", "driver", "codes"), [("zstd", 12.2, ["driver"]), ("zstd", 12.4, []), ("lz4", 12.2, [])]
)
def test_14_compression(doctor, wheel, packing, driver, codes):
    assert (
        doctor(wheel(library=torch_extension(fatbin(compression=packing))), driver_cuda=driver)["codes"]
        == codes
    )


@pytest.mark.parametrize(
    ("version", "codes"),
    [("GLIBC_2.32", ["glibc"]), ("GLIBC_2.4", []), ("GLIBCXX_3.4.29", ["glibcxx"]), ("GLIBCXX_3.4.9", [])],
)
def test_15_system_libraries(doctor, wheel, version, codes):
    assert doctor(wheel(library=torch_extension(versions=[version])))["codes"] == codes


def test_16_another_python(doctor, wheel):
    for tag in (TAG, "cp310-cp310-linux_x86_64", "cp312-cp312-win_amd64"):
        directory = wheel(tag=tag).parent
    verdict = doctor(directory, python="3.12", executable="/portable/python")
    assert verdict["codes"] == ["python-tag"]
    assert "/portable/python is Python 3.12" in verdict["text"]
    assert [tag in verdict["text"] for tag in ("cp311", "cp310", "win_amd64")] == [True, True, False]


def test_17_renamed_to_get_past_pip(doctor, wheel):
    library = torch_extension(imports=["PyModule_Create2"])
    verdict = doctor(wheel(library=library, file="demo-1.0-cp312-cp312-linux_x86_64.whl"), python="3.12")
    assert (verdict["verdict"], verdict["codes"]) == ("no", ["mislabelled"])
    other_system = wheel(file="demo-1.0-cp311-cp311-win_amd64.whl")
    assert doctor(other_system, platform="win_amd64")["codes"] == ["mislabelled"]


def test_18_of_three_variants_the_one_that_fits(doctor, wheel):
    fitting, *_ = (wheel(f"+cu128torch{torch}") for torch in ("2.7", "2.8", "2.9"))
    assert doctor(fitting.parent)["file"] == fitting.name
    assert doctor(fitting.parent, torch="2.10.0+cu128")["verdict"] == "no"


def test_19_no_compiled_code_is_said(cli, doctor, wheel):
    hollow = wheel(library=elf(fatbin(kernel=False)))
    assert "no device code" in cli("inspect", hollow).out
    assert doctor(hollow)["not_checked"] == ["the GPU: it holds no device code"]


def test_20_torch_itself_has_no_code_for_the_card(doctor, wheel, python, monkeypatch, tmp_path):
    add_torch(python, "2.7.0+cu126", code=["5.0", "8.6", "9.0"])
    fake_driver(monkeypatch, tmp_path, gpus=["12.0"])
    by_its_files = doctor(wheel(tag=THIS_TAG), "--python", python)
    by_its_version = doctor(wheel(), torch="2.7.0+cu126", gpus=["12.0"])
    for verdict in (by_its_files, by_its_version):
        [problem] = verdict["problems"]
        assert problem["message"].startswith("torch 2.7.0+cu126 has no code for RTX 50")
        release = "2.11.0" if verdict is by_its_files and sys.version_info >= (3, 14) else "2.7.0"
        assert f"doctor --fix --torch {release}+cu128" in problem["fix"]  # torch 2.7 has no Python 3.14.
        assert verdict["gpus"] == {"12.0": "jit"}
