"""Read pylock.toml (PEP 751), which names the very file or commit of every package."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from packaging import pylock
from packaging.markers import Environment
from packaging.requirements import Requirement
from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.utils import parse_wheel_filename

from cuwheel.core.errors import InputError
from cuwheel.sources.requirement import UserRequirement, parse_requirement
from cuwheel.sources.uv_sources import load_toml
from cuwheel.variants.names import normalize_name
from cuwheel.variants.tags import platform_tags
from cuwheel.variants.versions import version_tuple

if TYPE_CHECKING:
    from cuwheel.sources.requirements_file import Requirements

_File = pylock.PackageWheel | pylock.PackageSdist | pylock.PackageArchive
_NEWEST_GLIBC = "2.60"
"""Every wheel for the platform is a candidate, and the judge chooses among them."""


def read_lock(path: Path, into: "Requirements") -> None:
    into.with_dependencies = False
    try:
        lock = pylock.Pylock.from_dict(load_toml(path, into))
        into.found |= {f"extra {normalize_name(name)}" for name in lock.extras or ()}
        into.found |= {f"group {normalize_name(name)}" for name in lock.dependency_groups or ()}
        into.require_all_found()
        into.python += [str(lock.requires_python)] if lock.requires_python else []
        # sync chooses its Python by what is read here, so a lock for another is no error yet.
        lock, tags = _for_any_python(lock) if into.for_sync else lock, _tags(into)
        groups = [*(lock.default_groups or ()), *into.groups]
        markers = cast(Environment, into.markers)
        selected = lock.select(environment=markers, tags=tags, extras=into.extras, dependency_groups=groups)
        for package, source in selected:
            fitting: list[object] = [
                wheel for wheel in package.wheels or () if parse_wheel_filename(wheel.filename)[3] & set(tags)
            ]
            for place in fitting or [source]:
                _add(package, place, path.parent, into)
    except (pylock.PylockValidationError, pylock.PylockSelectError, ValueError) as failure:
        fix = "Write it again, for this Python and platform, with the tool that made it."
        raise InputError(
            f"{path}: {str(failure.args[0] if isinstance(failure, ValueError) else failure).rstrip('.')}.",
            fix,
        ) from None


def _for_any_python(lock: pylock.Pylock) -> pylock.Pylock:
    packages = [replace(package, requires_python=None) for package in lock.packages]
    return replace(lock, requires_python=None, packages=packages)


def _tags(into: "Requirements") -> list[Tag]:
    markers = into.markers
    system = "win" if markers["sys_platform"] == "win32" else markers["sys_platform"]
    platforms = platform_tags(f"{system}_{markers['platform_machine'].lower()}", _NEWEST_GLIBC)
    own = version_tuple(markers["python_version"])
    versions = [own, *((3, minor) for minor in range(8, 20))] if into.for_sync else [own]
    tags = []
    for version in versions:
        abi = "cp{}{}".format(*version)
        tags += [*cpython_tags(version, [abi], platforms), *compatible_tags(version, abi, platforms)]
    return tags


def _add(package: pylock.Package, source: object, base: Path, into: "Requirements") -> None:
    def place(path: str | None, url: str | None = None) -> str:
        return (base / path).resolve().as_uri() if path else str(url)

    below = f"subdirectory={name}" if (name := getattr(source, "subdirectory", None)) else ""
    if isinstance(source, pylock.PackageVcs):
        url = f"{source.type}+{place(source.path, source.url)}@{source.commit_id}#{below}"
    elif isinstance(source, pylock.PackageDirectory):
        url = f"{place(source.path)}#{below}"
    else:
        assert isinstance(source, _File)
        if "sha256" not in source.hashes:
            raise ValueError(f"cuwheel checks only SHA-256, and a file of {package.name} has none")
        url = f"{place(source.path, source.url)}#sha256={source.hashes['sha256']}&{below}".rstrip("&")
    line = parse_requirement(f"{package.name} @ {url.rstrip('#')}")
    if line.project:
        into.add_project(
            replace(line, project=replace(line.project, editable=bool(getattr(source, "editable", False))))
        )
    elif line.name == "torch" and not into.for_sync:
        into.requested.append(
            UserRequirement(Requirement(f"torch=={package.version}" if package.version else "torch"))
        )
    else:
        into.requested.append(line)
