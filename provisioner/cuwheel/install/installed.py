"""The distributions that an environment has, whichever tool installed them."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from cuwheel.install.places import joined
from cuwheel.install.receipt import Receipt, read_receipt

_FOLDER = re.compile(r"([^-]+)(?:-.*)?\.(?:dist|egg)-info", re.IGNORECASE)


class Row(NamedTuple):
    """A line of RECORD."""

    path: Path
    digest: str
    """Like `sha256=...`, or empty."""
    size: int | None


@dataclass(frozen=True)
class Installed:
    name: str
    """As wheel names spell it: `flash_attn`."""
    folder: Path
    """Its `.dist-info`, or the `.egg-info` of an older tool."""

    @cached_property
    def receipt(self) -> Receipt | None:
        return read_receipt(self.folder)

    @cached_property
    def version(self) -> Version:
        """0 if it cannot be read."""
        try:
            return Version(next(iter(self._field("Version")), "0"))
        except InvalidVersion:
            return Version("0")

    @cached_property
    def requirements(self) -> tuple[str, ...]:
        return self._field("Requires-Dist")

    @cached_property
    def rows(self) -> list[Row] | None:
        """None if it has no usable list of its files."""
        try:
            if self.folder.suffix == ".egg-info":
                lines = (self.folder / "installed-files.txt").read_text("utf-8").splitlines()
                return [Row(joined(self.folder, line), "", None) for line in lines if line]
            with (self.folder / "RECORD").open(encoding="utf-8", newline="") as stream:
                return [self._row(*fields) for fields in csv.reader(stream) if fields] or None
        except (OSError, ValueError, csv.Error):
            return None

    def _row(self, path: str, digest: str = "", size: str = "", *_: str) -> Row:
        if "\0" in path:
            raise ValueError(path)
        return Row(joined(self.folder.parent, path), digest, int(size) if size.isdecimal() else None)

    def _field(self, name: str) -> tuple[str, ...]:
        """By pattern, because importing `email` would be a tenth of an install that has nothing to do."""
        values = re.findall(rf"^{name}:(.*(?:\n[ \t].*)*)", self._headers, re.IGNORECASE | re.MULTILINE)
        return tuple(" ".join(value.split()) for value in values)

    @cached_property
    def _headers(self) -> str:
        for path in (self.folder / "METADATA", self.folder / "PKG-INFO", self.folder):
            if path.is_file():
                return path.read_text("utf-8-sig", "replace").partition("\n\n")[0]
        return ""


def find_installed(folders: Iterable[Path]) -> list[Installed]:
    """In the order of `folders`. A broken environment may have one name twice in a folder."""
    found = []
    for folder in folders:
        try:
            paths = sorted(folder.iterdir())
        except OSError:
            continue
        matches = ((path, _FOLDER.fullmatch(path.name)) for path in paths)
        found += [Installed(spelled(match[1]), path) for path, match in matches if match]
    return found


def spelled(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
