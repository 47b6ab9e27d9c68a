"""Where an installed package came from, and whether a listed wheel is of the same project."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from cuwheel.core.cache import is_built_here
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.install_record import InstallRecord
from cuwheel.fetch.locations import is_url, redacted
from cuwheel.sources.channel import PACKAGE_INDEX, Channel, Kind
from cuwheel.wheel.record import RecordLine, parse_record


@dataclass(frozen=True)
class Origin:
    package: Distribution
    sha256: str | None = None
    """Of the wheel that was installed."""
    source: Channel | None = None
    """The user's own source that listed it, or the index that pip was set up with then."""
    direct: str | None = None
    """The wheel, directory, repository or manifest that the user named."""
    is_built: bool = False
    """It was built here, from the package index's sdist or a shipped recipe."""

    @classmethod
    def of(cls, package: Distribution) -> "Origin":
        if record := package.install_record:
            if record.channel and is_built_here(record.channel):
                return cls(package, record.sha256, is_built=True)
            if (project := record.project) and not record.source:
                is_public = project.is_by_name
                return cls(package, direct=None if is_public else str(project), is_built=is_public)
            direct = None if record.channel else record.manifest or record.url
            return cls(package, record.sha256, _recorded_source(record), direct)
        if not (path := package.directory / "direct_url.json").exists():  # PEP 610
            return cls(package)
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            direct_url = json.loads(path.read_bytes())
            sha256 = direct_url.get("archive_info", {}).get("hashes", {}).get("sha256")
            return cls(package, sha256, direct=redacted(direct_url["url"]))
        return cls(package, direct="a file or a URL")

    @property
    def text(self) -> str:
        """Completes a sentence that begins "The installed NAME"."""
        place = self.direct or (self.source and self.source.place)
        return f"came from {place}" if place else "came from an unknown place"

    def has_files_of(self, wheel_record: bytes) -> bool:
        """Whether a wheel with this RECORD has the very files that were installed."""
        with suppress(OSError, ValueError):
            installed = _hashes(parse_record((self.package.directory / "RECORD").read_bytes()))
            return bool(installed) and installed == _hashes(parse_record(wheel_record))
        return False


def source_text(channel: Channel) -> str | None:
    """What an install record keeps of a channel. A public one is known by its name."""
    return f"{channel.kind} {channel.place}" if channel.trust == "user" else None


def _recorded_source(record: InstallRecord) -> Channel | None:
    name = record.channel or ""
    if record.source:
        kind, _, url = record.source.partition(" ")
    elif is_url(name) or Path(name).is_absolute():
        # bc88540 kept the URL of a source on the command line, and not its kind.
        is_page = name.endswith(".html") or not is_url(name)
        kind, url = "hub" if name.startswith("hf://") else "find-links" if is_page else "index", name
    else:
        return None
    return Channel(name=url, kind=cast(Kind, kind), url=url, is_package_index=name == PACKAGE_INDEX)


def _hashes(lines: Iterable[RecordLine]) -> set[str]:
    """Of METADATA and of each file in site-packages. An installer writes or changes the other files."""
    hashes = set()
    for line in lines:
        top, _, below = line.path.replace("\\", "/").partition("/")
        is_in_site = top != ".." and not top.endswith((".dist-info", ".data"))
        is_moved_there = top.endswith(".data") and below.startswith(("purelib/", "platlib/"))
        if (is_in_site or is_moved_there or below == "METADATA") and not line.path.endswith(".pyc"):
            hashes.add(line.digest.rstrip("="))
    return hashes - {""}
