"""Make .venv and install cuwheel into it with an extra: `python3 scripts/bootstrap.py dev`."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEST_CACHE = Path(os.environ.get("CUWHEEL_TEST_CACHE") or ROOT / ".cache").absolute()
"""Holds what the checks download, so that they write nothing to the user's cache."""


def python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def use_test_cache() -> None:
    """Point the caches of this process's children, such as pip, uv and Chromium, at TEST_CACHE."""
    os.environ["XDG_CACHE_HOME"] = str(TEST_CACHE)
    # Windows ignores that variable, and a user may have set these.
    for tool in ("cuwheel", "pip", "uv"):
        os.environ[f"{tool.upper()}_CACHE_DIR"] = str(TEST_CACHE / tool)


def set_up(extra: str) -> Path:
    """Return the environment's Python. Nothing is done while pyproject.toml stays as it is."""
    directory = ROOT / ".venv"
    python, mark = python_of(directory), directory / f"installed-{extra}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not (mark.exists() and mark.read_text() == wanted):
        print(f"Installing cuwheel[{extra}] into {directory}", flush=True)
        if not python.exists():
            venv.create(directory, with_pip=True, symlinks=os.name != "nt")
        call(python, "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]")
        mark.write_text(wanted)
    return python


def call(*command: str | Path) -> None:
    """Run it at the top of the checkout. If it fails, so does this script."""
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


if __name__ == "__main__":
    use_test_cache()
    set_up(sys.argv[1] if len(sys.argv) > 1 else "dev")
