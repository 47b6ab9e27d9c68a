"""A real HTTP server on loopback, with ranges and with the faults that downloads meet."""

import io
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

_CHUNK = 256 << 10


@dataclass
class Reply:
    """What to answer in place of a file."""

    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes = b""


@dataclass
class Request:
    path: str
    query: str
    headers: dict
    time: float

    @property
    def start(self):
        """The first byte that it asks for."""
        match = re.match(r"bytes=(\d+)", self.headers.get("Range", ""))
        return int(match[1]) if match else 0


class Server:
    """Serves `files`, which maps paths to bytes or to a Path, and else the files below `directory`.

    Set the attributes at any time. It also answers as an HTTP proxy for any host, from the same files.
    """

    def __init__(self, directory=None, *, tls=None):
        self.directory = directory
        self.files = {}
        self.requests = []
        self.sent = 0
        self.ranges = True
        self.lengths = True
        self.cut_after = None
        """Drop each connection after this many bytes of a body."""
        self.budget = None
        """Drop every connection once `sent` has reached this."""
        self.rate = None
        """Bytes a second on each connection."""
        self.trickle = None
        """Seconds before each byte of a body. The connection is dropped after a hundred."""
        self.intercept = lambda request: None
        """Returns a Reply, or None to serve the file."""
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self._http = _QuietServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def open(self, path):
        held = self.files.get(path)
        if held is None and self.directory and ".." not in path and (self.directory / path).is_file():
            held = self.directory / path
        if held is None:
            return None
        return held.open("rb") if isinstance(held, Path) else io.BytesIO(held)

    def count(self, *, sent=0, connections=0):
        with self._lock:
            self.sent += sent
            self._at_once += connections
            self.most_at_once = max(self.most_at_once, self._at_once)


class _QuietServer(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        owner, url = self.server.owner, urlsplit(self.path)
        request = Request(unquote(url.path)[1:], url.query, dict(self.headers), time.monotonic())
        owner.requests.append(request)
        if reply := owner.intercept(request):
            self._reply(reply)
        elif stream := owner.open(request.path):
            with stream:
                self._file(owner, stream)
        else:
            self._reply(Reply(404))

    do_HEAD = do_GET  # noqa: N815

    def _reply(self, reply):
        self._head(reply.status, {"Content-Length": len(reply.body)} | reply.headers)
        if self.command == "GET":
            self.wfile.write(reply.body)

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _file(self, owner, stream):
        size = stream.seek(0, io.SEEK_END)
        span = range(size)
        headers = {"Cache-Control": "max-age=31536000, immutable", "ETag": f'"{size}"'}
        headers |= {"Accept-Ranges": "bytes"} if owner.ranges else {}
        if asked := owner.ranges and re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            span = span[int(asked[1]) : int(asked[2] or size) + 1]
            if not span:
                return self._reply(Reply(416, {"Content-Range": f"bytes */{size}"}))
            headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
        headers |= {"Content-Length": len(span)} if owner.lengths else {"Connection": "close"}
        self._head(206 if asked else 200, headers)
        if self.command == "HEAD":
            return None
        owner.count(connections=1)
        try:
            return self._body(owner, stream, span)
        finally:
            owner.count(connections=-1)

    def _body(self, owner, stream, span):
        if owner.trickle:
            stream.seek(span.start)
            for _ in span[:100]:
                time.sleep(owner.trickle)
                self.wfile.write(stream.read(1))
            self.close_connection = True
            return
        began, done = time.monotonic(), 0
        while done < len(span):
            count = min(_CHUNK, len(span[: owner.cut_after]) - done)
            if owner.budget is not None:
                count = min(count, owner.budget - owner.sent)
            if count <= 0:
                self.close_connection = True
                return
            if owner.rate:
                time.sleep(max(0, began + (done + count) / owner.rate - time.monotonic()))
            owner.count(sent=count)
            self.connection.sendfile(stream, span.start + done or stream.seek(0), count)
            done += count
