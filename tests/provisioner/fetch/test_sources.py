from pathlib import Path

import pytest

from cuwheel.errors import InputError
from cuwheel.fetch.sources import child, resolve, shown

HUB = "http://127.0.0.1:1"


@pytest.mark.parametrize(
    ("given", "address"),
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
def test_the_download_address(monkeypatch, given, address):
    monkeypatch.setenv("HF_ENDPOINT", HUB)
    assert resolve(given) == address


def test_a_relative_source_starts_beside_its_manifest(tmp_path):
    assert resolve("..\\dist", Path("a")) == Path("a/../dist")
    assert resolve(tmp_path.as_uri(), Path("a")) == tmp_path
    assert child(resolve(".", "https://host.example/w"), "a+b.whl") == "https://host.example/w/a%2Bb.whl"


@pytest.mark.parametrize("given", ["/etc", "file:///etc", "../../../etc"])
def test_a_manifest_from_a_server_cannot_name_this_machines_files(given):
    assert resolve(given, "https://host.example/w") == "https://host.example/etc"


@pytest.mark.parametrize("given", ["", "ftp://host", "http://", "http://host:port", "http://[", "a\nb"])
def test_what_is_no_source(given):
    with pytest.raises(InputError):
        resolve(given)


def test_messages_show_neither_password_nor_signature():
    assert shown("https://me:secret@host.example/a?signature=secret") == "https://host.example/a"
