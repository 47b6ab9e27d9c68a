"""From a bare checkout: build tridiag, install it by its pin and by its name, and set up a repository.

It needs Python 3.11 or later on Linux, and no compiler, CUDA or GPU.
"""

import shutil
import sys
import tempfile
import time
import venv
from pathlib import Path

from bootstrap import ROOT, call, python_of, set_up


def show(python: Path, *words: str) -> None:
    print(f"\n$ cuwheel {' '.join(words)}", flush=True)
    call(python, "-m", "cuwheel", *words)


def import_tridiag(environment: Path) -> None:
    print("\n>>> import tridiag", flush=True)
    call(python_of(environment), "-c", "import tridiag; print(tridiag._native, tridiag.__all__)")


def set_up_a_repository(python: Path, repository: Path) -> None:
    """Make a repository with a requirements file and a vendored extension, and sync it."""
    shutil.copytree(ROOT / "recipes/tridiag", repository / "third_party/tridiag")
    (repository / "requirements.txt").write_text("numpy\n")
    show(python, "sync", str(repository))
    import_tridiag(repository / ".venv")


def main() -> None:
    started, minor = time.monotonic(), sys.version_info.minor
    python = set_up("build")
    show(python, "build", "tridiag", "--python", f"3.{minor}", "--cuda", "13.0")
    with tempfile.TemporaryDirectory() as directory:
        venv.create(directory, symlinks=sys.platform != "win32")
        show(python, "install", "dist", "tridiag", "--python", directory)
        show(python, "uninstall", "tridiag", "--python", directory)
        # With its version, since the bare name is that of a shipped manifest.
        for command in ("search", "install"):
            show(python, command, "tridiag==1.0.0", "--find-links", "dist", "--python", directory)
        import_tridiag(Path(directory))
    show(python, "inspect", str(next(ROOT.glob(f"dist/cu130/tridiag-*-cp3{minor}-*.whl")).relative_to(ROOT)))
    with tempfile.TemporaryDirectory() as directory:
        set_up_a_repository(python, Path(directory, "paper"))
    print(f"\nDone in {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
