import functools
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.hub import hub, running

__all__ = ["hub"]


class StaticHost(SimpleHTTPRequestHandler):
    """Serves a directory's index.html, as GitHub Pages does. Below /json/ it serves index.json."""

    def translate_path(self, path):
        if path.startswith("/json/") and path.endswith("/"):
            path += "index.json"
        return super().translate_path(path.removeprefix("/json"))

    def guess_type(self, path):
        return "application/vnd.pypi.simple.v1+json" if path.endswith(".json") else super().guess_type(path)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path):
    """The URL of `tmp_path`. So a site lies below the top, as a project's does on GitHub Pages."""
    handler = functools.partial(StaticHost, directory=tmp_path)
    with running(ThreadingHTTPServer(("127.0.0.1", 0), handler)) as url:
        yield url
