"""The settings by which pip finds packages. They are read here, since starting pip takes half a second."""

import configparser
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import platformdirs

from cuwheel.documents.text import read_text
from cuwheel.errors import InputError

_FILE = "pip.ini" if os.name == "nt" else "pip.conf"


def pip_settings() -> Mapping[str, str]:
    """What `pip install` would use, by names like `index-url`. Variables win over files."""
    parser = configparser.RawConfigParser()
    for path in _files():
        try:
            parser.read_string(read_text(path) if os.path.isfile(path) else "", str(path))  # noqa: PTH113
        except configparser.Error as failure:
            raise InputError(f"pip's settings are invalid: {failure}", f"Correct {path}.") from None
    pairs = [pair for each in ("global", "install") if each in parser for pair in parser.items(each)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-").lstrip("-"): value.strip() for name, value in pairs if value}


def index_url(settings: Mapping[str, str]) -> str:
    if chosen := settings.get("index-url"):
        return chosen
    from pip._internal.models.index import PyPI

    return PyPI.simple_url


def _files() -> Iterator[Path]:
    """In the order of pip's documentation, in which the later wins."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return
    directories = platformdirs.PlatformDirs("pip", appauthor=False, roaming=True, multipath=True)
    yield from (Path(each, _FILE) for each in directories.site_config_dir.split(os.pathsep))
    yield from [] if os.name == "nt" else [Path("/etc", _FILE)]
    if not (chosen and Path(chosen).exists()):
        yield Path(os.path.expanduser("~/pip" if os.name == "nt" else "~/.pip"), _FILE)  # noqa: PTH111
        yield Path(directories.user_config_dir, _FILE)
    yield Path(sys.prefix, _FILE)
    yield from [Path(chosen)] if chosen else []
