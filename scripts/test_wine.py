"""Run the provisioner's tests on Windows CPython under Wine. Arguments go to pytest.

On Debian it installs Wine itself, as root or through sudo. A Wine that is already there needs its preloader.
Python comes from conda-forge by micromamba.
Everything else lies in the tests' cache and is made once.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import tomllib
from bootstrap import ROOT, TEST_CACHE, use_test_cache
from ci_tools import apt_install

PYTHON = "3.11"
# pip reads markers as on this machine, so it does not see that pytest needs colorama on Windows.
TEST_TOOLS = ["colorama", "hypothesis", "jsonschema", "pytest", "setuptools-scm", "trustme"]
# Later releases are built with a Rust that needs bcryptprimitives.dll, which Wine 8 lacks.
TEST_TOOLS += ["cryptography==42.0.5", "rpds-py==0.18.0"]


def main() -> int:
    use_test_cache()
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    key = hashlib.sha256(repr([PYTHON, requirements, TEST_TOOLS]).encode()).hexdigest()[:8]
    home = TEST_CACHE / f"wine-{key}"
    install_wine()
    with running_wine(home, [*requirements, *TEST_TOOLS]) as env:
        words = sys.argv[1:] or ["-m", "not index and not toolchain", "tests/provisioner", "tests/windows"]
        return wine([home / "python/python.exe", "-m", "pytest", "-q", "-p", "no:cacheprovider", *words], env)


@contextmanager
def running_wine(
    home: Path, requirements: list[str], set_up: Callable[[Path], None] = lambda home: None
) -> Iterator[dict[str, str]]:
    """Yield the variables of a Wine in `home` that has a Python. It is made once, and `set_up` adds to it."""
    home.parent.mkdir(parents=True, exist_ok=True)
    # Held to the end: runs share Wine's server, which each stops when it is done.
    fcntl.flock(os.open(f"{home}.lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
    if not (home / "ready").exists():
        shutil.rmtree(home, ignore_errors=True)
        make_python(home / "python", requirements)
        (home / "prefix").mkdir()
    env = wine_environment(home)
    # With no server that stays, each process would start its own, which takes seconds.
    subprocess.run(["wineserver", "-p120"], env=env)
    try:
        if not (home / "ready").exists():
            wine(["wineboot", "--init"], env | {"WINEDLLOVERRIDES": "mscoree=;mshtml="})
            set_up(home)
            (home / "ready").touch()
        yield env
    finally:
        subprocess.run(["wineserver", "--kill"], env=env)


def install_wine() -> None:
    if shutil.which("wine") and shutil.which("wineserver"):
        return
    if not shutil.which("apt-get"):
        sys.exit("Install Wine, 64-bit, and run this again.")
    # Without the preloader, Linux now and then puts a process's heap on an address that Windows fixes,
    # and the process fails to start with WinError 1359.
    apt_install("wine", "wine64", "wine64-preloader")


def make_python(directory: Path, requirements: list[str]) -> None:
    if not shutil.which("micromamba"):
        sys.exit("Install micromamba, which fetches Python for Windows from conda-forge, and run this again.")
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", directory, "--platform", "win-64"]
    subprocess.run([*create, "--override-channels", "-c", "conda-forge", f"python={PYTHON}"], check=True)
    # Pure packages were put in a Linux layout, and this directory would hide `Lib` from Wine.
    shutil.rmtree(directory / "lib", ignore_errors=True)
    target = [
        "--target",
        directory / "Lib/site-packages",
        "--platform=win_amd64",
        f"--python-version={PYTHON}",
    ]
    pip = [sys.executable, "-m", "pip", "install", "-qq", "--no-compile", "--only-binary=:all:"]
    subprocess.run(
        [*pip, "--root-user-action=ignore", "--no-warn-conflicts", *target, *requirements], check=True
    )


def wine_environment(home: Path) -> dict[str, str]:
    """Without this machine's settings for pip and certificates, whose paths mean nothing in there."""
    paths = [windows_path(ROOT / "provisioner"), windows_path(ROOT / "builder")]
    (home / "python/Lib/site-packages/cuwheel.pth").write_text("\n".join(paths))
    kept = {name: os.environ[name] for name in ("HOME", "PATH", "USER") if name in os.environ}
    return kept | {
        "LC_ALL": "C.UTF-8",
        "WINEPREFIX": str(home / "prefix"),
        "WINEDEBUG": "-all",
        # Python's own C runtime, since Wine's lacks functions that some wheels call.
        "WINEDLLOVERRIDES": "mscoree=;mshtml=;ucrtbase=n,b",
        "WINEPATH": ";".join(windows_path(home / "python" / part) for part in ("", "Library/bin")),
    }


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def wine(command: list[str | Path], env: dict[str, str]) -> int:
    """Through a pipe, because Python under Wine cannot start with its output sent to a file."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(["wine", *command], cwd=ROOT, env=env, **streams)
    # Wine's services inherit the pipe and keep it open, so its end cannot be waited for.
    copier = threading.Thread(target=copy_output, args=(process.stdout,), daemon=True)
    copier.start()
    status = process.wait()
    copier.join(timeout=1)
    return status


def copy_output(pipe: BinaryIO) -> None:
    while chunk := os.read(pipe.fileno(), 1 << 16):
        os.write(sys.stdout.fileno(), chunk)


if __name__ == "__main__":
    sys.exit(main())
