"""Make the script of an entry point."""

from pathlib import Path
from typing import Any

from installer.scripts import Script

from cuwheel.installing.shebangs import with_shebang

_LAUNCHERS = {"win_amd64": "win-amd64", "win_arm64": "win-arm64", "win32": "win-ia32"}


def generate_script(script: Script, python: Path, platform: str) -> tuple[str, bytes]:
    """The file name and contents of an entry point."""
    kind: Any = _LAUNCHERS.get(platform)
    if kind:
        return script.generate(str(python), kind)
    # `installer` would write the path as UTF-8, whatever the file system's encoding.
    name, data = script.generate("python", "posix")
    return name, with_shebang(data, python)
