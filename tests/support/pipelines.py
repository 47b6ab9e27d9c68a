"""Directories of wheels with a manifest, and a package index, for the tests of installing."""

import json
import os
import random
from dataclasses import dataclass
from pathlib import Path

import pytest

from cuwheel.core.files import sha256_of
from cuwheel.fetch.fetcher import Fetcher
from cuwheel.fetch.locations import name_of, parse_location
from cuwheel.fetch.request import DownloadRequest
from cuwheel.manifest.directory import record_wheels
from tests.support.server import Reply, Server
from tests.support.wheels import make_wheel

linux_only = pytest.mark.skipif(os.name == "nt", reason="needs Linux")
windows_only = pytest.mark.skipif(os.name != "nt", reason="needs Windows; scripts/test_wine.py runs it")


def pure_wheel(directory, name="demo", version="1.0", **more):
    """A wheel that fits every machine."""
    return make_wheel(directory, name, version, **{"tag": "py3-none-any", "libraries": {}} | more)


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def fetch_file(source, sha256):
    location = parse_location(source)
    with Fetcher() as fetcher:
        return fetcher.fetch(DownloadRequest(name_of(location), sha256, None, (location,)))


def write_manifest(path, wheels, sources=(), **more):
    """As a person writes one: names and hashes only."""
    entries = [{"file": wheel.name, "sha256": sha256_of(wheel)} for wheel in wheels]
    path.write_text(json.dumps({"sources": list(map(str, sources)), "wheels": entries} | more))
    return path


@dataclass(frozen=True)
class Dist:
    """A directory as `cuwheel build` leaves it."""

    directory: Path

    def __fspath__(self):
        return str(self.directory)

    def __str__(self):
        return str(self.directory)

    def add(self, name="demo", version="1.0", *, variant="", **more):
        wheel = pure_wheel(self.directory / variant, name, version, **more)
        record_wheels(self.directory, [wheel])
        return wheel

    def clear(self):
        for wheel in list(self.directory.rglob("*.whl")):
            wheel.unlink()
        return self


class PackageIndex(Server):
    """The simple API, over the wheels in a directory."""

    def __init__(self, directory):
        super().__init__(directory)
        self.intercept = self._page

    def add(self, name, version="1.0", **more):
        return pure_wheel(self.directory, name, version, **more)

    @property
    def asked_for(self):
        return {each.path.split("/")[1] for each in self.requests if each.path.startswith("simple/")}

    def _page(self, request):
        if not request.path.startswith("simple/"):
            return None
        wheels = self.directory.glob(f"{request.path.split('/')[1].replace('-', '_')}-*.whl")
        links = "".join(f'<a href="/{each.name}#sha256={sha256_of(each)}">.</a>' for each in wheels)
        return Reply(200, {"Content-Type": "text/html"}, f"<!DOCTYPE html>{links}".encode())
