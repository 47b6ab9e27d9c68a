"""Solve and install conda-forge packages, with no conda on the machine."""

import asyncio
import os
import sys
import threading
import time
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, TypeVar

import rattler

from cuwheel.core.errors import TransferError
from cuwheel.projects.cache import build_cache
from cuwheel_builder.recipe.targets import MANYLINUX_GLIBC
from cuwheel_builder.toolchain.locks import Files
from cuwheel_builder.toolchain.policy import conda_subdir

T = TypeVar("T")

_FIX = "Check the network, or set CUWHEEL_CONDA_CHANNEL to a mirror of conda-forge."


def solve(specs: Sequence[str], platform: str) -> Files:
    """Resolve conda specs to files.

    It assumes the oldest supported system, so that a lock serves every machine.
    """
    system = (
        {"__win": "10"}
        if platform.startswith("win")
        else {"__unix": "0", "__linux": "4.18", "__glibc": MANYLINUX_GLIBC}
    )
    solving = rattler.solve(
        [_channel()],
        specs,
        gateway=rattler.Gateway(cache_dir=build_cache("packages") / "repodata"),
        platforms=[rattler.Subdir(conda_subdir(platform)), "noarch"],
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in system.items()
        ],
    )
    try:
        records = run_to_the_end(solving)
    except Exception as failure:  # rattler's errors have no common base
        raise TransferError(
            f"conda-forge could not supply {' '.join(specs)} for {platform}: {failure}", _FIX
        ) from failure
    return {f"{record.subdir}/{record.file_name}": record.sha256.hex() for record in records if record.sha256}


def install(files: Files, prefix: Path, platform: str) -> None:
    installing = rattler.install(
        [_record(name, sha256) for name, sha256 in files.items()],
        prefix,
        cache_dir=build_cache("packages") / "conda",
        platform=rattler.Subdir(conda_subdir(platform)),
        execute_link_scripts=False,
        show_progress=False,
    )
    try:
        run_to_the_end(installing)
    except Exception as failure:
        raise TransferError(f"Could not install the toolchain from conda-forge: {failure}", _FIX) from failure


def run_to_the_end(call: Coroutine[Any, Any, T]) -> T:
    """Run a call of rattler's, and wait until the native thread that delivered its result has left Python.

    If the interpreter shuts down while that thread waits for the GIL, the process aborts.
    """
    before = set(sys._current_frames())
    try:
        return asyncio.run(call)
    finally:
        while set(sys._current_frames()) - before - {thread.ident for thread in threading.enumerate()}:
            time.sleep(0.001)


def _channel() -> rattler.Channel:
    return rattler.Channel(os.environ.get("CUWHEEL_CONDA_CHANNEL") or "conda-forge")


def _record(path: str, sha256: str) -> rattler.RepoDataRecord:
    subdir, _, file = path.partition("/")
    name, version, build = file.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = rattler.PackageRecord(
        name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
    )
    base = _channel().base_url.rstrip("/")
    return rattler.RepoDataRecord(package, file, f"{base}/{path}", base)
