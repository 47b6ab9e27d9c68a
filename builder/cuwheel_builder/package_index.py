"""The user's package index, which uv and pypi-simple do not learn from pip's configuration."""

import ast
import functools
import os
import sys
from pathlib import Path

from cuwheel.errors import InputError, IntegrityError, TransferError
from cuwheel.process import run
from cuwheel_builder.folders import build_cache, made_once

_TIMEOUT_SECONDS = 60
_FIX = "Check the name, the network and the configured package index."


@functools.cache
def configured_index() -> str | None:
    """None stands for each client's own default."""
    if chosen := os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL"):
        return chosen
    listing = run(
        [sys.executable, "-m", "pip", "config", "list"], error=InputError, doing="read pip's settings"
    )
    settings = dict(line.partition("=")[::2] for line in listing.splitlines())
    for section in (":env:", "install", "global"):
        if quoted := settings.get(f"{section}.index-url"):
            return str(ast.literal_eval(quoted))
    return None


def fetch_sdist(name: str, sha256: str) -> Path:
    """Found in the index's listing by its hash. pip would run the sdist's code to read its metadata."""

    def download(folder: Path) -> None:
        import pypi_simple
        import requests
        import truststore

        truststore.inject_into_ssl()
        try:
            with pypi_simple.PyPISimple(configured_index() or pypi_simple.PYPI_SIMPLE_ENDPOINT) as index:
                listed = index.get_project_page(name, timeout=_TIMEOUT_SECONDS).packages
                package = next((each for each in listed if each.digests.get("sha256") == sha256), None)
                if package is None:
                    raise IntegrityError(
                        f"The package index has no file of {name} with the SHA-256 {sha256}.",
                        "Copy source.sha256 from the sdist's page on the index.",
                    )
                index.download_package(package, folder / "sdist", timeout=_TIMEOUT_SECONDS)
        except pypi_simple.DigestMismatchError as failure:
            raise IntegrityError(f"The sdist of {name} is not the pinned one: {failure}", _FIX) from failure
        except (requests.RequestException, pypi_simple.NoSuchProjectError) as failure:
            raise TransferError(f"Could not download the sdist of {name}: {failure}", _FIX) from failure

    return made_once(build_cache("sources") / sha256[:24], download) / "sdist"
