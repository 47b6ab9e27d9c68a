"""Give a wheel the data files that setuptools-scm would add, although it is built in a copy without git."""

import re
from collections.abc import Sequence
from pathlib import Path

from cuwheel.projects.files import list_files
from cuwheel.projects.history import History
from cuwheel.projects.metadata import Project

_SPECIAL = re.compile(r"[^!-~]|[#*\[\\]")
"""MANIFEST.in has no quotes, so a wildcard has to stand for each of these."""


def tracked_files(project: Path) -> list[str]:
    """List the files that setuptools-scm would give a project's build: none if the project does not use it.

    Where git tracks none, as in a repository's zip file, all count.
    """
    if not Project(project).packages_tracked_files:
        return []
    history = History.around(project)
    if tracked := history.tracked_in(project) if history else []:
        return tracked
    listing = list_files(project)
    return list(map(listing.name_of, listing.files))


def include_in_manifest(names: Sequence[str], project: Path) -> None:
    """Name files in a project's MANIFEST.in. Its own lines come last, since they may exclude some."""
    file = project / "MANIFEST.in"
    own = file.read_bytes() if file.is_file() else b""
    file.unlink(missing_ok=True)  # It may be a link.
    file.write_bytes("".join(f"include {_SPECIAL.sub('?', name)}\n" for name in names).encode() + own)
