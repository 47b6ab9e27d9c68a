"""Real virtual environments, without pip so that one takes milliseconds to make."""

import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Env:
    root: Path

    @property
    def scripts(self):
        return self.root / ("Scripts" if os.name == "nt" else "bin")

    @property
    def python(self):
        return self.scripts / ("python.exe" if os.name == "nt" else "python")

    @property
    def site(self):
        version = f"python3.{sys.version_info.minor}"
        return self.root.joinpath(*(["Lib"] if os.name == "nt" else ["lib", version]), "site-packages")

    def run(self, code):
        """What `code` prints in the environment's own Python."""
        return output_of(self.python, "-I", "-c", code)

    def pip(self, *words):
        return output_of(sys.executable, "-m", "pip", "--python", self.python, *words)

    def installed(self):
        """Each distribution's name and version, by its directory."""
        return dict(directory.stem.split("-") for directory in self.site.glob("*.dist-info"))

    def snapshot(self):
        """Every path below the root, with a file's bytes. Equal snapshots mean no change and no litter."""
        found = {}
        for directory, directories, files in os.walk(self.root):
            for path in (Path(directory, name) for name in directories + files):
                is_file = path.is_file() and not path.is_symlink()
                found[path.relative_to(self.root).as_posix()] = path.read_bytes() if is_file else None
        return found


def make_env(root):
    venv.create(root, symlinks=os.name != "nt")
    return Env(root)


def install_with(tool, env):
    """The start of a command by which pip or uv installs into `env`, with no index."""
    if tool == "pip":
        return [sys.executable, "-m", "pip", "--python", env.python, "install", "--no-index"]
    import pytest  # Late, since the benchmarks use this module and their children inherit its memory.

    uv = pytest.importorskip("uv").find_uv_bin()
    return [uv, "pip", "install", "--no-config", "--no-cache", "--no-index", "--python", env.python]


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
