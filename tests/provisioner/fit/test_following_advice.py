"""Each printed command, run as printed on real libraries, ends the problem that it is printed for."""

import random
import re
import shlex
import subprocess
from ctypes.util import find_library

import pytest

from tests.support.compiled import library
from tests.support.installed import imports, torch_wheels, unpack
from tests.support.pipelines import noise
from tests.support.wheels import make_wheel

pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif(any(map(find_library, ["cublas", "nccl"])), reason="the system has these libraries"),
]

# NVIDIA's own names and layouts.
RUNTIMES = {
    "libcublas.so.12": ("nvidia_cublas_cu12", "12.8", "cublas"),
    "libcusparse.so.12": ("nvidia_cusparse_cu12", "12.5", "cusparse"),
    "libnppicc.so.12": ("nvidia_npp_cu12", "12.3", "npp"),
    "libcublas.so.13": ("nvidia_cublas", "13.1", "cu13"),
    "libnppicc.so.13": ("nvidia_npp", "13.0", "cu13"),
}
BY_CTYPES = "import ctypes, os\nctypes.CDLL(os.path.join(os.path.dirname(__file__), 'libdemo.so'))\n"


@pytest.fixture
def nvidia(public, wheels):
    for soname, (name, version, directory) in RUNTIMES.items():
        public.add(
            make_wheel(wheels, name, version, libraries={f"nvidia/{directory}/lib/{soname}": library(soname)})
        )


def needing(directory, version, needs, *, is_module=False, rpath=None):
    """A package that brings none of the CUDA libraries that it links."""
    path, module = ("demo/_C.abi3.so", "_C") if is_module else ("demo/libdemo.so", None)
    files = {
        "demo/__init__.py": "from . import _C\n" if is_module else BY_CTYPES,
        "demo/data": noise(400_000),
    }
    libraries = {path: library(module=module, needs=tuple(needs), rpath=rpath)}
    return make_wheel(directory, version=version, libraries=libraries, files=files)


def follow(text, cli, monkeypatch):
    """Run each command in a message. Return how many there were."""
    commands = re.findall(r"cuwheel (install .*)|(export .*)", text)
    for install, export in commands:
        if install:
            assert cli(*shlex.split(install)).status == 0
        else:
            shell = subprocess.run(
                ["sh", "-c", f'{export}; printf %s "$LD_LIBRARY_PATH"'], capture_output=True, text=True
            )
            monkeypatch.setenv("LD_LIBRARY_PATH", shell.stdout)
    return len(commands)


@pytest.mark.parametrize("seed", range(12))
def test_after_the_advice_on_missing_libraries_the_package_imports(
    seed, cli, env, public, nvidia, wheels, monkeypatch
):
    chance = random.Random(seed)
    major = chance.choice(["12", "13"])
    needs = [
        f"libcublas.so.{major}",
        *(name for name in RUNTIMES if name.endswith(major) and "blas" not in name and chance.random() < 0.5),
    ]
    rpath = (
        ":".join(f"$ORIGIN/../nvidia/{RUNTIMES[name][2]}/lib" for name in needs)
        if chance.random() < 0.3
        else None
    )
    for version in ("1.0", "1.1", "1.2"):
        public.add(needing(wheels, version, needs, is_module=seed % 2, rpath=rpath))
    if chance.random() < 0.5:
        unpack(env, *torch_wheels(wheels / "torch"))

    refusal = cli("install", "demo", "--python", env.python)
    assert (refusal.status, len({name for name in public.downloaded() if "demo" in name})) == (3, 1)
    assert follow(refusal.err, cli, monkeypatch)

    assert cli("install", "demo", "--python", env.python).status == 0
    assert imports(env, "demo")


def test_a_library_where_the_loader_does_not_look_is_no_success(
    cli, env, public, nvidia, wheels, monkeypatch
):
    public.add(needing(wheels, "1.0", ["libcublas.so.12"]))
    assert cli("install", "nvidia-cublas-cu12", "--python", env.python).status == 0
    refusal = cli("install", "demo", "--python", env.python)
    assert (refusal.status, follow(refusal.err, cli, monkeypatch)) == (3, 1)
    assert (cli("install", "demo", "--python", env.python).status, imports(env, "demo")) == (0, True)


def test_a_library_that_only_torch_loads_is_named_with_the_way_to_import(
    cli, env, public, wheels, monkeypatch
):
    unpack(env, *torch_wheels(wheels / "torch"))
    public.add(needing(wheels, "1.0", ["libnccl.so.2"]))
    done = cli("install", "demo", "--python", env.python)
    assert (done.status, imports(env, "demo"), imports(env, "torch", "demo")) == (0, False, True)
    assert ("Import torch first" in done.err, follow(done.err, cli, monkeypatch), imports(env, "demo")) == (
        True,
        1,
        True,
    )
