"""The distributions that an environment has, whichever tool installed them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.version import InvalidVersion, Version

from cuwheel.environment.install_record import InstallRecord, read_install_record
from cuwheel.environment.record import RecordEntry, find_metadata, read_record
from cuwheel.wheel.headers import Headers
from cuwheel.wheel.linked import is_library_name


@dataclass(frozen=True)
class Distribution:
    name: str
    """Normalized: `flash_attn`."""
    directory: Path
    """Its `.dist-info`, or the `.egg-info` of an older tool."""

    @cached_property
    def install_record(self) -> InstallRecord | None:
        return read_install_record(self.directory)

    @cached_property
    def version(self) -> Version:
        """0 if it cannot be read."""
        try:
            return Version(self._headers.get("Version") or "0")
        except InvalidVersion:
            return Version("0")

    @cached_property
    def requirements(self) -> tuple[str, ...]:
        return self._headers.requirements

    @property
    def summary(self) -> str | None:
        return self._headers.get("Summary") or None

    @cached_property
    def files(self) -> dict[str, Path]:
        """The files that it lists in its own site-packages, by their paths below that."""
        site = self.directory.parent
        paths = (entry.path for entry in self.entries or () if entry.path.is_relative_to(site))
        return {path.relative_to(site).as_posix(): path for path in paths}

    @cached_property
    def entries(self) -> list[RecordEntry] | None:
        """The lines of its RECORD, or None if it has no usable list of its files."""
        return read_record(self.directory)

    @cached_property
    def libraries(self) -> list[RecordEntry]:
        """The lines of its RECORD that name shared libraries."""
        entries = read_record(self.directory, holding=(b".so", b".pyd", b".dll", b".DLL"))
        return [entry for entry in entries or () if is_library_name(entry.path.name)]

    @property
    def installer(self) -> str:
        path = self.directory / "INSTALLER"
        return path.read_text("utf-8", "replace").strip() if path.is_file() else ""

    @cached_property
    def _headers(self) -> Headers:
        for path in (self.directory / "METADATA", self.directory / "PKG-INFO", self.directory):
            if path.is_file():
                return Headers.parse(path.read_bytes())
        return Headers((), "")


def find_distributions(directories: Iterable[Path]) -> list[Distribution]:
    """List the distributions in `directories`, in order. A broken environment may have one name twice."""
    return [Distribution(name, path) for name, path in find_metadata(directories)]
