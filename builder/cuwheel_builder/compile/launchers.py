"""Put the launcher into a build directory, under the names of the compilers.

Its Python is isolated, so that no PYTHONPATH, PYTHONHOME or sitecustomize of a build or a user reaches it.
"""

import io
import os
import shlex
import shutil
import zipfile
from pathlib import Path

from cuwheel_builder import launcher
from cuwheel_builder.launcher.config import PACKAGE
from cuwheel_builder.toolchain.layout import Toolchain

_ISOLATED = "-I -S -X utf8"
_ENTRY = (
    "import sys; sys.path.insert(0, {tools!a}); from {package}.main import main; "
    "sys.exit(main({tool!a}, sys.argv[1:]))"
)


def copy_package(root: Path) -> None:
    package = Path(launcher.__file__).parent
    shutil.copytree(package, root / "tools" / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))


def write_launcher(root: Path, directory: Path, tool: str, chain: Toolchain) -> None:
    entry = _ENTRY.format(tools=str(root / "tools"), package=PACKAGE, tool=tool)
    directory.mkdir(parents=True, exist_ok=True)
    if chain.target.windows:
        (directory / f"{tool}.exe").write_bytes(_windows_program(chain.bare_python, entry))
    else:
        command = f'{shlex.quote(str(chain.bare_python))} {_ISOLATED} -c {shlex.quote(entry)} "$@"'
        (directory / tool).write_bytes(os.fsencode(f"#!/bin/sh\nexec {command}\n"))
        (directory / tool).chmod(0o755)


def _windows_program(python: Path, entry: str) -> bytes:
    """Make a program as pip does for an entry point: a stub, the command for Python, and zipped code."""
    from installer.scripts import Script

    _, usual = Script("", "", "", "console").generate(f'"{python}" {_ISOLATED}', "win-amd64")
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("__main__.py", entry)
    return usual[: zipfile.ZipFile(io.BytesIO(usual)).infolist()[0].header_offset] + code.getvalue()
