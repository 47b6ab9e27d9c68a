"""Build environments share the files of one release of a package."""

import os
import shutil

import pytest

from cuwheel_builder.toolchain import sharing
from tests.support.binaries import elf


def package(site, files, version="1.0"):
    record = "".join(f"{name},,\n" for name in files).encode()
    for name, data in {**files, f"big-{version}.dist-info/RECORD": record}.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_bytes(data)
    return site


def library(build, **more):
    return elf(sections=[(".note", build)], **{"exports": ["add"]} | more)


def test_what_is_equal_or_stands_in_is_shared_with_uvs_copy_too(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "_LARGE", 0)

    def files(build, export):
        return {
            "big/same.h": b"same",
            "big/differs.py": build,
            "big/libplain.so": library(build),
            "big/libother.so": library(build, exports=[export]),
            "big/libpython.so": library(build, imports=["PyList_New"]),
        }

    first = package(tmp_path / "first", files(b"311", "one"))
    cached = package(tmp_path / "cached", new := files(b"312", "two"))
    second = shutil.copytree(cached, tmp_path / "second", copy_function=os.link)
    sharing.share_files(second, [first], [cached], strip=tmp_path / "no-strip")
    for site in (second, cached):
        shared = {name for name in new if (site / name).samefile(first / name)}
        assert shared == {"big/same.h", "big/libplain.so"}
        assert all((site / name).read_bytes() == new[name] for name in new.keys() - shared)


def test_another_release_shares_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "_LARGE", 0)
    first = package(tmp_path / "first", {"big/lib.so": library(b"1")})
    second = package(tmp_path / "second", {"big/lib.so": library(b"2")}, "2.0")
    sharing.share_files(second, [first], [], strip=tmp_path / "no-strip")
    assert (second / "big/lib.so").read_bytes() == library(b"2")


@pytest.mark.toolchain
def test_a_large_module_loses_only_its_debug_information(toolchain, tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "_LARGE", 0)
    (tmp_path / "a.cpp").write_text('extern "C" int PyList_New(int);\nint add() { return PyList_New(1); }\n')
    toolchain.nvcc(
        "-g", "-shared", "-cudart=none", "-Xcompiler=-fPIC", tmp_path / "a.cpp", "-o", tmp_path / "a.so"
    )
    site = package(tmp_path / "site", {"big/a.so": (made := (tmp_path / "a.so").read_bytes())})
    chain = toolchain.provided
    sharing.share_files(site, [], [], chain.programs / f"{chain.triplet}-strip")
    left = (site / "big/a.so").read_bytes()
    assert (b".debug_info" in made, b".debug_info" in left, b"PyList_New" in left) == (True, False, True)
