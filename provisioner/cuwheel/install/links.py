"""Decide what an install may do behind a link to a directory, which may lead out of the environment.

A link that stands for one package's own directory, such as a checkout, is replaced and never followed.
Any other, such as `nvidia/` on a second disk, is followed. Behind it only a file that still has the bytes
that an installer wrote is removed or overwritten.
"""

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from cuwheel.errors import UnchangeableError
from cuwheel.install.installed import Installed
from cuwheel.install.places import Places, is_link
from cuwheel.install.record import Row, is_unchanged, spelled


class Links:
    def __init__(self, places: Places, installed: Sequence[Installed]) -> None:
        self._places = places
        self._installed = installed
        self._leading_to = functools.cache(self._find_links)
        self._is_package_directory = functools.cache(self._judge_link)

    def leaving_for(self, row: Row) -> Path | None:
        """What to remove for this file of an old package: the file, a link above it, or nothing."""
        links = self._leading_to(row.path.parent)
        if link := next(filter(self._is_package_directory, links), None):
            return link
        return row.path if not links or is_unchanged(row) else None

    def refuse_overwriting_edits(self, overwritten: Collection[Path], new: Mapping[Path, str]) -> None:
        """`new` has the hash of each arriving file."""
        for path in sorted(path for path in overwritten if self._leading_to(path.parent)):
            known = [Row(path, new.get(path, ""), None), *(row for row in self._rows() if row.path == path)]
            if not any(map(is_unchanged, known)):
                link = self._leading_to(path.parent)[-1]
                raise UnchangeableError(
                    f"{link} is a link, and {path.resolve()} behind it would be overwritten, though no "
                    "installer wrote what it holds. Nothing was changed.",
                    "Remove the link or move that file away, and run the command again.",
                )

    def _rows(self) -> Iterable[Row]:
        return (row for package in self._installed for row in package.rows or ())

    def _find_links(self, directory: Path) -> tuple[Path, ...]:
        """The links among `directory` and its parents below a root, outermost first."""
        if directory in self._places.roots or not self._places.root_of(directory):
            return ()
        return (*self._leading_to(directory.parent), *([directory] if is_link(directory) else []))

    def _judge_link(self, link: Path) -> bool:
        owners = [
            each for each in self._installed if any(link in row.path.parents for row in each.rows or ())
        ]
        if self._places.root_of(link) not in self._places.sites or len({each.name for each in owners}) != 1:
            return False
        # A namespace holds only directories, and perhaps an empty __init__.py.
        holds_code = any(row.path.parent == link and row.size != 0 for row in owners[0].rows or ())
        return holds_code or spelled(link.name) == owners[0].name
