"""A stand-in for the Hugging Face Hub on loopback, which the real huggingface_hub client talks to.

It has two origins, as the Hub has: the API, and the storage that LFS uploads and downloads go to.
It speaks Git LFS and not Xet.
"""

import base64
import hashlib
import json
import re
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

TOKEN = "hf_stand_in"
REPO = "maker/wheels"

_PAGE = 50
_REPO = r"(?P<repo>[^/]+/[^/]+)"


class Request(NamedTuple):
    method: str
    origin: str
    path: str
    query: dict
    token: str | None
    body: bytes


class Reply(NamedTuple):
    status: int = 200
    body: object = b""
    """Bytes, or else data for JSON."""
    headers: dict | None = None


DROP = Reply(0)
"""Close the connection without an answer."""


class Commit(NamedTuple):
    id: str
    summary: str
    files: dict


@dataclass
class Trap:
    pattern: str
    times: int
    reply: Reply | None
    action: object


@dataclass
class Hub:
    url: str = ""
    storage_url: str = ""
    datasets: dict = field(default_factory=dict)
    """Each dataset's commits, oldest first."""
    private: set = field(default_factory=set)
    objects: dict = field(default_factory=dict)
    log: list = field(default_factory=list)
    """Pairs of a request and the status that it got."""
    use_lfs: bool = True
    _traps: list = field(default_factory=list)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def commit(self, changes, repo=REPO, summary="Edit on the web"):
        """Add files, or delete those given as None. The dataset is made if need be."""
        with self._lock:
            history = self.datasets.setdefault(repo, [])
            files = (history[-1].files if history else {}) | changes
            files = {path: data for path, data in files.items() if data is not None}
            name = hashlib.sha1(f"{repo} {len(history)}".encode()).hexdigest()
            history.append(Commit(name, summary, files))
            return name

    def head(self, repo=REPO):
        return self.datasets[repo][-1]

    def copy_to(self, directory, repo=REPO):
        for path, data in self.head(repo).files.items():
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            (directory / path).write_bytes(data)
        return directory

    def fail(self, pattern, reply, times=1, *, takes_effect=False):
        """Answer the next requests whose "METHOD /path" holds `pattern` with `reply`."""
        self._traps.append(Trap(pattern, times, reply, self._route if takes_effect else None))

    def before(self, pattern, action, times=1):
        """Call `action` just before such requests are served."""
        self._traps.append(Trap(pattern, times, None, lambda request: action()))

    def statuses(self, pattern):
        return [
            status for request, status in self.log if re.search(pattern, f"{request.method} {request.path}")
        ]

    def answer(self, request):
        reply = self._trapped(request) or self._route(request)
        self.log.append((request, reply.status))
        return reply

    def _trapped(self, request):
        with self._lock:
            line = f"{request.method} {request.path}"
            trap = next((each for each in self._traps if each.times and re.search(each.pattern, line)), None)
            if trap is None:
                return None
            trap.times -= 1
        if trap.action:
            trap.action(request)
        return trap.reply

    def _route(self, request):
        for pattern, handle in self._routes()[request.origin].items():
            if match := re.fullmatch(pattern, f"{request.method} {request.path}"):
                parts = {name: unquote(value) for name, value in match.groupdict(default="main").items()}
                with self._lock:
                    return self._refusal(request, parts) or handle(request, **parts)
        return Reply(404)

    def _routes(self):
        return {
            "hub": {
                "POST /api/repos/create": self._create,
                "POST /api/validate-yaml": lambda request: Reply(200, {}),
                f"GET /api/datasets/{_REPO}(?:/revision/(?P<revision>.+))?": self._info,
                f"GET /api/datasets/{_REPO}/tree/(?P<revision>[^/]+)": self._tree,
                f"(?:GET|HEAD) /datasets/{_REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)": self._resolve,
                f"POST /api/datasets/{_REPO}/preupload/main": self._preupload,
                rf"POST /datasets/{_REPO}\.git/info/lfs/objects/batch": self._batch,
                f"POST /api/datasets/{_REPO}/commit/main": self._commit,
            },
            "storage": {r"PUT /(?P<oid>\w+)": self._store, r"(?:GET|HEAD) /(?P<oid>\w+)": self._serve},
        }

    def _refusal(self, request, parts):
        if request.origin == "storage":
            return Reply(400, b"the token was sent to the storage") if request.token else None
        if request.token not in (None, TOKEN):
            return Reply(401, {}, {"X-Error-Message": "Invalid credentials in Authorization header"})
        if request.method == "POST" and not request.token:
            return Reply(401, {}, {"X-Error-Message": "Invalid username or password."})
        repo = parts.get("repo")
        if repo and (repo not in self.datasets or (repo in self.private and not request.token)):
            return Reply(404 if request.token else 401, {}, {"X-Error-Code": "RepoNotFound"})
        if "revision" in parts and not self._at(repo, parts["revision"]):
            return Reply(404, {}, {"X-Error-Code": "RevisionNotFound"})
        return None

    def _at(self, repo, revision):
        return next((each for each in reversed(self.datasets[repo]) if revision in ("main", each.id)), None)

    def _is_lfs(self, path):
        return self.use_lfs and path.endswith(".whl")

    def _create(self, request):
        asked = json.loads(request.body)
        repo = f"{asked['organization']}/{asked['name']}"
        existed = repo in self.datasets
        if not existed:
            self.commit(
                {".gitattributes": b"*.bin filter=lfs diff=lfs merge=lfs -text\n"}, repo, "initial commit"
            )
            if asked.get("visibility") == "private" or asked.get("private"):
                self.private.add(repo)
        return Reply(409 if existed else 200, {"url": f"{self.url}/datasets/{repo}"})

    def _info(self, request, repo, revision):
        return Reply(200, {"id": repo, "sha": self._at(repo, revision).id})

    def _tree(self, request, repo, revision):
        files = self._at(repo, revision).files
        directories = sorted({path.rpartition("/")[0] for path in files} - {""})
        entries = [{"type": "directory", "path": path, "oid": "0" * 40} for path in directories]
        for path, data in sorted(files.items()):
            entry = {"type": "file", "path": path, "size": len(data), "oid": _blob_id(data)}
            if self._is_lfs(path):
                lfs = {"oid": _sha256(data), "size": len(data), "pointerSize": 130}
                entry |= {"oid": _blob_id(json.dumps(lfs).encode()), "lfs": lfs}
            entries.append(entry)
        start = int(request.query.get("cursor", ["0"])[0])
        more = {"Link": f'<{self.url}{request.path}?cursor={start + _PAGE}>; rel="next"'}
        return Reply(200, entries[start : start + _PAGE], more if start + _PAGE < len(entries) else {})

    def _resolve(self, request, repo, revision, path):
        data = self._at(repo, revision).files.get(path)
        if data is None:
            return Reply(404, b"", {"X-Error-Code": "EntryNotFound"})
        if not self._is_lfs(path):
            return Reply(200, data, {"Content-Type": "text/plain; charset=utf-8"})
        self.objects[_sha256(data)] = data
        return Reply(302, b"", {"Location": f"{self.storage_url}/{_sha256(data)}?signature=secret"})

    def _preupload(self, request, repo):
        files = []
        for path in (file["path"] for file in json.loads(request.body)["files"]):
            lfs, known = self._is_lfs(path), self.head(repo).files.get(path)
            oid = None if known is None else _sha256(known) if lfs else _blob_id(known)
            ignored = b"*.whl" in self.head(repo).files.get(".gitignore", b"") and path.endswith(".whl")
            mode = "lfs" if lfs else "regular"
            files.append({"path": path, "uploadMode": mode, "shouldIgnore": ignored, "oid": oid})
        return Reply(200, {"files": files})

    def _batch(self, request, repo):
        objects = json.loads(request.body)["objects"]
        for each in objects:
            if each["oid"] not in self.objects:
                each["actions"] = {"upload": {"href": f"{self.storage_url}/{each['oid']}?signature=secret"}}
        return Reply(200, {"transfer": "basic", "objects": objects})

    def _store(self, request, oid):
        if _sha256(request.body) != oid:
            return Reply(400, b"the bytes do not have that hash")
        self.objects[oid] = request.body
        return Reply()

    def _serve(self, request, oid):
        return Reply(200, self.objects[oid], {"Content-Type": "application/octet-stream"})

    def _commit(self, request, repo):
        header, *lines = map(json.loads, request.body.splitlines())
        if header["value"].get("parentCommit") not in (None, self.head(repo).id):
            return Reply(412, {"error": "The branch was updated since you opened this page."})
        changes = {}
        for kind, value in ((line["key"], line["value"]) for line in lines):
            if kind == "lfsFile" and value["oid"] not in self.objects:
                return Reply(422, {"error": "An LFS pointer names a file that was not uploaded."})
            data = self.objects[value["oid"]] if kind == "lfsFile" else base64.b64decode(value["content"])
            changes[value["path"]] = data
        name = self.commit(changes, repo, header["value"]["summary"])
        return Reply(200, {"commitOid": name, "commitUrl": f"{self.url}/datasets/{repo}/commit/{name}"})


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        url = urlsplit(self.path)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.server.origin, url.path, parse_qs(url.query), token, body)
        reply = self.server.hub.answer(request)
        if reply == DROP:
            return
        raw = isinstance(reply.body, bytes)
        data = reply.body if raw else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        kind = {} if raw else {"Content-Type": "application/json"}
        for name, value in (kind | {"Content-Length": len(data)} | (reply.headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = do_PUT = _handle  # noqa: N815 (http.server chooses these names)

    def log_message(self, *_):
        pass


@contextmanager
def running(server):
    """Serve in a thread, and yield the server's URL."""
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _origin(hub, name):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.hub, server.origin = hub, name
    return running(server)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """An empty Hub, which this process and its children are signed in to. The test runs in `tmp_path`."""
    from huggingface_hub import constants

    stand_in = Hub()
    with _origin(stand_in, "hub") as stand_in.url, _origin(stand_in, "storage") as stand_in.storage_url:
        monkeypatch.chdir(tmp_path)
        for name in ("HF_OIDC_RESOURCE", "HF_HUB_OFFLINE", "HUGGING_FACE_HUB_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf-home"))
        monkeypatch.setenv("HF_ENDPOINT", stand_in.url)
        monkeypatch.setenv("HF_HUB_DISABLE_XET", "1")
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        # The client read its variables when it was imported.
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "hf-home/token"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(socket, "getaddrinfo", _loopback_only)
        yield stand_in


def _loopback_only(host, *rest, look_up=socket.getaddrinfo, **named):
    """A call that overlooks HF_ENDPOINT must fail the test, and not reach the real Hub."""
    if host != "127.0.0.1":
        pytest.fail(f"a test of the stand-in asked for {host}")
    return look_up(host, *rest, **named)


def _sha256(data):
    return hashlib.sha256(data).hexdigest()


def _blob_id(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
