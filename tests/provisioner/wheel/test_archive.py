import random
import struct
import tracemalloc
import zipfile
import zlib

import pytest

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.wheel import archive
from cuwheel.wheel.archive import Archive
from cuwheel.wheel.read import read_wheel
from tests.support.binaries import elf, fatbin
from tests.support.wheels import make_wheel


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as file:
        for name, data in members:
            file.writestr(name, data)
    return path


def declare_size(path, size):
    """Make every member claim to unpack to `size` bytes."""
    start, *entries = path.read_bytes().split(b"PK\1\2")
    entries = [entry[:20] + struct.pack("<I", size) + entry[24:] for entry in entries]
    path.write_bytes(b"PK\1\2".join([start, *entries]))
    return path


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("plain_zlib", [False, True])
def test_members_come_out_whole(tmp_path, monkeypatch, method, plain_zlib):
    if plain_zlib:
        monkeypatch.setattr(archive, "_codec", lambda: zlib)
    members = {"empty": b"", "zeros": bytes(5 << 20), "noise": random.Random(0).randbytes(1 << 20)}
    opened = Archive(zipped(tmp_path / "a.whl", members.items(), method))
    assert {name: opened.read(name) for name in opened.members} == members


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b"PK\3\4" + bytes(100), "truncated"),
        (b"hello", "not a zip"),
    ],
)
def test_what_came_instead_of_a_wheel_is_named(tmp_path, data, cause):
    (tmp_path / "a.whl").write_bytes(data)
    with pytest.raises(IntegrityError, match=cause):
        Archive(tmp_path / "a.whl")


def test_a_directory_is_bad_usage(tmp_path):
    with pytest.raises(InputError, match="not a file"):
        Archive(tmp_path)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_name_that_occurs_twice_is_refused(tmp_path):
    with pytest.raises(IntegrityError, match="holds a twice"):
        Archive(zipped(tmp_path / "a.whl", [("a", "1"), ("a", "2")]))


def test_the_unpacked_size_is_limited(tmp_path):
    path = declare_size(zipped(tmp_path / "a.whl", [(name, "") for name in "abcde"]), 0xFFFF0000)
    with pytest.raises(IntegrityError, match="limit of 16 GiB"):
        Archive(path)


@pytest.mark.parametrize("limit", ["MAX_MEMBERS", "MAX_DIRECTORY"])
def test_the_list_of_members_is_limited(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 200)
    with pytest.raises(IntegrityError, match="list of files passes the limit"):
        Archive(zipped(tmp_path / "a.whl", [(str(i), "") for i in range(201)]))


def test_metadata_is_limited(tmp_path):
    path = declare_size(zipped(tmp_path / "a.whl", [("METADATA", "")]), archive.MAX_METADATA + 1)
    with pytest.raises(IntegrityError, match="limit of 16 MiB"):
        Archive(path).read("METADATA")


def test_a_member_never_gives_more_than_it_declares(tmp_path):
    opened = Archive(declare_size(zipped(tmp_path / "a.whl", [("bomb", bytes(8 << 20))]), 10))
    with pytest.raises(IntegrityError, match="bomb is damaged"):
        next(opened.chunks("bomb"))


def test_a_large_library_is_never_held_in_memory(tmp_path):
    wheel = make_wheel(tmp_path, libraries={"a.so": elf(fatbin(ptx=[], filler=bytes(40 << 20)))})
    tracemalloc.start()
    try:
        assert read_wheel(wheel).own_fatbins
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()
