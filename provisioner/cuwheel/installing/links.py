"""Decide what an install may do behind a link to a directory, which may lead out of the environment.

A link that stands for one package's own directory, such as a checkout, is replaced and never followed.
Any other, such as `nvidia/` on a second disk, is followed. Behind it only a file that still has the bytes
that an installer wrote is removed or overwritten.
"""

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from cuwheel.core.errors import UnchangeableError
from cuwheel.core.paths import extended_length_path, is_link
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.record import RecordEntry, is_unchanged
from cuwheel.environment.scheme import Scheme
from cuwheel.variants.names import normalize_name


class Links:
    def __init__(self, scheme: Scheme, installed: Sequence[Distribution]) -> None:
        self._scheme = scheme
        self._installed = installed
        self._leading_to = functools.cache(self._find_links)
        self._is_package_directory = functools.cache(self._judge_link)

    def leaving_for(self, entry: RecordEntry) -> Path | None:
        """What to remove for this file of an old package: the file, a link above it, or nothing."""
        links = self._leading_to(entry.path.parent)
        if link := next(filter(self._is_package_directory, links), None):
            return link
        return entry.path if not links or is_unchanged(entry) else None

    def refuse_overwriting_edits(self, overwritten: Collection[Path], new: Mapping[Path, str]) -> None:
        """Refuse to overwrite a file behind a link that no installer wrote.

        `new` has each arriving file's hash.
        """
        for path in sorted(path for path in overwritten if self._leading_to(path.parent)):
            known = [
                RecordEntry(path, new.get(path, ""), None),
                *(entry for entry in self._entries() if entry.path == path),
            ]
            if not any(map(is_unchanged, known)):
                link = self._leading_to(path.parent)[-1]
                raise UnchangeableError(
                    f"{link} is a link, and {path.resolve()} behind it would be overwritten, though no "
                    "installer wrote what it holds. Nothing was changed.",
                    "Remove the link or move that file away, and run the command again.",
                )

    def _entries(self) -> Iterable[RecordEntry]:
        return (entry for package in self._installed for entry in package.entries or ())

    def _find_links(self, directory: Path) -> tuple[Path, ...]:
        """The links among `directory` and its parents below a root, outermost first."""
        if directory in self._scheme.roots or not self._scheme.root_of(directory):
            return ()
        return (*self._leading_to(directory.parent), *([directory] if is_link(directory) else []))

    def _judge_link(self, link: Path) -> bool:
        owners = [
            package
            for package in self._installed
            if any(link in entry.path.parents for entry in package.entries or ())
        ]
        if (
            self._scheme.root_of(link) not in self._scheme.sites
            or len({package.name for package in owners}) != 1
        ):
            return False
        # A namespace holds only directories, and perhaps an empty __init__.py.
        holds_code = any(entry.path.parent == link and entry.size != 0 for entry in owners[0].entries or ())
        return holds_code or normalize_name(link.name) == owners[0].name


def replaced_link_warnings(leaving: Collection[Path]) -> Iterator[str]:
    for link in sorted(path for path in leaving if is_link(path) and extended_length_path(path).is_dir()):
        yield f"{link} was a link to {link.resolve()}. The link was removed, and that directory is unchanged."
