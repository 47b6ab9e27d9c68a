"""Where Windows looks for the DLLs of an extension module."""

import os

import pytest

from cuwheel.fit.judge import fit
from cuwheel.machine.read import read_machine
from cuwheel.wheel.read import read_wheel
from tests.support.binaries import fatbin, pe
from tests.support.environments import make_env
from tests.support.installed import doctor, unpack
from tests.support.wheels import make_wheel

pytestmark = pytest.mark.skipif(os.name != "nt", reason="needs Windows")

BLAS, HELPER = {"cublas64_12.dll": ["cublasCreate"]}, {"Helper.dll": ["help"]}
SYSTEM = {
    "KERNEL32.dll": ["GetTickCount"],
    "api-ms-win-crt-heap-l1-1-0.dll": ["free"],
    "python3.dll": ["PyList_New"],
}


@pytest.fixture
def env(tmp_path):
    env = make_env(tmp_path / "env")
    libraries = {
        "torch/lib/torch_cuda.dll": pe(imports=BLAS, exports=["?f@at@@YAXXZ"]),
        "torch/lib/cublas64_12.dll": pe(exports=["cublasCreate"]),
    }
    files = {"torch/version.py": "__version__ = '2.9.0+cu128'\ncuda = '12.8'\n"}
    unpack(env, make_wheel(tmp_path, "torch", "2.9.0+cu128", libraries=libraries, files=files))
    return env


@pytest.fixture
def judge(env, tmp_path):
    def run(imports, init="from . import _C", libraries=(), **more):
        libraries = {"demo/_C.pyd": pe(fatbin(), imports=imports), **dict(libraries)}
        wheel = make_wheel(tmp_path, libraries=libraries, files={"demo/__init__.py": init}, **more)
        verdict = fit(read_wheel(wheel), read_machine(env.python, driver=False))
        return " ".join([verdict.level, *(each.code for each in verdict.problems + verdict.warnings)])

    return run


def test_the_system_python_torch_and_the_driver(judge):
    assert judge(SYSTEM | BLAS | {"nvcuda.dll": ["cuInit"]}) == "ok"


@pytest.mark.parametrize(
    "imports",
    [HELPER, {"cublas64_13.dll": ["f"]}, {"cublas64_12.dll": ["later"]}, {"python3.dll": ["PyGone"]}],
)
def test_a_missing_dll_or_function(judge, imports):
    assert judge(imports) == "no library-missing"


def test_the_wheels_own_dll(judge):
    helper = pe(exports=["help"])
    assert judge(HELPER, libraries={"demo/helper.dll": helper}) == "ok"
    assert judge(HELPER, libraries={"demo.libs/helper.dll": helper}) == "no library-missing"
    assert (
        judge(HELPER, "os.add_dll_directory(libs)\nfrom . import _C", {"demo.libs/helper.dll": helper})
        == "ok"
    )


def test_path_counts_only_for_a_package_that_asks(judge, tmp_path, monkeypatch):
    (tmp_path / "helper.dll").write_bytes(pe(exports=["help"]))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert judge(HELPER) == "no library-missing"
    assert judge(HELPER, "os.add_dll_directory(each)\nfrom . import _C") == "ok library-missing"


def test_a_dependencys_dll(judge, env, tmp_path):
    unpack(
        env,
        make_wheel(
            tmp_path, "nvidia_npp_cu12", libraries={"nvidia/npp/bin/nppc64_12.dll": pe(exports=["f"])}
        ),
    )
    assert judge({"nppc64_12.dll": ["f"]}, requires=["nvidia-npp-cu12"]) == "ok"


def test_an_optional_module(judge):
    assert judge(SYSTEM, libraries={"demo/_extra.pyd": pe(imports=HELPER)}) == "partial library-missing"


def test_torchs_own_dll_is_gone(cli, env, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    (env.site / "torch/lib/cublas64_12.dll").unlink()
    report = doctor(cli, env)
    assert (report["status"], report["faults"][0]) == (3, "library-missing")


def test_two_packages_with_one_dll(cli, env, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    for name, exports in (("one", []), ("two", ["more" * 2000])):
        unpack(env, make_wheel(tmp_path, name, libraries={"shared/a.dll": pe(fatbin(), exports=exports)}))
    assert doctor(cli, env)["said"] == {"one": "no library-conflict", "two": "ok library-conflict"}
