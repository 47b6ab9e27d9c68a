"""A wheel's members as `installer` asks for them, with those refused that could do harm."""

import csv
import os
import re
import stat
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from installer.sources import WheelSource

from cuwheel.install.places import WORK
from cuwheel.install.receipt import RECEIPT_NAME
from cuwheel.wheel.archive import Archive, path_past_limits
from cuwheel.wheel.metadata import unsound

_LARGE = 4 << 20
_DIGEST = re.compile(r"sha256=[\w-]{43}", re.ASCII)
# What an installer writes for itself is never taken from a wheel.
_OURS = {"INSTALLER", "REQUESTED", "direct_url.json", RECEIPT_NAME}
_UNSAFE = re.compile(r"[\x00-\x1f\\]|^[a-z]:" + ("|:" if os.name == "nt" else ""), re.IGNORECASE)


class Members(WheelSource):
    def __init__(self, archive: Archive, file: str, *, trust_record: bool) -> None:
        """With `trust_record`, a large member comes with the hash that the wheel's RECORD gives it."""
        self._archive = archive
        self._trust_record = trust_record
        for name, info in archive.members.items():
            check_path(name, file)
            if stat.S_IFMT(_mode(info)) not in (0, stat.S_IFREG):
                raise unsound(file, f"{name} is a link or a device, not a file")
        folders = {top for name in archive.members if (top := name.partition("/")[0]).endswith(".dist-info")}
        if len(folders) != 1:
            raise unsound(file, f"it has {len(folders)} .dist-info folders, not one")
        # The folder's own spelling counts: publishers add a local version to the file's name alone.
        distribution, dash, version = folders.pop().removesuffix(".dist-info").partition("-")
        if not dash:
            raise unsound(file, "the name of its .dist-info folder has no version")
        super().__init__(distribution, version)
        # `installer` would loop for ever on it.
        if self.data_dir in archive.members:
            raise unsound(file, f"{self.data_dir} is a file, not a folder")

    @property
    def dist_info_filenames(self) -> list[str]:
        prefix = f"{self.dist_info_dir}/"
        return [name.removeprefix(prefix) for name in self._archive.members if name.startswith(prefix)]

    def read_dist_info(self, filename: str) -> str:
        return self._archive.read(f"{self.dist_info_dir}/{filename}").decode("utf-8-sig")

    def get_contents(self) -> Iterator[Any]:
        ours = {f"{self.dist_info_dir}/{name}" for name in _OURS}
        claims = self._claims() if self._trust_record else {}
        for name, info in self._archive.members.items():
            # Python would run shipped bytecode in place of the source that people can read.
            if name not in ours and "/__pycache__/" not in f"/{name}":
                digest = claims.get((name, str(info.file_size))) if info.file_size > _LARGE else None
                stream = Member(self._archive.chunks(name), digest)
                yield (name, "", ""), stream, bool(_mode(info) & 0o111)

    def _claims(self) -> dict[tuple[str, str], str]:
        """By name and size. Hashing large members again would be an eighth of an install's work."""
        try:
            rows = csv.reader(self.read_dist_info("RECORD").splitlines())
            return {(name, size): digest for name, digest, size in rows if _DIGEST.fullmatch(digest)}
        except (KeyError, ValueError, csv.Error):
            return {}


class Member(NamedTuple):
    """Stands in for a stream, and hands on the inflater's own chunks to spare a copy."""

    chunks: Iterator[bytes]
    digest: str | None = None


def check_path(name: str, file: str) -> None:
    if cause := path_past_limits(name):
        raise unsound(file, cause)
    parts = name.lower().split("/")
    if _UNSAFE.search(name) or WORK in parts or not all(part.strip(". ") for part in parts):
        raise unsound(file, f"{name[:200]!r} is not a plain path inside the environment")


def _mode(info: zipfile.ZipInfo) -> int:
    return info.external_attr >> 16
