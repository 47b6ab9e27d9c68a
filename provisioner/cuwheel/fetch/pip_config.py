"""Read the settings by which pip finds packages: its files and its variables."""

import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from cuwheel.core.errors import InputError
from cuwheel.core.paths import is_file
from cuwheel.documents.text import read_text

_FILE = "pip.ini" if os.name == "nt" else "pip.conf"
_SYNONYMS = {"default-timeout": "timeout", "pypi-url": "index-url"}


@dataclass(frozen=True)
class PipSettings:
    values: Mapping[str, str]
    """By names like `index-url`."""
    prefix: Path
    """The environment that they are for."""
    index_of_file: str | None = None
    """A requirements file's `--index-url`, which replaces pip's indexes."""

    def get(self, key: str) -> str | None:
        return self.values.get(key)

    def words(self, key: str) -> list[str]:
        return self.values.get(key, "").split()

    def is_on(self, key: str) -> bool:
        return self.values.get(key, "0").lower() not in ("0", "no", "false", "off", "n", "f")

    def adding(self, key: str, words: list[str]) -> "PipSettings":
        return replace(self, values={**self.values, key: " ".join([*self.words(key), *words])})

    def is_secure(self, url: str) -> bool:
        """Whether pip would use an index at this URL: by https, on this computer, or on a trusted host."""
        parts = urlsplit(url)
        is_here = re.fullmatch(r"localhost|127\.[\d.]+|::1", parts.hostname or "")
        names = {parts.hostname, parts.netloc.rpartition("@")[2]}
        return parts.scheme != "http" or bool(is_here or names & set(self.words("trusted-host")))

    @property
    def indexes(self) -> list[str]:
        """The URLs of pip's own indexes, whatever a requirements file says."""
        return [self.get("index-url") or default_index(), *self.words("extra-index-url")]

    @property
    def timeout(self) -> float:
        """Seconds for which a server may be silent, or 0 if none is set."""
        return float(text) if re.fullmatch(r"\d{1,6}(\.\d+)?", text := self.get("timeout") or "") else 0

    @property
    def uploaded_before(self) -> float | None:
        """The time of `uploaded-prior-to`, which is a date or a number of days like `P7D`."""
        if not (text := self.get("uploaded-prior-to")):
            return None
        if days := re.fullmatch(r"P(\d{1,6})D", text):
            return time.time() - int(days[1]) * 86400
        if (moment := parse_time(text)) is None:
            raise InputError(f"pip's uploaded-prior-to is {text!r}.", "Write a date, or days like P7D.")
        return moment


def pip_settings(prefix: Path | None = None) -> PipSettings:
    """What `pip install` would use in the environment at `prefix`, by default cuwheel's own."""
    import configparser

    parser, prefix = configparser.RawConfigParser(), prefix or Path(sys.prefix)
    for path in _files(prefix):
        try:
            parser.read_string(read_text(path) if is_file(path) else "", str(path))
        except configparser.Error as failure:
            raise InputError(f"pip's settings are invalid: {failure}", f"Correct {path}.") from None
    pairs = [pair for section in ("global", "install") if section in parser for pair in parser.items(section)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    named = ((name.lower().replace("_", "-").lstrip("-"), value.strip()) for name, value in pairs if value)
    return PipSettings({_SYNONYMS.get(name, name): value for name, value in named}, prefix)


def default_index() -> str:
    from pip._internal.models.index import PyPI

    return PyPI.simple_url


def parse_time(text: str) -> float | None:
    """Parse an ISO 8601 time, to the second. Python 3.10 takes neither `Z` nor every fraction."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(re.sub(r"\.\d+", "", text).replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _files(prefix: Path) -> Iterator[Path]:
    """In the order of pip's documentation, in which the later wins."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return
    import platformdirs

    directories = platformdirs.PlatformDirs("pip", appauthor=False, roaming=True, multipath=True)
    yield from (Path(directory, _FILE) for directory in directories.site_config_dir.split(os.pathsep))
    yield from [] if os.name == "nt" else [Path("/etc", _FILE)]
    if not (chosen and Path(chosen).exists()):
        yield Path(os.path.expanduser("~/pip" if os.name == "nt" else "~/.pip"), _FILE)  # noqa: PTH111
        yield Path(directories.user_config_dir, _FILE)
    yield prefix / _FILE
    yield from [Path(chosen)] if chosen else []
