"""The readers against habits of the real hosts, and the table of releases against PyTorch's builds."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.fetch import locations
from cuwheel.fit import torch_builds
from cuwheel.machine.model import Machine
from cuwheel.sources import channel_file
from cuwheel.variants.arch import Arch
from cuwheel.wheel.label import read_label
from tests.support.channels import KINDS, FlatPage, GitHub, HubTree, SimpleIndex
from tests.support.server import Reply
from tests.support.wheels import kernel_wheel

WHEEL = "demo-1.0-py3-none-any.whl"


@given(st.text("0123456789abcdef", min_size=7, max_size=10), st.sampled_from(["2.9.1", "2.10.0"]))
def test_a_label_may_follow_a_commit(commit, torch):
    label = read_label("nvdiffrast", f"{commit}pt{torch}cu128")
    assert (label.torch, label.cuda) == (torch, "12.8")


def test_an_expired_hub_token_does_not_hide_public_files(publish, install, env, tmp_path, monkeypatch):
    hub = publish(HubTree, kernel_wheel(tmp_path))
    hub.fault = lambda request: Reply(401) if "Authorization" in request.headers else None
    monkeypatch.setenv("HF_TOKEN", "expired")
    install("demo", *hub.flags)
    assert env.installed() == {"demo": "1.0"}

    hub.requests.clear()
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    install("demo", *hub.flags, "--upgrade")
    assert {"Authorization" in request.headers for request in hub.requests} == {False}


def test_github_enterprise_moves_only_the_channels_that_the_user_names(
    publish, search, monkeypatch, tmp_path
):
    public, enterprise = publish(GitHub, WHEEL), publish(GitHub, "demo-2.0-py3-none-any.whl")
    (shipped := tmp_path / "shipped.yaml").write_text(
        json.dumps({"channels": [public.entry(packages=["demo"])]})
    )
    monkeypatch.setattr(locations, "PUBLIC_GITHUB_API", public.url)
    monkeypatch.setattr(channel_file, "SHIPPED", shipped)
    monkeypatch.setattr(channel_file, "shipped_channels", channel_file.shipped_channels.__wrapped__)
    monkeypatch.setattr(channel_file, "users_file", lambda: tmp_path / "none.yaml")
    monkeypatch.delenv("CUWHEEL_CHANNELS")
    monkeypatch.setenv("GITHUB_TOKEN", "of-the-enterprise")

    assert sorted(search("demo", *enterprise.flags).files) == [WHEEL, "demo-2.0-py3-none-any.whl"]
    assert {"Authorization" in request.headers for request in public.requests} == {False}
    assert {"Authorization" in request.headers for request in enterprise.requests} == {True}


def test_a_token_alone_in_a_url_is_sent_as_the_user_name(publish, install, env, tmp_path):
    index = publish(SimpleIndex, kernel_wheel(tmp_path))
    index.fault = lambda request: (
        None if request.headers.get("Authorization") == "Basic dG9rZW46" else Reply(401)
    )
    install("demo", "--index", index.source.replace("://", "://token@"))
    assert env.installed() == {"demo": "1.0"}


@pytest.mark.parametrize(
    "reply", [Reply(500), Reply(503), Reply(200, {"Content-Length": 99, "Connection": "close"}, b"[")]
)
def test_github_is_asked_for_smaller_pages_after_any_passing_fault(reply, publish, search):
    github = publish(GitHub, WHEEL)
    github.fault = lambda request: reply if "per_page=100" in request.query else None
    assert search("demo", *github.flags).files == [WHEEL]


def test_an_earlier_page_of_the_same_cuda_major_stands_in_for_a_missing_one(publish, channels, search):
    page = publish(FlatPage)
    for cuda in ("cu128", "cu130"):
        page.files[f"{cuda}.html"] = f'<a href="demo-1.0+{cuda}-py3-none-linux_x86_64.whl">'.encode()
    channels(page.entry(url=f"{page.url}/{{cu}}.html", packages=["demo"]))
    assert search("demo", torch="2.13.0+cu132").files == ["demo-1.0+cu130-py3-none-linux_x86_64.whl"]
    search("demo", torch="2.8.0+cu126", status=3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_wheel_with_a_variant_label_breaks_no_listing(kind, publish, search):
    variants = [
        "demo-2.0-py3-none-any-cu128.whl",
        "demo-2.0-1-py3-none-any-null.whl",
        "demo-2.0-variants.json",
    ]
    assert search("demo", *publish(kind, WHEEL, *variants).flags).files == [WHEEL]


def test_pytorchs_builds_for_arm_and_for_python_3_15():
    def builds(torch, **machine):
        return [build.cuda for build in torch_builds.of_release(replace(arm, **machine), torch)]

    arm = Machine(platform="linux_aarch64", python="3.12")
    assert (builds("2.8.0"), builds("2.12.1")[0]) == (["12.9"], "13.0")
    assert builds("2.12.1", gpus=(Arch(7, 5),)) == []
    assert [bool(builds(torch, python="3.15")) for torch in ("2.12.1", "2.13.0", "2.14.1")] == [
        False,
        True,
        True,
    ]


def test_the_weekly_check_notices_additions(publish, channels, channels_file, capsys):
    from scripts.check_channels import main

    page, index = (publish(kind, WHEEL, "new_one-1.0-py3-none-any.whl") for kind in (FlatPage, SimpleIndex))
    index.files["simple/"] = b'<a href="demo/">demo</a> <a href="/simple/new-one/">new</a> <a href="cu128/">'
    channels(page.entry("page", packages=["demo"]), index.entry("index", packages=["demo"]))
    assert main(channels_file) == 1
    assert capsys.readouterr().out.splitlines() == [
        "page: now also lists new_one",
        "index: now also lists new_one",
    ]
