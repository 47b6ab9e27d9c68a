"""Stand-ins on loopback for the four kinds of channel, each with its real host's shape and limits."""

import hashlib
import json
import re
import zipfile
from html import escape
from pathlib import Path
from urllib.parse import parse_qs, quote

from cuwheel.core.files import sha256_of
from tests.support.server import Reply, Server


class Publisher(Server):
    """Lists what `add` is given. A wheel that is only named is listed and not served."""

    kind = None

    def __init__(self, **more):
        super().__init__(**more)
        self.listed = []
        self.hashes = True
        self.headers = {}
        """More headers for each listing."""
        self.fault = lambda request: None
        """Returns a Reply in place of the real one, or None."""
        self.intercept = lambda request: self.fault(request) or self.answer(request)

    def add(self, wheel, directory="v1", *, sha256=None):
        name, is_file = Path(wheel).name, isinstance(wheel, Path)
        entry = {
            "name": name,
            "path": f"{directory}/{name}" if directory else name,
            "directory": directory,
            "file": wheel if is_file else None,
            "sha256": sha256 or (sha256_of(wheel) if is_file and self.hashes else None),
            "size": wheel.stat().st_size if is_file else 1 << 20,
        }
        self.listed.append(entry)
        if is_file:
            self.files[self.served_at(entry)] = wheel
        return wheel

    def served_at(self, entry):
        return f"files/{entry['path']}"

    def entry(self, name="example", **more):
        """Its line in a channels file."""
        return {"name": name, "kind": self.kind, "url": self.source, "trust": "official", **more}

    @property
    def listings(self):
        return [each for each in self.requests if ".whl" not in each.path]

    def touched(self):
        """The names of the wheels of which anything was asked."""
        return {re.sub(r".*/|\.metadata$", "", each.path) for each in self.requests if ".whl" in each.path}

    def downloaded(self):
        """The names of the wheels of which more than half was asked for."""
        return {each["name"] for each in self.listed if self._asked_of(each) > each["size"] / 2}

    def _asked_of(self, entry):
        spans = (each.headers.get("Range") for each in self.requests if each.path == self.served_at(entry))
        ends = (map(int, span[6:].split("-")) if span else (0, entry["size"]) for span in spans)
        return sum(last - first for first, last in ends)

    def page(self, request, body, content_type="text/html", **headers):
        body = (body if isinstance(body, str) else json.dumps(body)).encode()
        headers |= {"ETag": f'"{hashlib.sha256(body).hexdigest()[:16]}"', **self.headers}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return Reply(304, headers)
        return Reply(200, {"Content-Type": content_type, **headers}, body)

    def paged(self, request, items, size):
        """One page of `items`, and the header that leads to the next."""
        number = int(parse_qs(request.query).get("page", [1])[0])
        query = re.sub(r"&page=\d+", "", request.query)
        link = f'<{self.url}/{request.path}?{query}&page={number + 1}>; rel="next"'
        return items[(number - 1) * size :][:size], {"Link": link} if len(items) > number * size else {}

    def anchor(self, entry, attributes=""):
        fragment = f"#sha256={entry['sha256']}" if entry["sha256"] else ""
        return (
            f'<a href="/files/{quote(entry["path"])}{fragment}"{attributes}>{escape(entry["path"])}</a><br>\n'
        )


class FlatPage(Publisher):
    kind = "find-links"

    @property
    def source(self):
        return f"{self.url}/wheels.html"

    @property
    def flags(self):
        return ["--find-links", self.source]

    def answer(self, request):
        is_page = request.path == "wheels.html"
        return self.page(request, "".join(map(self.anchor, self.listed))) if is_page else None


class SimpleIndex(Publisher):
    kind = "index"
    as_json = False
    metadata = False
    """PEP 658."""
    missing = 404

    @property
    def source(self):
        return f"{self.url}/simple"

    @property
    def flags(self):
        return ["--index", self.source]

    def answer(self, request):
        if request.path.endswith(".metadata") and self.metadata:
            return Reply(body=_metadata_of(self.files[request.path.removesuffix(".metadata")]))
        if not (project := re.fullmatch(r"simple/([a-z0-9-]+)/", request.path)):
            return None
        entries = [
            each
            for each in self.listed
            if each["name"].lower().startswith(f"{project[1].replace('-', '_')}-")
        ]
        if not entries:
            return Reply(self.missing)
        if self.as_json and "json" in request.headers["Accept"]:
            answer = {
                "meta": {"api-version": "1.1"},
                "name": project[1],
                "files": list(map(self._file, entries)),
            }
            return self.page(request, answer, "application/vnd.pypi.simple.v1+json")
        anchors = (self.anchor(each, self._attribute(each)) for each in entries)
        return self.page(request, f"<!DOCTYPE html><html><body>{''.join(anchors)}</body></html>")

    def _attribute(self, entry):
        return f' data-core-metadata="sha256={_metadata_hash(entry)}"' if self.metadata else ""

    def _file(self, entry):
        return {
            "filename": entry["name"],
            "url": f"../../files/{quote(entry['path'])}",
            "hashes": {"sha256": entry["sha256"]} if entry["sha256"] else {},
            "size": entry["size"],
            "core-metadata": self.metadata and {"sha256": _metadata_hash(entry)},
        }


class GitHub(Publisher):
    """The API and the download host. A directory is a release's tag, and the last added is the newest."""

    kind = "github"
    source = "owner/repo"
    flags = ("--channel", "github:owner/repo")

    def served_at(self, entry):
        return f"signed/{entry['path']}"

    def download_url(self, entry):
        return f"{self.url}/{self.source}/releases/download/{quote(entry['path'])}"

    def answer(self, request):
        if asset := re.fullmatch(rf"{self.source}/releases/download/(.+)", request.path):
            return Reply(302, {"Location": f"{self.url}/signed/{quote(asset[1])}?jwt=secret"})
        if not re.fullmatch(r"bytes=\d+-\d*", request.headers.get("Range", "bytes=0-")):
            return Reply(501)
        if not (asked := re.fullmatch(rf"repos/{self.source}/releases(?:/tags/(.+))?", request.path)):
            return None
        assets = {}
        for entry in self.listed:
            assets.setdefault(entry["directory"], []).append(self._asset(entry))
        releases = {tag: {"tag_name": tag, "draft": False, "assets": assets[tag]} for tag in reversed(assets)}
        if asked[1]:
            return self.page(request, releases[asked[1]], "application/json") if asked[1] in assets else None
        size = min(100, int(parse_qs(request.query).get("per_page", [30])[0]))
        items, headers = self.paged(request, list(releases.values()), size)
        return self.page(request, items, "application/json", **headers)

    def _asset(self, entry):
        return {
            "name": entry["name"],
            "state": "uploaded",
            "size": entry["size"],
            "digest": entry["sha256"] and f"sha256:{entry['sha256']}",
            "browser_download_url": self.download_url(entry),
        }


class HubTree(Publisher):
    kind = "hub"
    repository = "datasets/owner/wheels"
    per_page = 1000

    @property
    def source(self):
        return f"hf://{self.repository}"

    @property
    def flags(self):
        return ["--channel", self.source]

    def served_at(self, entry):
        return f"{self.repository}/resolve/main/{entry['path']}"

    def answer(self, request):
        typed = self.repository if self.repository.count("/") == 2 else f"models/{self.repository}"
        if not (asked := re.fullmatch(rf"api/{typed}/tree/main(?:/(.+))?", request.path)):
            return None
        is_recursive = parse_qs(request.query).get("recursive") == ["true"]
        below = [each for each in self.listed if each["path"].startswith(f"{asked[1]}/" if asked[1] else "")]
        entries = [{"type": "directory", "path": "v1", "size": 0, "oid": "1" * 40}]
        entries += [self._file(each) for each in below if is_recursive or not each["directory"]]
        items, headers = self.paged(request, entries, self.per_page)
        return self.page(request, items, "application/json", **headers)

    def _file(self, entry):
        lfs = {"lfs": {"oid": entry["sha256"], "size": entry["size"], "pointerSize": 134}}
        plain = {"type": "file", "path": entry["path"], "size": entry["size"], "oid": "2" * 40}
        return plain | (lfs if entry["sha256"] else {})


KINDS = (SimpleIndex, FlatPage, GitHub, HubTree)


def variables_for(publisher):
    return {"github": {"GITHUB_API_URL": publisher.url}, "hub": {"HF_ENDPOINT": publisher.url}}.get(
        publisher.kind, {}
    )


def _metadata_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(next(name for name in archive.namelist() if name.endswith("/METADATA")))


def _metadata_hash(entry):
    return hashlib.sha256(_metadata_of(entry["file"])).hexdigest()
