"""The distributions that an environment has, whichever tool installed them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.version import InvalidVersion, Version

from cuwheel.install.receipt import Receipt, read_receipt
from cuwheel.install.record import Row, find_metadata, read_record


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
        return read_record(self.folder)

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
    return [Installed(name, path) for name, path in find_metadata(folders)]
