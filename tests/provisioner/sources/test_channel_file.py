"""The channels file, its URL templates, and pip's settings."""

import os

import pytest

from cuwheel.core.errors import InputError
from cuwheel.fetch import pip_config
from cuwheel.machine.model import Machine
from cuwheel.sources import channel_file
from cuwheel.sources.channel import Channel
from cuwheel.sources.channel_file import SHIPPED, load_channels, read_channels
from cuwheel.sources.channel_options import choose_channels
from cuwheel.sources.options import SearchOptions
from tests.support.channels import FlatPage, SimpleIndex
from tests.support.savings import SAVINGS

TEXT = """\
format: 1
allow: [Farm]
channels:
  - {name: farm, kind: github, trust: third-party, url: owner/repo@v1, packages: [Flash-Attn]}
  - name: mine
    kind: hub
    url: datasets/me/wheels
    variant: {torch: 2.7.0, cuda: cu128}
"""


@pytest.mark.parametrize("saving", SAVINGS)
def test_it_reads_the_same_however_it_was_saved(saving, channels_file):
    channels_file.write_bytes(SAVINGS[saving](TEXT))
    farm, mine = load_channels()
    assert (farm.packages, farm.trust, farm.is_trusted) == (("flash_attn",), "third-party", True)
    assert (mine.url, mine.trust, mine.variant[0].cuda) == ("hf://datasets/me/wheels", "user", "12.8")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("kind: hub", "kind: ftp", r":6: channels\[1\].kind: 'ftp' is not one of"),
        ("owner/repo@v1", "'https://host.example/owner/repo'", "is not like OWNER/REPO"),
        ("datasets/me/wheels", "me/{gpu}", "unknown placeholder {gpu}"),
        ("name: mine", "name: farm", "farm is already on line 4"),
        ("format: 1", "format: 2", "upgrade cuwheel"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, cause, channels_file):
    channels_file.write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_channels()


def test_the_users_file_adds_to_the_shipped_one_and_the_variable_replaces_both(tmp_path, monkeypatch):
    users = tmp_path / "channels.yaml"
    users.write_text("allow: mjun0812\nchannels: [{name: nunchaku, kind: find-links, url: my/wheels}]")
    monkeypatch.setattr(channel_file, "users_file", lambda: users)
    assert load_channels() == []
    monkeypatch.delenv("CUWHEEL_CHANNELS")
    channels = {each.name: each for each in load_channels()}
    assert channels.keys() == {each.name for each in read_channels(SHIPPED).channels}
    assert (channels["mjun0812"].is_trusted, channels["astral"].is_trusted) == (True, False)
    assert (channels["nunchaku"].url, channels["nunchaku"].is_shipped) == (str(tmp_path / "my/wheels"), False)
    assert "nunchaku" in channel_file.strangers_names(channels.values())


def test_each_shipped_channel_states_its_trust_and_its_packages():
    channels = read_channels(SHIPPED).channels
    assert {each.trust for each in channels} == {"official", "third-party"}
    assert all(each.packages for each in channels)
    assert all(each.url.startswith("https://") for each in channels if each.kind in ("index", "find-links"))
    assert {name for each in channels for name in each.not_on_index} == {"nunchaku", "cumesh", "simple_knn"}


@pytest.mark.parametrize(
    ("url", "cuda", "machine", "urls"),
    [
        ("{torch}+{cu}", (), {"torch": "2.9.1+cu130"}, [("2.9.1+cu130", "2.9.0+cu130")]),
        ("{cu}/{torch_minor}/{torch_digits}", (), {"torch": "2.10.0+cpu"}, [("cpu/2.10/2100",)]),
        ("{cu}", (), {"torch": "2.8.0+rocm6.4"}, [("rocm6.4",)]),
        ("{torch}", (), {"torch": "none"}, []),
        ("{cu}", ("11.8", "12.4", "13.0"), {"torch": "2.8.0+cu128"}, [("cu124",)]),
        (
            "{cu}",
            ("11.8", "12.4", "13.0"),
            {"torch": "none", "driver_cuda": "12.2"},
            [("cu118",), ("cu124",)],
        ),
    ],
)
def test_a_template_gives_the_pages_for_a_machine(url, cuda, machine, urls):
    assert Channel(name="a", kind="index", url=url, cuda=cuda).urls_for(Machine(**machine)) == urls


def test_a_missing_page_for_a_patch_release_falls_back_and_labels_its_wheels(publish, channels, search):
    host = publish(FlatPage)
    host.files["torch-2.8.0+cu128.html"] = b'<a href="demo-1.0-cp312-cp312-linux_x86_64.whl">'
    channels(host.entry(url=f"{host.url}/torch-{{torch}}%2B{{cu}}.html"))
    assert [(each["torch"], each["cuda"]) for each in search("demo", torch="2.8.1+cu128").wheels] == [
        ("2.8.0", "12.8")
    ]
    assert search("demo", torch="2.9.0+cu128", status=3).errors == []


def test_a_channel_is_asked_only_for_what_it_carries(publish, channels, search):
    asked, for_others, for_windows = (publish(SimpleIndex, "demo-1.0-py3-none-any.whl") for _ in range(3))
    channels(
        asked.entry("a", packages=["Demo"]),
        for_others.entry("b", packages=["other"]),
        for_windows.entry("c", platforms=["win_amd64"]),
    )
    assert [each["channel"] for each in search("demo").wheels] == ["a"]
    assert for_others.requests == for_windows.requests == []


def test_a_channel_declares_the_variant_of_plain_names(publish, channels, search):
    page = publish(FlatPage, "demo-1.0-cp312-cp312-win_amd64.whl", "demo-1.0-cp312-cp312-linux_x86_64.whl")
    channels(page.entry(variant={"platform": "win_amd64", "torch": "2.7.0", "cuda": "12.8"}))
    search("demo", platform="win_amd64", status=3)
    assert search("demo", platform="win_amd64", torch="2.7.1+cu128").wheels[0]["torch"] == "2.7.0"
    assert search("demo").wheels[0]["torch"] is None


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--channel", "exampel"], "Did you mean example?"),
        (["--channel", "owner/repo"], "Write github:OWNER/REPO"),
        (["--channel", "github:owner"], "is not like OWNER/REPO"),
        (["--find-links", "absent"], "There is no file or directory absent"),
        (["--index", "ftp://host/"], "is not a directory, an http(s) URL"),
    ],
)
def test_a_wrong_source_is_bad_usage(flags, cause, publish, channels, install):
    channels(publish(FlatPage).entry())
    assert cause in install("demo", *flags, status=2).err


def test_the_package_index_is_pips(tmp_path, loopback_only, monkeypatch):
    def urls():
        return [each.url for each in choose_channels(SearchOptions(), pip_config.pip_settings())]

    (tmp_path / "pip.conf").write_text(
        "[global]\nindex-url = http://a/\nextra_index_url =\n  http://b/\n  http://c/\nfind-links = d\n"
        "[install]\nindex-url = http://e/\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert urls() == ["http://e/", "http://b/", "http://c/", "d"]
    monkeypatch.setenv("PIP_INDEX_URL", "http://f/")
    assert urls()[0] == "http://f/"
    monkeypatch.setenv("PIP_NO_INDEX", "yes")
    assert urls() == ["d"]
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    assert urls() == []
    assert pip_config.default_index().startswith("https://")


def test_the_weekly_check_fails_when_a_channel_has_changed(publish, channels, channels_file, capsys):
    from scripts.check_channels import main

    page, gone = publish(FlatPage, "demo-1.0-py3-none-any.whl"), publish(SimpleIndex)
    page.files["cu121/2.4.html"] = b'<a href="old-1.0-py3-none-any.whl">'
    template = page.entry("old", url=f"{page.url}/{{cu}}/{{torch_minor}}.html", packages=["old"])
    channels(page.entry(packages=["demo"]), template)
    assert main(channels_file) == 0
    channels(page.entry(packages=["demo", "other"]), gone.entry("gone", kind="find-links", packages=["demo"]))
    assert main(channels_file) == 1
    assert capsys.readouterr().out.splitlines()[2:] == [
        "example: lists no wheel of other",
        "gone: cannot be read: there is no such file (HTTP 404)",
    ]
