"""The settings by which pip finds packages. They are read here, since starting pip takes half a second."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from cuwheel.documents.text import read_text
from cuwheel.errors import InputError
from cuwheel.fetch.locations import has_password, origin_of
from cuwheel.fingerprint import is_file

_FILE = "pip.ini" if os.name == "nt" else "pip.conf"


def pip_settings() -> Mapping[str, str]:
    """What `pip install` would use, by names like `index-url`. Variables win over files."""
    import configparser

    parser = configparser.RawConfigParser()
    for path in _files():
        try:
            parser.read_string(read_text(path) if is_file(path) else "", str(path))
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


def needs_pips_connection(settings: Mapping[str, str]) -> bool:
    """Whether pip is set up to reach the index in a way that cuwheel's own downloads would not follow."""
    return not settings.keys().isdisjoint(("proxy", "client-cert", "trusted-host", "keyring-provider"))


def with_credentials(url: str, settings: Mapping[str, str]) -> str:
    """pip's report leaves out the password of the index that a file is on."""
    more = (each for key in ("extra-index-url", "find-links") for each in settings.get(key, "").split())
    for index in filter(has_password, [index_url(settings), *more]):
        if origin_of(index) == origin_of(url):
            return urlsplit(url)._replace(netloc=urlsplit(index).netloc).geturl()
    return url


def _files() -> Iterator[Path]:
    """In the order of pip's documentation, in which the later wins."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return
    import platformdirs

    directories = platformdirs.PlatformDirs("pip", appauthor=False, roaming=True, multipath=True)
    yield from (Path(each, _FILE) for each in directories.site_config_dir.split(os.pathsep))
    yield from [] if os.name == "nt" else [Path("/etc", _FILE)]
    if not (chosen and Path(chosen).exists()):
        yield Path(os.path.expanduser("~/pip" if os.name == "nt" else "~/.pip"), _FILE)  # noqa: PTH111
        yield Path(directories.user_config_dir, _FILE)
    yield Path(sys.prefix, _FILE)
    yield from [Path(chosen)] if chosen else []
