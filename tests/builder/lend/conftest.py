import os
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest

from cuwheel.cli.main import main
from tests.support.environments import make_env
from tests.support.machines import add_torch

HIDDEN = ("CC", "CXX", "CUDA_HOME", "CUDA_PATH", "LD_LIBRARY_PATH", "TORCH_CUDA_ARCH_LIST", "MAX_JOBS")
# What a machine without compilers has, as far as these tests need it.
PROGRAMS = ("sh", "cat", "env", "true", "sleep", "yes", "head", "touch", "uname")


@pytest.fixture(autouse=True)
def _no_compilers(monkeypatch, tmp_path_factory):
    directory = tmp_path_factory.mktemp("path")
    for name in PROGRAMS:
        (directory / name).symlink_to(f"/bin/{name}")
    monkeypatch.setenv("PATH", str(directory))
    for name in HIDDEN:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def gpu(tmp_path):
    (tmp_path / "gpu.yaml").write_text("gpus: [9.0]\ndriver_cuda: 13.0\n")
    return tmp_path / "gpu.yaml"


@pytest.fixture
def make_torch_env(tmp_path):
    """An environment with the files by which torch and NVIDIA's wheels are known."""

    def make(name="env", torch="2.11.0+cu130"):
        env = make_env(tmp_path / name)
        add_torch(env.python, torch)
        (env.site / "nvidia/cu13/include").mkdir(parents=True)
        (env.site / "nvidia/cu13/include/cublas_v2.h").write_text("#define FROM_A_WHEEL 5\n")
        return env

    return make


@pytest.fixture
def env(make_torch_env):
    return make_torch_env()


@pytest.fixture
def command(env, gpu, cache, toolchain):
    """The words of `cuwheel run`, which replaces its process and so cannot be called in this one."""
    toolchain.share(cache)
    start = [sys.executable, "-m", "cuwheel", "run", "--machine", gpu]
    return lambda *words, env=env: [*start, "--python", env.root, *words]


@pytest.fixture
def shell(env, gpu, cache, toolchain, tmp_path, capfd):
    """Run a shell's line in tmp_path with the variables of `--print-env`."""
    toolchain.share(cache)
    printed = {}

    def run(line, env=env, cwd=tmp_path, check=True):
        if env not in printed:
            assert main(["run", "--machine", str(gpu), "--python", str(env.root), "--print-env"]) == 0
            printed[env] = capfd.readouterr().out
        script = f"{printed[env]}cd {shlex.quote(os.fspath(cwd))}\n{line}"
        done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return SimpleNamespace(status=done.returncode, out=done.stdout.strip(), err=done.stderr)

    return run
