import hashlib
import io
import tarfile

import pytest

from cuwheel_builder.source.package_index import configured_index
from tests.support.server import Server


@pytest.fixture
def sdists(monkeypatch):
    """A package index on loopback. Call it with a name, a version and files to add an sdist."""

    def add(name, version, files, attributes=""):
        buffer, stem = io.BytesIO(), f"{name.replace('-', '_')}-{version}"
        info = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nSummary: Kernels of ours\n"
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for path, text in ({"PKG-INFO": info} | files).items():
                member = tarfile.TarInfo(f"{stem}/{path}")
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
        sha256, page = hashlib.sha256(buffer.getvalue()).hexdigest(), f"simple/{name}/"
        server.files[f"{stem}.tar.gz"] = buffer.getvalue()
        link = f'<a href="/{stem}.tar.gz#sha256={sha256}" {attributes}>{stem}.tar.gz</a>'
        server.files[page] = server.files.get(page, b"") + link.encode()
        return sha256

    with Server() as server:
        add.server = server
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{server.url}/simple")
        configured_index.cache_clear()
        yield add
    configured_index.cache_clear()
