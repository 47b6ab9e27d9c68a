"""Stopped, starved and sharded builds all end in the same wheel."""

import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from cuwheel.core.files import sha256_of
from cuwheel_builder.compile.costs import read_costs
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets
from tests.support.interruptions import survivors
from tests.support.recipes import WHEEL, kernel, make_recipe

pytestmark = pytest.mark.toolchain

TWO_KERNELS = {"two.cu": kernel("two")}
# With no external definition, nvcc would put its process id into the name of `count`.
ONLY_TEMPLATES = """
namespace { __device__ int count; }
template <class T> __global__ void two(T *out) { *out = count++; }
template <class T> void run_two() { two<T><<<1, 1>>>(0); }
template void run_two<int>();
"""
# Goes on for ever after the first kernel, while the file `hold` exists. The discovery pass's objects are
# tiny.
HOLD = """
import time
subprocess.run(["nvcc", "-Xcompiler=-fPIC", "-c", "one.cu", "-o", "early.o"], check=True)
os.rename("one.cu", "one.done")
options["extra_objects"] = ["early.o"]
while os.path.getsize("early.o") > 1000 and os.path.exists({hold!r}):
    open({reached!r}, "w").write(str(os.getpid()))
    time.sleep(0.1)
"""
# Ends the compiler as the kernel's out-of-memory killer would, whenever more jobs run than fit.
STARVE = """
import signal, threading, time
def kill_cicc():
    root = os.path.dirname(os.getcwd())
    while True:
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                ours = os.readlink(f"/proc/{{pid}}/cwd") == root
                if ours and open(f"/proc/{{pid}}/comm").read() == "cicc\\n":
                    os.kill(int(pid), signal.SIGKILL)
            except OSError:
                pass
        time.sleep(0.005)
if int(os.environ["MAX_JOBS"]) > {fit}:
    threading.Thread(target=kill_cicc, daemon=True).start()
"""


@pytest.fixture
def held(tmp_path):
    hold, reached = tmp_path / "hold", tmp_path / "reached"
    hold.touch()
    files = TWO_KERNELS | {"prepare.py": HOLD.format(hold=str(hold), reached=str(reached))}
    return make_recipe(tmp_path, files), hold, reached


def start(*words, ignoring=None):
    """With signals enabled: a test run in the background or under nohup passes some on as ignored."""

    def set_signals():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN if number == ignoring else signal.SIG_DFL)

    command = [sys.executable, "-m", "cuwheel", "build", *map(str, words)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=set_signals)


def wait_for(file, process):
    while not (file.exists() and file.read_text()):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)


def test_a_killed_build_compiles_only_what_is_left(build, held, cache, tmp_path):
    recipe, hold, reached = held
    process = start(recipe, "--out", tmp_path / "dist")
    wait_for(reached, process)
    assert any(b"[1/3] one.cu" in line for line in process.stderr)
    for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
        each.kill()
    process.communicate()
    hold.unlink()
    assert build(recipe).out.endswith("2 compiled, 1 from the cache\n")
    assert [path for path in (cache / "build/work").iterdir() if path.is_dir()] == []
    (target,) = all_targets(load_recipe(str(recipe)))
    assert sorted(read_costs(target).compiled) == ["module.cpp", "one.cu", "two.cu"]


@pytest.mark.parametrize(
    ("ignored", "signals", "status"),
    [
        pytest.param(None, ["SIGINT"], 130, id="Ctrl-C"),
        pytest.param(None, ["SIGHUP", "SIGTERM"], -1, id="a closed terminal, then kill"),
        pytest.param(1, ["SIGHUP", "SIGTERM"], -15, id="the same under nohup"),
    ],
)
def test_a_signal_ends_every_process(quick_build, held, tmp_path, ignored, signals, status):
    recipe, _, reached = held
    process = start(recipe, "--out", tmp_path / "dist", ignoring=ignored)
    wait_for(reached, process)
    family = psutil.Process(process.pid).children(recursive=True)
    for name in signals:
        process.send_signal(signal.Signals[name])
    output = process.communicate(timeout=120)[1].decode()
    assert (process.returncode, "Traceback" in output) == (status, False)
    assert family
    assert psutil.wait_procs(family, timeout=30)[1] == []


def test_the_time_limit_ends_every_process_and_keeps_the_work(build, held, tmp_path, monkeypatch):
    recipe, hold, reached = held
    real = time.monotonic
    with monkeypatch.context() as patch:
        patch.setattr(
            time, "monotonic", lambda: real() + 7200 * (reached.exists() and bool(reached.read_text()))
        )
        result = build(recipe, "--time-limit", "1h30m")
    assert (result.status, "Run the same command again" in result.err) == (6, True)
    assert not [each for each in psutil.Process().children(recursive=True) if "build_wheel" in each.cmdline()]
    assert not (tmp_path / "dist").exists()
    hold.unlink()
    assert build(recipe).out.endswith("2 compiled, 1 from the cache\n")


def test_a_compiler_killed_for_memory_is_named_and_retried_with_fewer(build, tmp_path):
    result = build(make_recipe(tmp_path, {"prepare.py": STARVE.format(fit=1)}), "--jobs", "2")
    assert result.status == 0, result.err
    assert "ran out of memory on one.cu. Trying fewer jobs" in result.err
    assert "units, 1 at a time" in result.err


def test_one_job_that_does_not_fit_is_an_error(build, tmp_path):
    result = build(make_recipe(tmp_path, {"prepare.py": STARVE.format(fit=0)}), "--jobs", "1")
    assert (result.status, "out of memory on one.cu, with no other job" in result.err) == (6, True)


@pytest.mark.parametrize("cuda", ["13.0", "12.8"])
def test_shards_on_other_machines_give_the_same_bytes(cli, toolchain, tmp_path, monkeypatch, cuda):
    def on(machine, *words):
        monkeypatch.setenv("CUWHEEL_CACHE_DIR", str(toolchain.share(tmp_path / machine)))
        recipe = make_recipe(tmp_path / machine, {"two.cu": ONLY_TEMPLATES})
        result = cli(
            "build", recipe, "--python", "3.12", "--cuda", cuda, "--out", tmp_path / machine / "dist", *words
        )
        assert result.status == 0, result.err
        return result.out.splitlines()[-1]

    assert on("whole") == "3 compiled, 0 from the cache"
    assert on("a", "--shard", "1/2") == "2 compiled, 0 from the cache"
    assert on("a much longer name", "--shard", "2/2") == "1 compiled, 0 from the cache"
    for machine in ("a", "a much longer name"):
        assert not (tmp_path / machine / "dist").exists()
        shutil.copytree(
            tmp_path / machine / "build/ccache", tmp_path / "link/build/ccache", dirs_exist_ok=True
        )
    umask = os.umask(0o077)
    try:
        assert on("link") == "0 compiled, 3 from the cache"
    finally:
        os.umask(umask)
    wheel = WHEEL.replace("cu130", f"cu{cuda.replace('.', '')}")
    assert sha256_of(tmp_path / "link/dist" / wheel) == sha256_of(tmp_path / "whole/dist" / wheel)


def test_a_build_that_is_killed_outright_takes_its_processes_along(quick_build, held, tmp_path):
    recipe, _, reached = held
    process = start(recipe, "--out", tmp_path / "dist")
    wait_for(reached, process)
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate()
    assert family
    assert survivors(each.pid for each in family) == []
