"""Tell a manifest from a package's name."""

import os
import re
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.core.formatting import shell_command
from cuwheel.core.paths import is_file
from cuwheel.documents.shipped import find_shipped
from cuwheel.fetch.locations import is_url, looks_like_path, parse_location
from cuwheel.manifest.model import MANIFEST_NAME
from cuwheel.manifest.sums import SUMS_NAME

_DISTRIBUTION = re.compile(
    r"^git\+|^[\w.-]+\s*(\[.*\]\s*)?@|\.(whl|tar(\.\w+)?|tgz|zip)([?#\[;].*)?$", re.IGNORECASE
)
_REQUIREMENTS_FILE = re.compile(
    r"requirements.*\.(txt|in)|pyproject\.toml|pylock\..*toml|environment\.ya?ml", re.IGNORECASE
)
_USUAL_DIRECTORIES = ("dist", "wheelhouse", "wheels")
"""If one of these is missing, a stranger's package of that name must not take its place."""


def is_manifest(given: str) -> bool:
    """Whether the first argument of `install` or `download` names a manifest, be it there or not."""
    if _holds(given, MANIFEST_NAME, SUMS_NAME):
        return True
    if is_file(given):
        if _REQUIREMENTS_FILE.fullmatch(os.path.basename(given)):  # noqa: PTH119
            raise InputError(f"{given} is not a manifest.", f"Put -r before it: -r {shell_command(given)}")
        return not _DISTRIBUTION.search(given)
    if _DISTRIBUTION.search(given) or (looks_like_path(given) and _is_source(re.sub(r"\[.*\]$", "", given))):
        return False
    return is_url(given) or find_shipped("manifests", given) is not None or is_path(given)


def is_path(given: str) -> bool:
    """Whether an argument is a path, and so must not be looked up as a name.

    A directory that holds a Python source does not count: a clone is often named like its package.
    """
    if os.path.isdir(given) and not _holds(given, "__init__.py", "setup.py", "pyproject.toml"):  # noqa: PTH112
        return True
    return given in _USUAL_DIRECTORIES or looks_like_path(given)


def _is_source(given: str) -> bool:
    """Whether a path is a project's directory, or that of a submodule which should hold one."""
    from cuwheel.projects.files import empty_submodule_at

    directory = parse_location(given)
    return isinstance(directory, Path) and bool(
        _holds(str(directory), "setup.py", "pyproject.toml") or empty_submodule_at(directory)
    )


def _holds(directory: str, *names: str) -> bool:
    return bool(directory) and any(is_file(f"{directory}/{name}") for name in names)
