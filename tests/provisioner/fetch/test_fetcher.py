"""Downloads from a real server that misbehaves."""

import gzip
import hashlib
import itertools
import ssl
import subprocess
import sys
import threading
import time

import pytest
import trustme

from cuwheel.core.errors import IntegrityError, TransferError
from cuwheel.fetch import client
from cuwheel.fetch.fetcher import Fetcher
from cuwheel.fetch.request import DownloadRequest
from cuwheel.fetch.store import Store
from tests.support.pipelines import fetch_file, noise
from tests.support.server import Reply, Server

pytestmark = pytest.mark.integration

DATA = noise(2 << 20)
SHA256 = hashlib.sha256(DATA).hexdigest()
PROBE = 1024
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{SHA256}\nsize {len(DATA)}\n".encode()


@pytest.fixture
def server(server):
    server.files["file"] = DATA
    return server


def fetch(*servers, size=None, notes=None, **options):
    heard = [] if notes is None else notes
    with Fetcher(
        lambda progress: progress.step == "note" and heard.append(progress.text), **options
    ) as fetcher:
        wanted = DownloadRequest("file", SHA256, size, tuple(f"{each.url}/file" for each in servers))
        ((_, path),) = fetcher.fetch_all([wanted])
    return path.read_bytes()


def stored():
    return [path.name for path in Store.pinned().root.glob("*/*")]


def test_a_large_file_comes_over_several_connections_and_no_byte_twice(server):
    server.rate = 1 << 20
    assert fetch(server) == DATA
    assert server.most_at_once >= 4
    assert (server.sent, stored()) == (len(DATA) + PROBE, ["file"])


def test_several_files_come_at_once(server):
    server.ranges = False
    all_asked = threading.Barrier(3, timeout=30)
    server.intercept = lambda _: None if all_asked.wait() >= 0 else Reply(500)
    server.files |= {name: name.encode() for name in "abc"}
    wanted = [
        DownloadRequest(name, hashlib.sha256(name.encode()).hexdigest(), 1, (f"{server.url}/{name}",))
        for name in "abc"
    ]
    with Fetcher() as fetcher:
        assert sorted(path.read_text() for _, path in fetcher.fetch_all(wanted)) == ["a", "b", "c"]


@pytest.mark.parametrize("lengths", [True, False])
def test_a_server_without_ranges_is_asked_once(server, lengths):
    server.ranges, server.lengths = False, lengths
    assert fetch(server) == DATA
    assert len(server.requests) == 1


def test_a_server_that_stops_honouring_ranges(server):
    server.intercept = lambda request: Reply(200, body=DATA) if len(server.requests) > 1 else None
    assert fetch(server) == DATA


@pytest.mark.parametrize("cut_after", [128 << 10, 20_000])
def test_connections_that_keep_dropping_lose_no_byte(server, cut_after):
    server.cut_after = cut_after
    assert fetch(server) == DATA
    assert server.sent == len(DATA) + PROBE


def test_a_dead_connection_is_incomplete_and_the_next_run_goes_on(server):
    server.budget = len(DATA) // 2
    with pytest.raises(TransferError, match="incomplete") as caught:
        fetch(server)
    assert "hash" not in str(caught.value)
    server.budget, server.sent = None, 0
    assert fetch(server) == DATA
    assert server.sent < len(DATA) * 0.8


def test_a_killed_download_goes_on_and_leaves_nothing_over(server):
    data = server.files["large"] = noise(1 << 20) * 6
    sha256, server.rate = hashlib.sha256(data).hexdigest(), 4 << 20
    code = f"from tests.support.pipelines import fetch_file; fetch_file('{server.url}/large', '{sha256}')"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while server.sent < len(data) * 0.6 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    server.rate, server.requests = None, []
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert max(request.start for request in server.requests) > 0
    assert stored() == ["large"]


def test_bytes_left_by_a_wrong_source_are_not_blamed_on_the_right_one(server, mirror):
    mirror.files["file"], mirror.budget = noise(len(DATA), seed=1), len(DATA) // 2
    assert fetch(mirror, server) == DATA


def test_a_signed_redirect_that_expires_is_asked_for_again(server, mirror):
    signatures = itertools.count()
    mirror.intercept = lambda _: Reply(302, {"Location": f"{server.url}/file?signature={next(signatures)}"})
    server.intercept = lambda request: Reply(403) if request.query in ("signature=3", "signature=4") else None
    server.cut_after = 200_000
    assert fetch(mirror) == DATA


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize(
    ("body", "cause"), [(LFS_POINTER, "Git LFS pointer"), (b"\n<!DOCTYPE html><p>Sign in", "web page")]
)
def test_a_stand_in_is_named_and_the_next_source_tried(server, mirror, body, cause, ranges):
    mirror.files["file"], mirror.ranges, notes = body, ranges, []
    with pytest.raises(TransferError, match=cause):
        fetch(mirror, size=len(DATA))
    assert fetch(mirror, server, notes=notes) == DATA
    assert cause in notes[0]


def test_other_bytes_are_refused_and_the_next_source_tried(server, mirror):
    mirror.files["file"] = noise(len(DATA), seed=1)
    with pytest.raises(IntegrityError, match=f"the pinned one is {SHA256}"):
        fetch(mirror)
    assert stored() == []
    assert fetch(mirror, server) == DATA


@pytest.mark.parametrize("lengths", [True, False])
def test_more_bytes_than_pinned_are_cut_off(server, lengths):
    server.files["file"], server.ranges, server.lengths = DATA * 40, False, lengths
    with pytest.raises(IntegrityError, match="2,097,152"):
        fetch(server, size=len(DATA))
    assert server.sent < len(DATA) * 20
    assert stored() == []


@pytest.mark.parametrize("header", [{"Retry-After": 1}, {"RateLimit": '"resolvers";r=0;t=1'}])
def test_it_waits_as_long_as_it_is_told(server, header):
    server.intercept = lambda _: Reply(429, header) if len(server.requests) == 1 else None
    notes = []
    assert fetch(server, notes=notes) == DATA
    assert server.requests[1].time - server.requests[0].time >= 0.95
    assert "Waiting 1 s" in notes[0]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(429, {"Retry-After": 7200}), "asks for a wait of 120 minutes"),
        (Reply(429), "limits requests"),
        (Reply(402, {"X-Error-Code": "EgressLimitReached"}), "quota is used up"),
        (Reply(403, {"X-Error-Code": "GatedRepo"}), "gated"),
        (Reply(503), "busy"),
        (Reply(404), "no such file"),
        (Reply(302, {"Location": "/file"}), "redirect"),
    ],
)
def test_a_refusal_is_named_and_not_remembered(server, reply, cause):
    server.intercept = lambda _: reply
    with pytest.raises(TransferError, match=cause):
        fetch(server)
    server.intercept = lambda _: None
    assert fetch(server) == DATA


def test_a_dead_mirror_is_left(server):
    with Server() as dead:
        pass
    assert fetch(dead, server) == DATA


def test_a_cached_file_needs_no_request(server):
    fetch(server)
    server.requests.clear()
    assert fetch(server) == fetch(server, offline=True) == DATA
    assert server.requests == []


def test_offline_with_no_copy_asks_nobody(server):
    with pytest.raises(TransferError, match="without --offline"):
        fetch(server, offline=True)
    assert server.requests == []


def test_a_damaged_cached_file_is_healed(server):
    fetch_file(f"{server.url}/file", SHA256).write_bytes(DATA[::-1])
    notes = []
    assert fetch(server, notes=notes) == DATA
    assert ("is damaged" in notes[0], stored()) == (True, ["file"])


def test_processes_that_want_one_file_download_it_once(server):
    server.rate = 2 << 20
    code = f"from tests.support.pipelines import fetch_file; fetch_file('{server.url}/file', '{SHA256}')"
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert server.sent == len(DATA) + PROBE


def test_the_hubs_token_goes_to_the_hub_alone_and_is_never_shown(server, mirror, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", mirror.url)
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    mirror.intercept = lambda _: Reply(302, {"Location": f"{server.url}/file?signature=secret"})
    assert fetch_file("hf://datasets/me/wheels@v1/a+b", SHA256).read_bytes() == DATA
    assert mirror.requests[0].path == "datasets/me/wheels/resolve/v1/a+b"
    assert {request.headers.get("Authorization") for request in mirror.requests} == {"Bearer hf_secret"}
    assert {request.headers.get("Authorization") for request in server.requests} == {None}
    server.intercept = lambda _: Reply(403)
    with pytest.raises(TransferError) as caught:
        fetch_file("hf://datasets/me/wheels@v1/a+b", "0" * 64)
    assert "secret" not in str(caught.value)


def test_a_proxy_is_used(server, mirror, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    monkeypatch.delenv("NO_PROXY")
    assert fetch(mirror) == DATA
    assert mirror.requests == []


@pytest.mark.parametrize("setting", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_certificate_is_checked_and_an_authority_may_be_added(
    loopback_only, monkeypatch, tmp_path, setting
):
    monkeypatch.setattr(client, "FIRST_PAUSES", ())
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with Server(tls=context) as secure:
        secure.files["file"] = DATA
        with pytest.raises(TransferError, match="certificate is not trusted"):
            fetch(secure)
        monkeypatch.setenv(setting, str(tmp_path / "authority.pem"))
        assert fetch(secure) == DATA


@pytest.mark.parametrize("ranges", [True, False])
def test_a_mirror_that_trickles_is_left(server, mirror, monkeypatch, ranges):
    monkeypatch.setattr(client, "SLOW_SECONDS", 0.3, raising=False)
    mirror.files["file"], mirror.ranges, mirror.trickle, notes = DATA, ranges, 0.02, []
    assert fetch(mirror, server, notes=notes) == DATA
    assert ("too slow" in notes[0], len(mirror.requests)) == (True, 1)


def test_cloudflares_failure_is_tried_again(server):
    server.intercept = lambda _: Reply(522) if len(server.requests) == 1 else None
    assert fetch(server) == DATA


def test_githubs_expired_link_is_asked_for_again_from_the_original(server, mirror):
    mirror.intercept = lambda _: Reply(302, {"Location": f"{server.url}/file?jwt={len(mirror.requests)}"})
    server.intercept = lambda request: Reply(618) if request.query == "jwt=1" else None
    assert fetch(mirror) == DATA


@pytest.mark.parametrize("size", [None, len(DATA)])
def test_a_content_encoding_is_named_and_is_no_wrong_hash(server, size):
    server.intercept = lambda _: Reply(200, {"Content-Encoding": "gzip"}, gzip.compress(DATA))
    with pytest.raises(TransferError, match="Content-Encoding: gzip"):
        fetch(server, size=size)
