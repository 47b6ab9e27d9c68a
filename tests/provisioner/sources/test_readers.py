"""The rules by which every kind of channel is read."""

import gzip
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.files import sha256_of
from cuwheel.fetch import pages
from cuwheel.sources import listings
from cuwheel.sources.links import link_to
from cuwheel.sources.simple import parse_page
from tests.support.channels import KINDS, FlatPage, GitHub, HubTree, SimpleIndex
from tests.support.server import Reply
from tests.support.wheels import THIS_TAG, kernel_wheel

TAG = "cp312-cp312-linux_x86_64"
NAME = f"demo-1.0+cu128torch2.8-{TAG}.whl"
QUOTED = NAME.replace("+", "%2B")
PAGE = "https://host.example/whl/demo/"

every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.kind)


def links_in(html):
    return [(link.file, link.location) for link in parse_page(html.encode(), PAGE)]


@pytest.mark.parametrize(
    "text", [f"cu128/{NAME}", f"https://other.example/{NAME}", f"demo-9+torch2.9-{TAG}.whl"]
)
def test_the_name_comes_from_the_path_and_never_the_text(text):
    assert links_in(f'<a href="{QUOTED}">{text}</a>') == [(NAME, PAGE + QUOTED)]


def test_quotes_queries_fragments_and_plus_signs():
    html = f"<A HREF='../{NAME}?download=true&amp;x=1#sha256={'AB' * 32}'><a href=/{QUOTED}#md5=1>"
    first, second = parse_page(html.encode(), PAGE)
    assert first[:3] == (NAME, f"https://host.example/whl/{QUOTED}?download=true&x=1", "ab" * 32)
    assert second[:3] == (NAME, f"https://host.example/{QUOTED}", None)
    assert links_in(f'<base href="/other/"><a href="{NAME}">') == [
        (NAME, f"https://host.example/other/{QUOTED}")
    ]


def test_links_resolve_against_the_final_url(publish, search):
    moved = publish(FlatPage)
    moved.files["new/place/index.html"] = f'<a href="../{QUOTED}?download=true">'.encode()
    old = publish(FlatPage, fault=lambda _: Reply(301, {"Location": f"{moved.url}/new/place/index.html"}))
    assert [each["url"] for each in search("demo", *old.flags).wheels] == [f"{moved.url}/new/{QUOTED}"]


def test_a_plus_is_sent_quoted_except_in_devpis_segments():
    link = link_to(f"/jp6/+f/37d/torch-2.8+cu128/{NAME}", PAGE)
    assert link.location == f"https://host.example/jp6/+f/37d/torch-2.8%2Bcu128/{QUOTED}"


@every_kind
def test_each_request_has_our_headers_and_one_explicit_range(kind, publish, install, tmp_path):
    channel = publish(kind, kernel_wheel(tmp_path), hashes=False)
    install("demo", *channel.flags)
    assert {each.headers["User-Agent"].partition("/")[0] for each in channel.requests} == {"cuwheel"}
    encodings = {(".whl" in each.path, each.headers["Accept-Encoding"]) for each in channel.requests}
    assert encodings == {(True, "identity"), (False, "gzip")}
    ranges = [each.headers["Range"] for each in channel.requests if ".whl" in each.path]
    assert len(ranges) > 2
    assert all(part.isdecimal() for each in ranges for part in each.removeprefix("bytes=").split("-"))


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda page: gzip.compress(page), None),
        (lambda page: gzip.compress(page)[:-9], "not a listing"),
        (lambda page: page, "not a listing"),
        (lambda page: gzip.compress(page + bytes(40 << 20), 1), "larger than the limit"),
    ],
)
def test_a_compressed_listing(change, error, publish, search):
    page = publish(FlatPage, NAME)
    page.fault = lambda request: Reply(200, {"Content-Encoding": "gzip"}, change(page.answer(request).body))
    found = search("demo", *page.flags, status=5 if error else 0)
    assert error in found.errors[0] if error else found.files == [NAME]


def test_403_is_no_such_page_unless_credentials_were_sent(publish, search, cli, env):
    index = publish(SimpleIndex, missing=403)
    assert search("demo", *index.flags, status=3).errors == []
    assert "access is denied, or there" in cli("install", "demo", *index.flags, "--python", env.python).err
    signed_in = index.source.replace("//", "//me:wrong@")
    assert search("demo", "--index", signed_in, status=5).errors == ["access is denied (HTTP 403)"]


def test_one_name_may_stand_for_different_bytes(publish, install, env, tmp_path):
    github = publish(GitHub)
    github.add(right := kernel_wheel(tmp_path / "old", arch="8.9"), "v1")
    github.add(kernel_wheel(tmp_path / "new", arch="7.5"), "v2")
    (tmp_path / "gpu.yaml").write_text("gpus: [8.9]")
    assert "runs natively" in install("demo", *github.flags, "--machine", tmp_path / "gpu.yaml").out
    record = json.loads((env.site / "demo-1.0.dist-info/cuwheel-install.json").read_bytes())
    assert record["sha256"] == sha256_of(right)


def test_an_overwritten_file_is_downloaded_again_and_an_unchanged_one_is_not(publish, install, env, tmp_path):
    page = publish(FlatPage, hashes=False)
    page.add(kernel_wheel(tmp_path, files={"demo/built": "monday"}))
    install("demo", *page.flags)
    page.requests.clear()
    install("demo", *page.flags, "--upgrade")
    assert page.downloaded() == set()
    kernel_wheel(tmp_path, files={"demo/built": "friday"})
    install("demo", *page.flags, "--upgrade")
    assert (env.site / "demo/built").read_text() == "friday"


@pytest.mark.parametrize(
    ("directory", "torch", "cuda"),
    [
        ("cu128", None, "12.8"),
        ("torch-2.8.0_cu128", "2.8.0", "12.8"),
        ("torch-2.8.0+cu128", "2.8.0", "12.8"),
        ("cu128/torch2.8.0", "2.8.0", "12.8"),
        ("demo/sm120/torch2.8-cu128", "2.8", "12.8"),
        ("v0.3.35-cu125", None, "12.5"),
        ("pytorch3d-0.7.8", None, None),
    ],
)
@every_kind
def test_the_variant_may_be_in_the_directory_or_tag(kind, directory, torch, cuda, publish, search):
    channel = publish(kind)
    for each in (directory, "torch2.7-cu128", "torch2.8-cu118", "rocm6.4"):
        channel.add(f"demo-1.0-{TAG}.whl", each)
    assert [(each["torch"], each["cuda"]) for each in search("demo", *channel.flags).wheels] == [
        (torch, cuda)
    ]


def test_the_version_in_the_name_may_differ_from_the_tag_and_the_metadata(publish, install, env, tmp_path):
    github = publish(GitHub)
    github.add(
        kernel_wheel(tmp_path, version="1.6.1", file=f"demo-1.6.1+cu12-{THIS_TAG}.whl"), "v1.6.1.post4"
    )
    assert "demo 1.6.1+cu12" in install("demo==1.6.1", *github.flags).out
    assert "Nothing to do" in install("demo==1.6.1+cu12", *github.flags).out
    assert env.installed() == {"demo": "1.6.1"}


@pytest.mark.parametrize(("digest", "status"), [(None, 0), ("0" * 64, 4)])
def test_github_supplies_the_hash_that_a_page_lacks(digest, status, publish, install, tmp_path):
    github, page = publish(GitHub), publish(FlatPage)
    github.add(kernel_wheel(tmp_path), "demo-1.0+5043d15", sha256=digest)
    page.answer = lambda _: Reply(body=f'<a href="{github.download_url(github.listed[0])}">'.encode())
    assert "No hash is listed" not in install("demo", *page.flags, status=status).out
    assert [each.path for each in github.listings] == ["repos/owner/repo/releases/tags/demo-1.0+5043d15"]


@every_kind
def test_names_that_do_not_parse_are_skipped(kind, publish, search):
    channel = publish(kind)
    odd = ["demo-1.0+a+b-py3-none-any.whl", "demo-latest-py3-none-any.whl", "demo-1.whl", "demo-1.0.tar.gz"]
    for name in [*odd, f"demo-{'9' * 300}-{TAG}.whl", NAME]:
        channel.add(name)
    assert search("demo", *channel.flags).files == [NAME]


@pytest.mark.parametrize(
    "href",
    [f"file:///etc/{NAME}", f"ftp://host/{NAME}", f"http://host.example/{NAME}", f"https://h:x/{NAME}"],
)
def test_a_page_cannot_point_at_local_files_or_leave_tls_without_a_hash(href):
    assert links_in(f'<base href="file:///"><a href="{href}">') == []


_PIECES = [
    "<a href=",
    '"',
    "'",
    ">",
    "<![",
    "<base href=",
    "//",
    "[",
    "%",
    "#sha256=",
    "&#0;",
    "http:",
    NAME,
    " ",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=14))
def test_any_markup_gives_only_wheels_on_servers(pieces):
    for file, location in links_in("".join(pieces)):
        assert file.endswith(".whl")
        assert location.startswith(("https://", "http://"))


_JSON = st.recursive(
    st.sampled_from([None, True, -1, 5, "", NAME, "ab" * 32]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["url", "hashes", "sha256", "size", "core-metadata", "yanked"]), inner
        )
    ),
)


@given(st.lists(_JSON, max_size=3))
def test_an_odd_entry_in_a_json_page_does_not_hide_the_others(entries):
    links = parse_page(json.dumps({"files": [*entries, {"url": f"last/{NAME}"}]}).encode(), PAGE)
    assert links[-1].location == f"{PAGE}last/{QUOTED}"
    assert all(link.size in (None, 5) and link.sha256 in (None, "ab" * 32) for link in links)


@pytest.mark.parametrize("as_json", [False, True])
def test_pep_658_metadata_is_read_in_place_of_ranges(as_json, publish, install, env, tmp_path):
    too_new = kernel_wheel(tmp_path, version="2.0", metadata={"Requires-Python": ">=4"})
    index = publish(SimpleIndex, too_new, kernel_wheel(tmp_path), metadata=True, as_json=as_json)
    install("demo", *index.flags)
    assert env.installed() == {"demo": "1.0"}
    assert [each.path for each in index.requests if "2.0" in each.path] == [
        f"files/v1/{too_new.name}.metadata"
    ]


def test_yanked_files_and_requires_python(publish, search):
    index = publish(SimpleIndex)
    rows = [("3.0", 'data-requires-python="&gt;=3.13"'), ("2.0", "data-yanked"), ("1.0", ""), ("4.0rc1", "")]
    html = "".join(f'<a href="demo-{version}-{TAG}.whl" {more}>' for version, more in rows)
    index.answer = lambda _: Reply(body=html.encode())
    assert [each["version"] for each in search("demo", *index.flags).wheels] == ["1.0", "4.0rc1"]
    assert [each["version"] for each in search("demo==2.0", *index.flags).wheels] == ["2.0"]


@pytest.mark.parametrize(("kind", "count"), [(GitHub, 230), (HubTree, 2100)])
def test_every_page_is_read(kind, count, publish, search):
    channel = publish(kind)
    for number in range(count):
        channel.add(f"demo-1.{number}-{TAG}.whl", f"v{number}")
    assert len(search("demo", *channel.flags).files) == count
    assert len(channel.listings) == 3


def test_a_tag_and_a_directory_narrow_the_listing(publish, search):
    github, hub = publish(GitHub), publish(HubTree, repository="owner/model")
    for channel in (github, hub):
        channel.add(f"demo-1.0-{TAG}.whl", "v1")
        channel.add(f"demo-2.0-{TAG}.whl", "v2")
    for name in ("github:owner/repo@v1", "hf://owner/model/v1"):
        assert search("demo", "--channel", name).files == [f"demo-1.0-{TAG}.whl"]
    assert search("demo", "--channel", "github:owner/repo@v3", status=5).errors == [
        "there is no such repository or tag"
    ]


def test_a_dataset_that_is_named_like_a_model_gets_the_right_name(publish, cli, search):
    publish(HubTree, NAME, repository="datasets/owner/wheels")
    refused = cli("search", "demo", "--channel", "hf://owner/wheels")
    assert (refused.status, "write hf://datasets/owner/wheels" in refused.err) == (5, True)
    assert search("demo", "--channel", "hf://datasets/owner/wheels").files == [NAME]


def test_github_is_asked_for_smaller_pages_after_a_timeout(publish, search):
    github = publish(GitHub, NAME, fault=lambda request: Reply(504) if "=100" in request.query else None)
    assert search("demo", *github.flags).files == [NAME]


def test_a_token_goes_only_to_its_own_host(publish, install, tmp_path, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "for-github")
    monkeypatch.setenv("HF_TOKEN", "for-the-hub")
    github, hub, page = (
        publish(kind, kernel_wheel(tmp_path, kind.__name__.lower())) for kind in (GitHub, HubTree, FlatPage)
    )
    github.headers = hub.headers = {"Link": f'<{page.url}/next.json>; rel="next"'}
    page.files["next.json"] = b"[]"
    install("github", "hubtree", "flatpage", *github.flags, *hub.flags, *page.flags)

    def tokens(requests):
        return {each.headers.get("Authorization") for each in requests}

    assert tokens(github.listings) == {"Bearer for-github"}
    assert tokens(hub.requests) == {"Bearer for-the-hub"}
    assert tokens(page.requests) == {None}
    assert tokens(each for each in github.requests if ".whl" in each.path) == {None}


def test_a_stale_token_does_not_hide_public_releases(publish, search, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    github = publish(GitHub, NAME, fault=lambda request: "Authorization" in request.headers and Reply(401))
    assert search("demo", *github.flags).files == [NAME]


def test_a_password_reaches_the_files_of_its_index_and_is_stored_nowhere(
    publish, install, env, cache, tmp_path
):
    index = publish(SimpleIndex, kernel_wheel(tmp_path))
    index.fault = lambda request: "Authorization" not in request.headers and Reply(401)
    result = install("demo", "--index", index.source.replace("//", "//me:hunter2@"))
    stored = [*env.site.glob("demo-*/*"), *cache.glob("documents/*")]
    assert not any(b"hunter2" in path.read_bytes() for path in stored)
    assert "hunter2" not in result.out + result.err


@every_kind
def test_listings_are_cached_revalidated_and_used_offline(kind, publish, search):
    channel = publish(kind, NAME)
    assert "the cache has no listing" in search("demo", *channel.flags, "--offline", status=5).errors[0]
    for flags in ([], [], ["--offline"]):
        assert search("demo", *channel.flags, *flags).files == [NAME]
    assert ["If-None-Match" in each.headers for each in channel.requests] == [False, True]
    channel.add(NAME.replace("1.0", "2.0"))
    assert len(search("demo", *channel.flags).files) == 2


def test_a_listing_is_fresh_for_as_long_as_its_server_says_up_to_ten_minutes(publish, search, monkeypatch):
    page = publish(FlatPage, NAME, headers={"Cache-Control": "max-age=86400"})
    for flags, requests in (([], 1), ([], 1), (["--refresh"], 2)):
        search("demo", *page.flags, *flags)
        assert len(page.requests) == requests
    later = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later)
    search("demo", *page.flags)
    assert len(page.requests) == 3


def test_a_cached_listing_never_stands_in_for_a_channel_that_is_down(publish, search):
    page = publish(FlatPage, NAME)
    search("demo", *page.flags)
    page.fault = lambda _: Reply(503)
    found = search("demo", *page.flags, status=5)
    assert (found.files, found.errors) == ([], ["the server is busy or failing (HTTP 503)"])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 10}), "quota is used up"),
        (Reply(429, {"retry-after": 120}), "quota is used up for 3 more minutes"),
        (Reply(500), "busy or failing"),
        (Reply(503, {"Retry-After": 300}), "busy or failing"),
        (Reply(200, {}, b"<html>Sign in</html>"), "not a listing"),
        (Reply(200, {}, b'{"message": "moved"}'), "not a listing"),
        (Reply(200, {"Content-Length": 1 << 30}), "larger than the limit of 32 MiB"),
    ],
)
def test_a_channel_that_fails_is_named_and_only_a_shipped_one_is_skipped(
    reply, cause, publish, channels, install, env, tmp_path
):
    github, page = publish(GitHub, fault=lambda _: reply), publish(FlatPage, kernel_wheel(tmp_path))
    error = install("demo", *github.flags, status=5).err
    assert "github:owner/repo could not be read" in error
    assert cause in error
    assert "No channel lists" not in error
    assert cause in install("demo", *github.flags, *page.flags, status=5).err
    channels(github.entry("mine"))
    assert cause in install("demo", *page.flags, status=5).err
    channels(github.entry("flash-attention"))
    assert cause in install("demo", *page.flags).err
    assert env.installed() == {"demo": "1.0"}


def test_endless_listings_are_refused(publish, search, monkeypatch):
    hub, page = publish(HubTree), publish(FlatPage, lengths=False)
    hub.headers = {"Link": f'<{hub.url}/api/{hub.repository}/tree/main>; rel="next"'}
    assert "limit of 50 pages" in search("demo", *hub.flags, status=5).errors[0]
    assert len(hub.requests) == listings.MAX_PAGES
    monkeypatch.setattr(pages, "MAX_BYTES", 1 << 20)
    page.files["large.html"] = bytes(2 << 20)
    assert "limit of 1 MiB" in search("demo", "--find-links", f"{page.url}/large.html", status=5).errors[0]


def test_a_directory_a_saved_page_and_a_local_index(publish, search, tmp_path):
    saved = f"{QUOTED[:-4]} (1).whl"
    for path in (
        f"wheels/a/{saved}",
        f"wheels/.venv/{NAME}",
        f"wheels/a/b/c/d/{NAME}",
        f"simple/demo/{NAME}",
    ):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    (tmp_path / "page.html").write_text(f'<a href="simple/demo/{QUOTED}">', "utf-16")
    for flag, place in (("--find-links", "wheels"), ("--find-links", "page.html"), ("--index", "simple")):
        assert search("demo", flag, tmp_path / place).files == [NAME]
