"""Keep tests off the network.

Python's audit events cover this process. Other programs, and libraries that are not written in Python, are
given a proxy that forwards nothing. Either way the attempt is recorded, so the test fails even if the code
under test handles the error.
"""

import functools
import ipaddress
import os
import socketserver
import sys
import threading
from urllib.parse import urlsplit

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_USERS_PROXY = {name: value for name, value in os.environ.items() if name.upper() in _PROXY_VARIABLES}


class Guard:
    def __init__(self):
        self.attempts = []
        self._allowed = ()
        self._proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Refuse)
        self._proxy.daemon_threads, self._proxy.guard = True, self
        threading.Thread(target=self._proxy.serve_forever, daemon=True).start()
        sys.addaudithook(self._audit)

    def allow(self, hosts):
        """From now on, these and loopback are the only hosts."""
        self._allowed = hosts
        for name in [name for name in os.environ if name.upper() in _PROXY_VARIABLES]:
            del os.environ[name]
        proxy = f"http://127.0.0.1:{self._proxy.server_address[1]}"
        ours = dict.fromkeys(_PROXY_VARIABLES, proxy) | {"NO_PROXY": ",".join([*LOOPBACK, *hosts])}
        # Behind the user's own proxy the registries cannot be reached without it.
        os.environ.update(_USERS_PROXY if hosts and _USERS_PROXY else ours)

    def _audit(self, event, arguments):
        if event in ("socket.getaddrinfo", "socket.gethostbyname"):
            host = arguments[0]
        elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
            # An allowed host's name has become an IP address by now.
            host = None if self._allowed else arguments[1][0]
        else:
            return
        if host and not (_is_loopback(host) or host in self._allowed or (self._allowed and _USERS_PROXY)):
            self.attempts.append(str(host))
            raise OSError(f"tests may not connect to {host}")


class _Refuse(socketserver.StreamRequestHandler):
    def handle(self):
        if request := self.rfile.readline().decode(errors="replace").strip():
            self.server.guard.attempts.append(request)
            self.wfile.write(b"HTTP/1.1 403 Tests may not connect there\r\nContent-Length: 0\r\n\r\n")


def _is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@functools.cache
def index_hosts():
    from pip._internal.models.index import PyPI

    from cuwheel_builder.source.package_index import configured_index

    return (urlsplit(configured_index() or PyPI.simple_url).hostname or "", PyPI.file_storage_domain)


@functools.cache
def conda_hosts():
    import rattler

    channel = rattler.Channel(os.environ.get("CUWHEEL_CONDA_CHANNEL") or "conda-forge")
    return (urlsplit(channel.base_url).hostname or "",)
