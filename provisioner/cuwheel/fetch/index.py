"""Ask pip for files, so that the user's index, mirrors and credentials apply. pip never installs."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.utils import parse_wheel_filename

from cuwheel import process
from cuwheel.errors import TransferError
from cuwheel.fetch.faults import SourceError, WrongBytesError

INDEX_FIX = "Check the connection and pip's settings (`pip config list`)."

# Settings that suit a user's own installs, and would spoil a question.
_SETTINGS = {
    "PIP_REQUIRE_VIRTUALENV": "0",
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
    "PIP_USER": "0",
    "PIP_UPGRADE": "0",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_PROGRESS_BAR": "off",
    "PYTHONIOENCODING": "utf-8",
}


def pip(words: Sequence[str | Path], *, doing: str, folder: Path, python: Path | None = None) -> None:
    """Run cuwheel's own pip for wheels only, on behalf of `python`, which needs no pip of its own.

    It runs in the scratch `folder`, because `-m` puts the current folder on the module path.
    """
    target = [f"--python={python}"] if python else []
    command = [sys.executable, "-m", "pip", *target, *words, "--only-binary=:all:"]
    process.run(
        command, error=TransferError, doing=doing, fix=INDEX_FIX, cwd=folder, env=os.environ | _SETTINGS
    )


def target_flags(python: str, platforms: Iterable[str], abis: Iterable[str] = ()) -> list[str]:
    """Flags that make pip choose files for another machine."""
    return [
        f"--python-version={python}",
        "--implementation=cp",
        *(f"--platform={platform}" for platform in platforms),
        *(f"--abi={abi}" for abi in abis),
    ]


def download_pinned(file_name: str, sha256: str, folder: Path) -> Path:
    """Download exactly this wheel into the empty `folder`, whichever machine it is for."""
    name, version, _, tags = parse_wheel_filename(file_name)
    digits = max(tag.interpreter[2:] for tag in tags)
    python = f"3.{digits[1:] or sys.version_info.minor}"
    flags = target_flags(python, sorted({tag.platform for tag in tags}), sorted({tag.abi for tag in tags}))
    request = folder / "request.txt"
    request.write_text(f"{name}=={version} --hash=sha256:{sha256}\n")
    words = ["download", "--no-deps", "--ignore-requires-python", "-r", request.name, *flags]
    try:
        pip(words, doing=f"download {name} {version}", folder=folder)
    except TransferError as failure:
        if "DO NOT MATCH THE HASHES" in failure.message:
            raise WrongBytesError(
                f"its file of that name does not have the pinned SHA-256 {sha256}"
            ) from None
        raise SourceError(failure.message, failure.fix) from None
    return next(folder.glob("*.whl"))
