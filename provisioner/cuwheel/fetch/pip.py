"""Ask pip for files, so that the user's index, mirrors and credentials apply. pip never installs."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename

from cuwheel import process
from cuwheel.errors import TransferError, UnchangeableError
from cuwheel.fetch.errors import MismatchError, SourceError
from cuwheel.fetch.store import Store
from cuwheel.variants.names import normalize_name

DRY_RUN = ("install", "--dry-run", "--report=report.json")
NO_ENVIRONMENT = ("--ignore-installed", "--target=unused")

# pip's flags for another platform choose among wheels, and leave the markers as they are on this machine.
_WITH_MARKERS = """if True:
    import json, runpy, sys
    from pip._vendor.packaging import markers
    values = markers.default_environment() | json.loads(sys.argv.pop(1))
    markers.default_environment = values.copy
    runpy.run_module("pip", run_name="__main__")
"""
_INDEX_FIX = "Check the connection and pip's settings (`pip config list`)."
_NO_MATCH = re.compile(r"No matching distribution found for (\S+)")
# pip gives the same error whether an index lacks a package or cannot be reached. Only its log tells.
_INDEX_FAILED = re.compile(r"Could not fetch URL (?!\S+ 404 ).*")
# Settings that suit a user's own installs, and would spoil these calls.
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


def run_pip(
    argv: Sequence[str | Path],
    *,
    doing: str,
    directory: Path,
    python: Path | None = None,
    markers: Mapping[str, str] | None = None,
    no_index: bool = False,
) -> None:
    """Run cuwheel's own pip for wheels only, on behalf of `python`, which needs no pip of its own.

    It runs in the scratch `directory`, because `-m` puts the current directory on the module path.
    With `no_index` it has no index and none of the user's settings, so it makes no request.
    `markers` are those of a described machine, for which there is no `python`.
    """
    env = dict(os.environ)
    if no_index:
        env = {name: value for name, value in env.items() if not name.startswith("PIP_")}
        env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1"}
    pip = ["-c", _WITH_MARKERS, json.dumps(dict(markers))] if markers else ["-m", "pip"]
    target = [f"--python={python}"] if python else []
    command = [sys.executable, *pip, *target, *argv, "--only-binary=:all:", "--log=pip.log"]
    # What a cancelled pip leaves goes with the directory.
    env |= _SETTINGS | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(directory))
    try:
        process.run(command, error=TransferError, doing=doing, fix=_INDEX_FIX, cwd=directory, env=env)
    except TransferError as failure:
        raise _explained(failure, doing, directory / "pip.log") from None


@contextmanager
def scratch_directory() -> Iterator[Path]:
    """A directory for pip to run in. It is in the cache, whose disk is large, unless that is read-only."""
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
    ).about(normalize_name(re.split(r"[^\w.-]", missing[1])[0]), "not-found")


def target_flags(python: str, platforms: Iterable[str], abis: Iterable[str] = ()) -> list[str]:
    """Flags that make pip choose files for another machine. `python` is like `3.12` or `3.13t`."""
    return [
        f"--python-version={python.rstrip('t')}",
        "--implementation=cp",
        *(f"--platform={platform}" for platform in platforms),
        *(f"--abi={abi}" for abi in abis or [f"cp{python.replace('.', '')}"]),
    ]


def download_release(release: str, flags: Sequence[str]) -> Path:
    """The wheel that pip picks for `NAME==VERSION`, in the store."""
    store = Store.pinned()
    with store.scratch() as directory:
        run_pip(["download", "--no-deps", *flags, release], doing=f"download {release}", directory=directory)
        return store.adopt(next(directory.glob("*.whl")))


def download_pinned(file_name: str, sha256: str, directory: Path) -> Path:
    """Download exactly this wheel into the empty `directory`, whichever machine it is for."""
    try:
        run_pip(
            ["download", *_request(file_name, sha256, directory)],
            doing=f"download {file_name}",
            directory=directory,
        )
    except TransferError as failure:
        if "DO NOT MATCH THE HASHES" in failure.message:
            cause = f"its file of that name does not have the pinned SHA-256 {sha256}"
            raise MismatchError(cause) from None
        raise SourceError(failure.message, failure.fix) from None
    return next(directory.glob("*.whl"))


def url_on_index(file_name: str, sha256: str) -> str:
    """Where the user's package index has this wheel."""
    with scratch_directory() as directory:
        argv = [*DRY_RUN, *NO_ENVIRONMENT, *_request(file_name, sha256, directory)]
        run_pip(argv, doing=f"find {file_name} on the package index", directory=directory)
        return str(read_report(directory)[0]["download_info"]["url"])


def read_report(directory: Path) -> list[dict[str, Any]]:
    """What a `DRY_RUN` in `directory` would have installed."""
    return list(json.loads((directory / "report.json").read_bytes())["install"])


def _request(file_name: str, sha256: str, directory: Path) -> list[str]:
    name, version, _, tags = parse_wheel_filename(file_name)
    digits = max(tag.interpreter[2:] for tag in tags)
    python = f"3.{digits[1:] or sys.version_info.minor}"
    flags = target_flags(python, sorted({tag.platform for tag in tags}), sorted({tag.abi for tag in tags}))
    (directory / "request.txt").write_text(f"{name}=={version} --hash=sha256:{sha256}\n")
    return ["--no-deps", "--ignore-requires-python", "-r", "request.txt", *flags]
