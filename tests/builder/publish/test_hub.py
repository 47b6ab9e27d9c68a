"""Publishing through the Hub's faults."""

import time
from pathlib import Path

import pytest
from huggingface_hub import _commit_api

from tests.support.dists import add_wheel
from tests.support.hub import DROP, REPO, TOKEN, Reply

PUBLISH = ("publish", "dist", "--repo", REPO, "--create")
EVERY_REQUEST = [
    f"GET /api/datasets/{REPO}$",
    "/tree/",
    "/resolve/",
    "/repos/create",
    "/validate-yaml",
    "/preupload/",
    "/objects/batch",
    "^PUT",
    "/commit/",
]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """Record the waits, ours and the client's, in place of taking them."""
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


@pytest.fixture
def wheel(hub):
    return add_wheel(Path("dist"))


@pytest.mark.parametrize("request_", EVERY_REQUEST)
def test_a_rate_limit_is_waited_out(hub, cli, wheel, waits, request_):
    hub.fail(request_, Reply(429, {}, {"RateLimit": '"api";r=0;t=55'}))

    assert cli(*PUBLISH).status == 0

    assert 429 in hub.statuses(request_)
    assert 55 <= sum(waits) <= 56
    assert wheel in hub.head().files


@pytest.mark.parametrize("reply", [DROP, Reply(502, b"<html>Bad gateway</html>")], ids=["dropped", "502"])
@pytest.mark.parametrize("request_", EVERY_REQUEST)
def test_a_passing_fault_is_survived(hub, cli, wheel, request_, reply):
    hub.fail(request_, reply)

    result = cli(*PUBLISH)

    assert result.status == 0, result.err
    assert reply.status in hub.statuses(request_)
    assert len(hub.datasets[REPO]) == 2
    assert "signature" not in result.err


def test_a_commit_whose_answer_is_lost_is_not_made_twice(hub, cli, wheel):
    hub.fail("/commit/", DROP, takes_effect=True)

    result = cli(*PUBLISH)

    assert result.status == 0
    assert len(hub.datasets[REPO]) == 2
    assert hub.head().id in result.out


def test_an_interrupted_upload_goes_on_where_it_was(hub, cli, wheel):
    hub.fail("/commit/", Reply(503), times=5)

    failed = cli(*PUBLISH)

    assert failed.status == 5
    assert "Run the same command again" in failed.err
    assert wheel not in hub.head().files
    assert cli(*PUBLISH).status == 0
    assert hub.statuses("^PUT") == [200]


def test_a_refused_upload_shows_neither_signature_nor_token(hub, cli, wheel):
    hub.fail("^PUT", Reply(403), times=9)

    result = cli(*PUBLISH)

    assert result.status == 5
    assert "403" in result.err
    assert "secret" not in result.err
    assert TOKEN not in result.err


@pytest.mark.parametrize("token", ["", "hf_wrong"])
def test_a_missing_or_wrong_token_is_named(hub, cli, wheel, monkeypatch, token):
    hub.commit({})
    monkeypatch.setenv("HF_TOKEN", token)

    result = cli(*PUBLISH)

    assert result.status == 5
    assert "HF_TOKEN" in result.err


def test_a_wait_of_hours_is_not_taken(hub, cli, wheel, waits):
    hub.fail("/commit/", Reply(429, {}, {"Retry-After": "7200"}))

    assert cli(*PUBLISH).status == 5
    assert not waits


def test_a_card_that_the_hub_refuses_is_explained(hub, cli, wheel):
    hub.fail("/validate-yaml", Reply(400, {"errors": [{"message": "license must be one of"}]}))

    result = cli(*PUBLISH)

    assert result.status == 5
    assert "license must be one of" in result.err


def test_the_servers_text_does_not_drive_the_terminal(hub, cli, wheel):
    hub.fail("/validate-yaml", Reply(200, {"warnings": [{"message": "\x1b[2Jwarned"}]}))
    hub.fail("/commit/", Reply(400, {"error": "\x1b]0;refused\x07"}))

    result = cli(*PUBLISH)

    assert result.status == 5
    assert "warned" in result.err
    assert "refused" in result.err
    assert "\x1b" not in result.err


@pytest.mark.parametrize("error", [ConnectionError, TimeoutError])
def test_a_network_fault_of_the_xet_uploader_is_tried_again(hub, cli, wheel, monkeypatch, error):
    """Xet cannot be pointed at the stand-in, so its error is raised where the client would call it."""
    upload, faults = _commit_api._upload_files, [error("Network error: error sending request")]

    def flaky(**arguments):
        if faults:
            raise faults.pop()
        return upload(**arguments)

    monkeypatch.setattr(_commit_api, "_upload_files", flaky)
    result = cli(*PUBLISH)

    assert (result.status, faults) == (0, []), result.err
    assert wheel in hub.head().files
