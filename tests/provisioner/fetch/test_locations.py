from pathlib import Path

import pytest

from cuwheel.core.errors import InputError
from cuwheel.fetch.locations import join_location, parse_location, redacted

HUB = "http://127.0.0.1:1"


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("hf://datasets/me/w", f"{HUB}/datasets/me/w/resolve/main"),
        ("hf://datasets/me/w@refs/pr/1/sub", f"{HUB}/datasets/me/w/resolve/refs%2Fpr%2F1/sub"),
        ("hf://me/model@v1/a+b.whl", f"{HUB}/me/model/resolve/v1/a%2Bb.whl"),
        (f"{HUB}/datasets/me/w", f"{HUB}/datasets/me/w/resolve/main"),
        (f"{HUB}/datasets/me/w/blob/main/a.whl", f"{HUB}/datasets/me/w/resolve/main/a.whl"),
        (f"{HUB}/datasets/me/w/tree/main/sub", f"{HUB}/datasets/me/w/resolve/main/sub"),
        ("https://github.com/me/w/blob/main/a.whl", "https://github.com/me/w/raw/main/a.whl"),
        ("https://mirror.example/me/w/blob/a.whl#x", "https://mirror.example/me/w/blob/a.whl"),
    ],
)
def test_the_download_url(monkeypatch, given, url):
    monkeypatch.setenv("HF_ENDPOINT", HUB)
    assert parse_location(given) == url


def test_a_relative_source_starts_beside_its_manifest(tmp_path):
    assert parse_location("..\\dist", Path("a")) == Path("a/../dist")
    assert parse_location(tmp_path.as_uri(), Path("a")) == tmp_path
    assert (
        join_location(parse_location(".", "https://host.example/w"), "a+b.whl")
        == "https://host.example/w/a%2Bb.whl"
    )


@pytest.mark.parametrize("given", ["/etc", "file:///etc", "../../../etc"])
def test_a_manifest_from_a_server_cannot_name_this_machines_files(given):
    assert parse_location(given, "https://host.example/w") == "https://host.example/etc"


@pytest.mark.parametrize("given", ["", "ftp://host", "http://", "http://host:port", "http://[", "a\nb"])
def test_what_is_no_source(given):
    with pytest.raises(InputError):
        parse_location(given)


def test_messages_show_neither_password_nor_signature():
    assert redacted("https://me:secret@host.example/a?signature=secret") == "https://host.example/a"
