"""Wheels that could do harm are refused, though their hash is right."""

import hashlib
import stat
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.errors import IntegrityError
from cuwheel.core.paths import join_path
from cuwheel.wheel import archive, unpack
from cuwheel.wheel.record import record_digest
from cuwheel.wheel.unpack import check_path
from tests.support.pipelines import pure_wheel, write_manifest

ENTRY_POINTS = "demo-1.0.dist-info/entry_points.txt"


@pytest.fixture
def refused(env, install, tmp_path):
    def check(wheel):
        before = env.snapshot()
        error = install(write_manifest(tmp_path / "m.yaml", [wheel], ["."]), status=4).err
        assert env.snapshot() == before
        return error

    return check


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../escaped.py": ""}, "not a plain path"),
        ({"/escaped.py": ""}, "not a plain path"),
        ({"C:/escaped.py": ""}, "not a plain path"),
        ({"demo\\..\\..\\escaped.py": ""}, "not a plain path"),
        ({"demo-1.0.data/data/../escaped.py": ""}, "not a plain path"),
        ({".cuwheel/journal.json": ""}, "not a plain path"),
        ({ENTRY_POINTS: "[console_scripts]\n../../escaped.py = a:b\n"}, "not a plain path"),
        ({ENTRY_POINTS: "[console_scripts]\ndemo = no colon\n"}, "malformed"),
        ({"demo-1.0.data/nowhere/file": ""}, "malformed"),
        ({"demo-1.0.data": ""}, "not a directory"),
        ({"demo/__init__.py/file": ""}, "malformed"),
        ({"demo-1.0.dist-info/WHEEL": "Wheel-Version: 2.0\n"}, "malformed"),
        ({"torch-9.dist-info/METADATA": ""}, "2 .dist-info directories"),
        ({"a/" * 1500 + "deep.py": ""}, "limit of 100 nested directories"),
        ({"demo/" + "a" * 256: ""}, "255 for a name"),
        ({"demo-1.0.data/scripts/python": ""}, "a part of Python itself"),
        ({"demo-1.0.data/scripts/python.exe": ""}, "a part of Python itself"),
        ({"demo-1.0.data/data/pyvenv.cfg": ""}, "a part of Python itself"),
        ({ENTRY_POINTS: "[console_scripts]\npython3 = a:b\n"}, "a part of Python itself"),
    ],
)
def test_a_bad_member(refused, tmp_path, files, cause):
    assert cause in refused(pure_wheel(tmp_path, files=files))
    assert not list(tmp_path.rglob("escaped.py"))


def test_a_link(refused, tmp_path):
    wheel, link = pure_wheel(tmp_path), zipfile.ZipInfo("demo/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(wheel, "a") as opened:
        opened.writestr(link, "../..")
    assert "is a link" in refused(wheel)


def test_a_member_larger_than_it_declares(refused, tmp_path):
    wheel = pure_wheel(tmp_path)
    with zipfile.ZipFile(wheel, "a", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr("demo/bomb", bytes(8 << 20))
        opened.getinfo("demo/bomb").file_size = 10
    assert "demo/bomb is damaged" in refused(wheel)


def test_a_wheel_past_the_limit_of_unpacked_size(refused, tmp_path):
    wheel = pure_wheel(tmp_path)
    with zipfile.ZipFile(wheel, "a") as opened:
        opened.writestr("demo/bomb", "")
        opened.getinfo("demo/bomb").file_size = archive.MAX_UNPACKED
    assert "more than the limit" in refused(wheel)


def test_another_package_under_the_pinned_name(refused, tmp_path):
    assert "holds another package" in refused(pure_wheel(tmp_path, "torch", file="demo-1.0-py3-none-any.whl"))


def test_a_wheel_brings_neither_bytecode_nor_its_own_install_record(env, dist, install):
    dist.add(files={"demo/__pycache__/x.pyc": "", "demo-1.0.dist-info/direct_url.json": "{}"})
    install(dist)
    assert not [path for path in env.snapshot() if path.endswith((".pyc", "direct_url.json"))]


@pytest.mark.parametrize(("digest", "size", "status"), [(None, 4, 0), ("A" * 43, 5, 0), ("A" * 43, 4, 4)])
def test_a_large_members_hash_comes_from_record_and_a_repair_corrects_it(
    env, install, cli, tmp_path, monkeypatch, digest, size, status
):
    monkeypatch.setattr(unpack, "_LARGE", 3)
    digest = digest or record_digest(hashlib.sha256(b"data").digest())
    wheel = tmp_path / "demo-1.0-py3-none-any.whl"
    with zipfile.ZipFile(pure_wheel(tmp_path / "first", files={"demo/large": "data"})) as first:
        contents = {name: first.read(name) for name in first.namelist()}
    with zipfile.ZipFile(wheel, "w") as second:
        for name, data in (
            contents | {"demo-1.0.dist-info/RECORD": f"demo/large,sha256={digest},{size}"}
        ).items():
            second.writestr(name, data)
    manifest = write_manifest(tmp_path / "m.yaml", [wheel], ["."])
    install(manifest)
    assert cli("verify", "--installed", "--python", env.python).status == status
    install(manifest, "--reinstall")
    assert cli("verify", "--installed", "--python", env.python).status == 0


def test_an_accepted_path_stays_inside(tmp_path):
    @given(
        st.lists(st.sampled_from(["a", ".", "..", "/", "\\", ":", "c:", " ", "\0"]), max_size=6).map("".join)
    )
    def check(name):
        try:
            check_path(name, "x.whl")
        except IntegrityError:
            return
        assert tmp_path in join_path(tmp_path, name).parents

    check()
