"""Solve and install a build's Python packages, with uv."""

import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import tomli
from packaging import tags
from packaging.utils import parse_wheel_filename
from uv import find_uv_bin

from cuwheel.core.cache import lease
from cuwheel.core.errors import TransferError
from cuwheel.core.files import sha256_of
from cuwheel.core.process import run
from cuwheel.fetch.fetcher import Fetcher
from cuwheel.fetch.locations import parse_location
from cuwheel.fetch.request import DownloadRequest
from cuwheel.projects.cache import build_cache
from cuwheel.variants.tags import platform_tags
from cuwheel_builder.recipe.targets import MANYLINUX_GLIBC, Target
from cuwheel_builder.source.package_index import configured_index
from cuwheel_builder.toolchain.locks import Files
from cuwheel_builder.toolchain.policy import overridden, torch_backend

_FIX = (
    "Check the network and the package index, and that these versions have wheels for this Python.\n"
    "A build requirement that has only an sdist needs a recipe, named under build.recipes."
)


def solve(requirements: Sequence[str], target: Target, held: Files) -> Files:
    """One wheel for each package that `requirements` need beyond those `held`, whose versions stay."""
    machine = target.platform.partition("_")[2]
    platform = (
        "x86_64-pc-windows-msvc"
        if target.windows
        else f"{machine}-{target.platform_tag.removesuffix('_' + machine)}"
    )
    flags = ["--format=pylock.toml", "--only-binary=:all:", f"--python={sys.executable}"]
    flags += [f"--python-version={target.python.removesuffix('t')}", f"--python-platform={platform}"]
    held = {file: sha256 for file, sha256 in held.items() if _name(file) not in overridden(target)}
    with tempfile.TemporaryDirectory() as scratch:
        # A requirement that needs torch must not bring a second one.
        Path(scratch, "excludes.txt").write_text("torch\n" if target.installed_torch else "")
        answer = _uv(
            [
                "pip",
                "compile",
                "-",
                *flags,
                f"--excludes={Path(scratch, 'excludes.txt').as_uri()}",
                *_index_flags(target),
            ],
            doing=f"resolve {' '.join(requirements)} for {target}",
            stdin="\n".join([*requirements, *map(_pin, held)]),
        )
    rank = {tag: place for place, tag in enumerate(_tags(target))}
    held_names = set(map(_name, held))
    return dict(
        _best_wheel(package["name"], package.get("wheels", []), rank)
        for package in tomli.loads(answer)["packages"]
        if package["name"] not in held_names
    )


def merged(base: Files, more: Files) -> Files:
    """Join two layers. A package that both have is taken from the second."""
    return {**{file: base[file] for file in base if _name(file) not in map(_name, more)}, **more}


def create_environment(directory: Path, python: Path, files: Files, target: Target) -> None:
    _uv(
        ["venv", "--allow-existing", "--no-project", f"--python={python}", str(directory)],
        doing="make a build environment",
    )
    flags = ["--require-hashes", "--no-deps", f"--python={directory}", *_index_flags(target)]
    _uv(
        ["pip", "install", "-r", "-", *flags],
        doing="install the build requirements",
        stdin="\n".join(f"{_pin(file)} --hash=sha256:{sha256}" for file, sha256 in files.items()),
    )


def unpacked_wheels() -> list[Path]:
    """The directories from which uv links files into the environments."""
    return list(build_cache("packages").glob("uv/archive-*/*"))


def _name(file: str) -> str:
    return parse_wheel_filename(file)[0]


def _pin(file: str) -> str:
    name, version, _, _ = parse_wheel_filename(file)
    return f"{name}=={version}"


def _index_flags(target: Target) -> list[str]:
    backend, index = torch_backend(target), configured_index()
    return ([f"--torch-backend={backend}"] if backend else []) + (
        [f"--default-index={index}"] if index else []
    )


def _uv(arguments: Sequence[str], doing: str, stdin: str = "") -> str:
    # The cache lies beside the environments so that uv can hard-link gigabytes of torch into each.
    env = {"UV_SYSTEM_CERTS": "1", **os.environ, "UV_CACHE_DIR": str(build_cache("packages") / "uv")}
    command = [find_uv_bin(), "--quiet", *arguments]
    return run(
        command, error=TransferError, doing=doing, fix=_FIX, env=env, stdin=stdin, cwd=build_cache("packages")
    )


def _tags(target: Target) -> list[tags.Tag]:
    version = (3, int(target.python.removesuffix("t").partition(".")[2]))
    # A plain `linux` wheel promises nothing about glibc.
    platforms = [
        tag for tag in platform_tags(target.platform, MANYLINUX_GLIBC) if not tag.startswith("linux")
    ]
    return [
        *tags.cpython_tags(version, [target.abi_tag], platforms),
        *tags.compatible_tags(version, target.abi_tag.removesuffix("t"), platforms),
    ]


def _best_wheel(
    name: str, wheels: Sequence[Mapping[str, Any]], rank: Mapping[tags.Tag, int]
) -> tuple[str, str]:
    fitting = []
    for wheel in wheels:
        place, sha256 = wheel.get("url") or wheel["path"], wheel.get("hashes", {}).get("sha256", "")
        file = wheel.get("name") or unquote(place.rpartition("/")[2])
        fitting += [
            (not sha256, rank[tag], file, sha256, place)
            for tag in parse_wheel_filename(file)[3]
            if tag in rank
        ]
    if not fitting:
        raise TransferError(f"The index lists no wheel of {name} for this target.", _FIX)
    *_, file, sha256, place = min(fitting)
    return file, sha256 or _hash_by_downloading(file, place)


def _hash_by_downloading(file: str, place: str) -> str:
    """PyTorch's index lists none for some wheels. A relative path is from where uv ran."""
    location = parse_location(place, build_cache("packages"))
    with lease("downloads"), Fetcher() as fetcher:
        return sha256_of(fetcher.fetch(DownloadRequest(file, None, None, (location,))))
