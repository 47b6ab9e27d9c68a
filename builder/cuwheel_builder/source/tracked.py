"""Give a wheel the data files that setuptools-scm would add, although it is built in a copy without git."""

import re
from pathlib import Path

from cuwheel.projects.files import list_files
from cuwheel.projects.history import History

_SPECIAL = re.compile(r"[^!-~]|[#*\[\\]")
"""MANIFEST.in has no quotes, so a wildcard has to stand for each of these."""


def include_tracked_files(original: Path, copy: Path) -> None:
    """Name the files that git tracks in `original` in the MANIFEST.in of `copy`.

    Where git tracks none, as in a repository's zip file, all count. The project's own lines come last,
    since they may exclude some.
    """
    history = History.around(original)
    if not (names := history.tracked_in(original) if history else []):
        listing = list_files(original)
        names = list(map(listing.name_of, listing.files))
    file = copy / "MANIFEST.in"
    own = file.read_bytes() if file.is_file() else b""
    file.unlink(missing_ok=True)  # It may be a link.
    file.write_bytes("".join(f"include {_SPECIAL.sub('?', name)}\n" for name in names).encode() + own)
