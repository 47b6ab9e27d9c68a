"""Ask pip for files, so that the user's index, mirrors and credentials apply. pip never installs."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename

from cuwheel import process
from cuwheel.errors import TransferError
from cuwheel.fetch.faults import SourceError, WrongBytesError
from cuwheel.fetch.store import Store

INDEX_FIX = "Check the connection and pip's settings (`pip config list`)."
DRY_RUN = ("install", "--dry-run", "--report=report.json")
NO_ENVIRONMENT = ("--ignore-installed", "--target=unused")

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


def pip(
    words: Sequence[str | Path], *, doing: str, folder: Path, python: Path | None = None, alone: bool = False
) -> None:
    """Run cuwheel's own pip for wheels only, on behalf of `python`, which needs no pip of its own.

    It runs in the scratch `folder`, because `-m` puts the current folder on the module path.
    With `alone` it has no index and none of the user's settings, so it makes no request.
    """
    env = dict(os.environ)
    if alone:
        env = {name: value for name, value in env.items() if not name.startswith("PIP_")}
        env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1"}
    target = [f"--python={python}"] if python else []
    command = [sys.executable, "-m", "pip", *target, *words, "--only-binary=:all:"]
    process.run(command, error=TransferError, doing=doing, fix=INDEX_FIX, cwd=folder, env=env | _SETTINGS)


def target_flags(python: str, platforms: Iterable[str], abis: Iterable[str] = ()) -> list[str]:
    """Flags that make pip choose files for another machine. `python` is like `3.12` or `3.13t`."""
    return [
        f"--python-version={python.rstrip('t')}",
        "--implementation=cp",
        *(f"--platform={platform}" for platform in platforms),
        *(f"--abi={abi}" for abi in abis or [f"cp{python.replace('.', '')}"]),
    ]


def platform_tags(platform: str, glibc: str) -> list[str]:
    """pip adds the older manylinux tags to `manylinux2014`, but not to those that name a glibc."""
    system, _, processor = platform.partition("_")
    if system != "linux":
        return [platform]
    levels = [f"manylinux_2_{minor}" for minor in range(int(glibc.split(".")[1]), 4, -1)]
    return [f"{level}_{processor}" for level in [*levels, "manylinux2014", "linux"]]


def download_release(release: str, flags: Sequence[str]) -> Path:
    """The wheel that pip picks for `NAME==VERSION`, in the store."""
    store = Store.pinned()
    with store.scratch() as folder:
        pip(["download", "--no-deps", *flags, release], doing=f"download {release}", folder=folder)
        return store.adopt(next(folder.glob("*.whl")))


def download_pinned(file_name: str, sha256: str, folder: Path) -> Path:
    """Download exactly this wheel into the empty `folder`, whichever machine it is for."""
    try:
        pip(["download", *_request(file_name, sha256, folder)], doing=f"download {file_name}", folder=folder)
    except TransferError as failure:
        if "DO NOT MATCH THE HASHES" in failure.message:
            cause = f"its file of that name does not have the pinned SHA-256 {sha256}"
            raise WrongBytesError(cause) from None
        raise SourceError(failure.message, failure.fix) from None
    return next(folder.glob("*.whl"))


def address_of(file_name: str, sha256: str) -> str:
    """Where the user's package index has this wheel."""
    with Store.pinned().scratch() as folder:
        words = [*DRY_RUN, *NO_ENVIRONMENT, *_request(file_name, sha256, folder)]
        pip(words, doing=f"find {file_name} on the package index", folder=folder)
        return str(read_report(folder)[0]["download_info"]["url"])


def read_report(folder: Path) -> list[dict[str, Any]]:
    """What a `DRY_RUN` in `folder` would have installed."""
    return list(json.loads((folder / "report.json").read_bytes())["install"])


def _request(file_name: str, sha256: str, folder: Path) -> list[str]:
    name, version, _, tags = parse_wheel_filename(file_name)
    digits = max(tag.interpreter[2:] for tag in tags)
    python = f"3.{digits[1:] or sys.version_info.minor}"
    flags = target_flags(python, sorted({tag.platform for tag in tags}), sorted({tag.abi for tag in tags}))
    (folder / "request.txt").write_text(f"{name}=={version} --hash=sha256:{sha256}\n")
    return ["--no-deps", "--ignore-requires-python", "-r", "request.txt", *flags]
