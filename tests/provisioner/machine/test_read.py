import os
import platform
import subprocess
import sys

import pytest
from packaging.markers import default_environment

from cuwheel.core.errors import InputError
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.machine import driver
from cuwheel.machine.model import ABSENT
from cuwheel.machine.read import read_machine
from cuwheel.variants.arch import Arch
from tests.support.binaries import NEW_ABI_SYMBOL, OLD_ABI_SYMBOL, elf
from tests.support.machines import add_torch, fake_driver, make_venv, site_packages
from tests.support.pipelines import linux_only


@pytest.fixture
def python(tmp_path):
    return make_venv(tmp_path / "my énv")


def test_the_interpreter_agrees_with_packaging(python):
    interpreter = read_interpreter(python.parent.parent)
    ignored = dict.fromkeys(["platform_release", "platform_version"] if os.name == "nt" else [])
    assert interpreter.markers | ignored == default_environment() | ignored
    assert (interpreter.executable, interpreter.is_venv) == (python, True)
    assert interpreter.paths["purelib"] == site_packages(python)
    assert interpreter.glibc == (platform.libc_ver()[1] or None)


@linux_only
def test_the_libstdcxx_is_the_one_that_the_interpreter_loads(python, tmp_path, monkeypatch):
    (tmp_path / "old.c").write_text('const char *versions[] = {"GLIBCXX_3.4.9", "GLIBCXX_3.4.19"};')
    subprocess.run(["cc", "-shared", "-fPIC", "old.c", "-o", "libstdc++.so.6"], cwd=tmp_path, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")
    assert read_interpreter(python).glibcxx == "3.4.19"


def test_a_talkative_environment_and_the_current_directory_do_no_harm(python, tmp_path, monkeypatch):
    (site_packages(python) / "hello.pth").write_text("import sys; sys.stdout.write('hello')")
    (tmp_path / "sysconfig.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    assert tmp_path not in read_interpreter(python).sys_path


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("nowhere/python", "no Python at"),
        ("/bin/true", "did not answer as Python"),
        ("/bin/false", "status 1"),
    ],
)
@linux_only
def test_what_is_not_python_is_named(program, cause):
    with pytest.raises(InputError, match=cause):
        read_interpreter(program)


def test_torch_is_read_from_its_files(python):
    assert read_machine(python, driver=False).torch == ABSENT
    add_torch(python, "2.6.0+cu126", exports=["f"], code=["8.0", "9.0"])
    machine = read_machine(python, driver=False)
    assert (machine.torch, machine.torch_cuda, machine.cxx11abi) == ("2.6.0+cu126", "12.6", True)
    assert machine.torch_code.cubin == (Arch(8, 0), Arch(9, 0))
    assert [symbol in machine.torch_exports for symbol in ("f", NEW_ABI_SYMBOL, "g")] == [True, True, False]
    assert "torch" not in sys.modules


def test_the_string_abi_is_that_of_torchs_own_symbols(python):
    """The package index's torch 2.6.0 has the old ABI, and exports this function of libstdc++."""
    of_libstdcxx = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEmc"
    core = add_torch(python, "2.6.0+cu124") / "lib" / "libc10.so"
    core.write_bytes(elf(exports=[of_libstdcxx, OLD_ABI_SYMBOL]))
    assert read_machine(python, driver=False).cxx11abi is False


@pytest.mark.parametrize(
    ("text", "cuda"),
    [
        ("__version__ = '2.5.1'\ncuda = '12.4'\n", "12.4"),
        ('__version__ = "2.9.0"\ncuda: str = None\n', ABSENT),
    ],
)
def test_a_version_without_a_label_says_nothing_of_cuda(python, text, cuda):
    (add_torch(python) / "version.py").write_text(text)
    assert read_machine(python, driver=False).torch_cuda == cuda


@pytest.mark.parametrize("file", ["version.py", "lib/libc10.so"])
def test_a_damaged_torch_is_named(python, file):
    (add_torch(python) / file).write_bytes(b"\x7fELF\2\1")
    with pytest.raises(InputError, match="Install torch again"):
        read_machine(python, driver=False)


def test_every_gpu_and_the_drivers_level(python, tmp_path, monkeypatch):
    fake_driver(monkeypatch, tmp_path, gpus=["8.9", "12.0"], cuda="13.1")
    monkeypatch.setenv("CUDA_FORCE_PTX_JIT", "1")
    machine = read_machine(python)
    assert (machine.gpus, machine.gpu_names) == ((Arch(8, 9), Arch(12, 0)), ("Card 0", "Card 1"))
    assert (machine.driver_cuda, machine.driver_problem, machine.ptx_jit) == ("13.1", None, "forced")


def test_a_driver_with_no_visible_gpu_is_not_broken(tmp_path, monkeypatch):
    fake_driver(monkeypatch, tmp_path, gpus=[])
    assert read_driver() == driver.Driver(cuda="12.8")


@pytest.mark.parametrize(
    ("fault", "finding"), [("hang", "no answer"), ("crash", "died"), ("mismatch", "(803)")]
)
def test_a_broken_driver_is_a_finding(tmp_path, monkeypatch, fault, finding):
    fake_driver(monkeypatch, tmp_path, fault=fault)
    if fault == "hang":
        monkeypatch.setattr(driver, "TIMEOUT", 0.3)
    assert finding in read_driver().problem


def read_driver():
    with driver.probing_driver() as answer:
        return answer()
