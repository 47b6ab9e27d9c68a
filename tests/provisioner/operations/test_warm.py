import os
import zipfile
from itertools import pairwise

import pytest

from cuwheel.environment.interpreter import read_interpreter
from cuwheel.machine import resources
from cuwheel.operations.warm.run import warm
from tests.support.binaries import elf, fatbin
from tests.support.machines import fake_driver, make_venv, site_packages
from tests.support.wheels import make_wheel

BY_JIT = [fatbin(filler=bytes(size)) for size in (1000, 4000, 2000, 3000)]
LARGEST_FIRST = sorted(map(len, BY_JIT), reverse=True)


@pytest.fixture
def python(tmp_path, monkeypatch):
    """An environment with `my_kernels`, most of whose fatbins need JIT on 9.0, and `native`."""
    for variable in ("CUDA_CACHE_DISABLE", "CUDA_CACHE_MAXSIZE"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("CUDA_CACHE_PATH", str(tmp_path / "jit"))
    python = make_venv(tmp_path / "env")
    others = [fatbin(["8.6", "9.0", "12.0"]), fatbin(kernel=False), fatbin(["10.0a"], [])]
    for name, library in (("my_kernels", elf(*BY_JIT, *others)), ("native", elf(others[0]))):
        with zipfile.ZipFile(make_wheel(tmp_path, name, libraries={f"{name}/a.so": library})) as archive:
            archive.extractall(site_packages(python))
    return python


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """Install the stand-in, and return a function that gives the process, device and size of each load."""

    def install(gpus=("9.0",), **more):
        log = fake_driver(monkeypatch, tmp_path, gpus, **more)
        log.touch()
        return lambda: [tuple(map(int, line.split())) for line in log.read_text().splitlines()]

    return install


def test_only_what_needs_jit_is_loaded_largest_first(cli, python, driver):
    loads = driver()
    done = cli("warm", "My-Kernels", "--python", python, "--jobs", 1)
    assert (done.status, [size for _, _, size in loads()]) == (0, LARGEST_FIRST)
    assert "my_kernels: 4 fatbins" in done.out
    assert done.err.splitlines()[-1].endswith("100%")


def test_processes_work_side_by_side_and_all_end(python, driver):
    loads, reports = driver(), []
    warm(read_interpreter(python), processes=3, listener=lambda each: reports.append(each.done / each.total))
    processes = {process for process, _, _ in loads()}
    assert len(processes) == 3
    assert all(one < other for one, other in pairwise(reports))
    for process in processes:
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


def test_little_memory_means_one_process(python, driver, monkeypatch):
    loads = driver()
    assert resources.free_memory() > 1 << 20
    monkeypatch.setattr(resources, "free_memory", lambda: 1 << 20)
    warm(read_interpreter(python), processes=3)
    assert [process for process, _, _ in loads()] == [loads()[0][0]] * 4


def test_each_kind_of_gpu_once(python, driver):
    loads = driver(["8.9", "9.0", "9.0", "12.0"])
    warm(read_interpreter(python), processes=1)
    assert [device for _, device, _ in loads()] == [1] * 4 + [3] * 4


@pytest.mark.parametrize(
    ("gpus", "names", "words"),
    [
        (["8.9"], [], "Nothing to warm"),
        (["9.0"], ["native"], "Nothing to warm"),
        ([], [], "No GPU detected"),
    ],
)
def test_nothing_to_do(cli, python, driver, monkeypatch, gpus, names, words):
    loads = driver(gpus)
    monkeypatch.setenv("CUDA_CACHE_DISABLE", "1")
    done = cli("warm", *names, "--python", python)
    assert (done.status, loads()) == (0, [])
    assert words in done.out + done.err


@pytest.mark.parametrize(
    ("variable", "value"),
    [("CUDA_CACHE_DISABLE", "1"), ("CUDA_CACHE_MAXSIZE", "0"), ("CUDA_CACHE_PATH", "/dev/null/cache")],
)
def test_a_cache_that_keeps_nothing_is_said_before_any_work(
    cli, python, driver, monkeypatch, variable, value
):
    loads = driver()
    monkeypatch.setenv(variable, value)
    done = cli("warm", "--python", python)
    assert (done.status, loads()) == (7, [])
    assert variable in done.err


@pytest.mark.parametrize(
    ("limit", "held", "warns"), [(5000, 0, True), (50000, 0, False), (50000, 49000, True)]
)
def test_a_cache_that_is_too_small(cli, python, driver, monkeypatch, tmp_path, limit, held, warns):
    driver()
    (tmp_path / "jit").mkdir()
    (tmp_path / "jit" / "entry").write_bytes(bytes(held))
    monkeypatch.setenv("CUDA_CACHE_MAXSIZE", str(limit))
    assert ("too small" in cli("warm", "--python", python).err) is warns


@pytest.mark.parametrize(("fault", "cause"), [("jit-error", "(218)"), ("jit-crash", "died"), ("full", "(2)")])
def test_a_failing_driver_is_reported(cli, python, driver, fault, cause):
    driver(fault=fault)
    done = cli("warm", "--python", python)
    assert done.status == 3
    assert "4 of 4 fatbins" in done.err
    assert cause in done.err


def test_a_name_that_is_not_installed(cli, python):
    done = cli("warm", "gsplat", "--python", python)
    assert (done.status, "gsplat: not installed" in done.err) == (2, True)
