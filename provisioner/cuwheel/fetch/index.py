"""Ask pip for files, so that the user's index, mirrors and credentials apply. pip never installs."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename

from cuwheel import process
from cuwheel.errors import TransferError, UnchangeableError
from cuwheel.fetch.faults import SourceError, WrongBytesError
from cuwheel.fetch.store import Store

DRY_RUN = ("install", "--dry-run", "--report=report.json")
NO_ENVIRONMENT = ("--ignore-installed", "--target=unused")

_INDEX_FIX = "Check the connection and pip's settings (`pip config list`)."
_NO_MATCH = re.compile(r"No matching distribution found for (\S+)")
# pip gives the same error whether an index lacks a package or cannot be reached. Only its log tells.
_INDEX_FAILED = re.compile(r"Could not fetch URL (?!\S+ 404 ).*")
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
    command = [sys.executable, "-m", "pip", *target, *words, "--only-binary=:all:", "--log=pip.log"]
    # What a cancelled pip leaves goes with the directory.
    env |= _SETTINGS | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
    try:
        process.run(command, error=TransferError, doing=doing, fix=_INDEX_FIX, cwd=folder, env=env)
    except TransferError as failure:
        raise _explained(failure, doing, folder / "pip.log") from None


@contextmanager
def question_directory() -> Iterator[Path]:
    """Where pip may answer a question. It is in the cache, whose disk is large, unless that is read-only."""
    from tempfile import TemporaryDirectory

    with ExitStack() as stack:
        try:
            directory = stack.enter_context(Store.dependencies().scratch())
        except UnchangeableError:
            directory = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        yield directory


def _explained(failure: TransferError, doing: str, log: Path) -> TransferError:
    if not ((missing := _NO_MATCH.search(failure.message)) and log.is_file()):
        return failure
    if unreachable := _INDEX_FAILED.search(log.read_text("utf-8", "replace")):
        return TransferError(f"{failure.message}\n  {unreachable[0]}", failure.fix)
    return TransferError(
        f"Could not {doing}: {missing[1]} has no wheel on the index for this Python and platform.",
        "Check its name and version. If it has only a source distribution, build a wheel from a recipe with "
        "`cuwheel build`, or pin a wheel from another source.",
    )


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
    with question_directory() as folder:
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
