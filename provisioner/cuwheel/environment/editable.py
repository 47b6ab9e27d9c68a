"""Find the files of an editable install, which its RECORD does not list, and link its built files to them."""

import ast
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from cuwheel.environment.distributions import Distribution

_MOST_FILES = 50_000
_MAPPING = re.compile(r"^MAPPING\b[^=\n]*= *(\{.*\})$", re.MULTILINE)
"""In the import hook that setuptools writes."""


def is_editable(package: Distribution) -> bool:
    """`setup.py develop` leaves its metadata beside the sources."""
    if package.directory.suffix == ".egg-info":
        return package.entries is None and package.directory.parent.name not in (
            "site-packages",
            "dist-packages",
        )
    with suppress(OSError, ValueError, LookupError, TypeError):
        return (
            json.loads((package.directory / "direct_url.json").read_bytes())["dir_info"]["editable"] is True
        )
    return False


def is_another_tools_editable(package: Distribution) -> bool:
    """Whether a package is an editable install that cuwheel has no recorded source to build again from."""
    return is_editable(package) and not (package.install_record and package.install_record.project)


def editable_files(package: Distribution) -> dict[str, Path]:
    """The files of its top-level packages and modules, by the paths that they would have in a wheel."""
    found = (pair for name, place in _top_level(package) for pair in _files(name, place))
    return dict(islice(found, _MOST_FILES))


def _top_level(package: Distribution) -> Iterator[tuple[str, Path]]:
    names, directories = _lines(package.directory / "top_level.txt") or [package.name], []
    if package.directory.suffix == ".egg-info":
        directories.append(package.directory.parent)
    for path in (entry.path for entry in package.entries or ()):
        if path.suffix == ".pth":
            directories += [
                path.parent / line for line in _lines(path) if not line.startswith(("import", "#"))
            ]
        elif path.name.startswith("__editable__") and path.suffix == ".py":
            yield from _mapped("\n".join(_lines(path)))
    yield from ((name, directory / name) for directory in directories for name in names)


def _mapped(hook: str) -> list[tuple[str, Path]]:
    with suppress(SyntaxError, ValueError, TypeError, AttributeError):
        mapping = ast.literal_eval(_MAPPING.findall(hook)[0]) if _MAPPING.search(hook) else {}
        return [(name.replace(".", "/"), Path(place)) for name, place in mapping.items()]
    return []


def _files(name: str, place: Path) -> Iterator[tuple[str, Path]]:
    for directory, _, files in os.walk(place):
        below = Path(name, os.path.relpath(directory, place))
        yield from (((below / file).as_posix(), Path(directory, file)) for file in files)
    for module in place.parent.glob(f"{place.name}.*"):
        yield name + module.name.removeprefix(place.name), module


def _lines(path: Path) -> list[str]:
    try:
        return list(filter(None, map(str.strip, path.read_text("utf-8-sig", "replace").splitlines())))
    except OSError:
        return []


def link_built_files(packages: Iterable[Distribution]) -> None:
    """Link what the builds of cuwheel's editable installs made into their sources, where pip would put it.

    An import finds a module without that, but packages look for libraries and data beside `__file__`. A file
    of that name stays, unless it is such a link.
    """
    for package in packages:
        record = package.install_record
        if not (record and record.project and record.project.editable):
            continue
        places = {top: place for top, place in _top_level(package) if place.is_dir()}
        for name, built in package.files.items():
            top, _, below = name.partition("/")
            if below and top in places and not name.endswith((".py", ".pyc")):
                with suppress(OSError):  # The source may be read-only, and Windows needs a privilege.
                    _link(places[top] / below, built)


def _link(link: Path, built: Path) -> None:
    if link.is_symlink() and "site-packages" in link.readlink().parts:
        link.unlink()
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(built)
