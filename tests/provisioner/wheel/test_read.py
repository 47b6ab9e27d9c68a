import hashlib
import json
import zipfile
from dataclasses import replace

import pytest

from cuwheel.core.errors import IntegrityError
from cuwheel.documents import tree
from cuwheel.wheel.facts import facts_from_name
from cuwheel.wheel.read import read_metadata, read_unpacked, read_wheel
from cuwheel.wheel.schema import FACTS
from tests.support.binaries import NEW_ABI_SYMBOL, elf, fatbin, torch_extension
from tests.support.wheels import make_wheel

TAG = "cp311-cp311-linux_x86_64"
BUILD = {"recipe": "demo", "platform": "linux_x86_64", "python": "3.11", "torch": "2.7.0", "cuda": "12.8"}


@pytest.fixture
def wheel(tmp_path):
    return make_wheel(
        tmp_path,
        version="1.0+cu128torch2.7cxx11abifalse",
        tag=TAG,
        libraries={
            "demo/_C.so": torch_extension(fatbin(), fatbin(kernel=False), cxx11abi=False, rpath="$ORIGIN"),
            "demo.libs/libnvjpeg-0123abcd.so.12": elf(fatbin(["5.0"], []), versions=["GLIBC_2.17"]),
            "demo/script.so": b"INPUT(_C.so)",
        },
        files={"demo/LICENSE": "text"},
        requires=["torch==2.7.*"],
        metadata={"Summary": "A\n  demo", "License-Expression": "CC-BY-NC-4.0", "Requires-Python": ">=3.10"},
        build=BUILD,
    )


def test_facts(wheel):
    facts = read_wheel(wheel)
    assert facts.sha256 == hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert [(each.name, each.bundled) for each in facts.libraries] == [
        ("libnvjpeg-0123abcd.so.12", True),
        ("_C.so", False),
    ]
    assert (facts.torch, facts.cuda, facts.glibc, facts.unread) == (
        "2.7.0",
        "12.8",
        "2.17",
        ("demo/script.so",),
    )
    assert (facts.summary, facts.non_commercial, facts.has_license_text) == ("A demo", True, True)
    assert read_metadata(wheel).startswith(b"Metadata-Version")


def test_a_manifest_keeps_all_but_the_symbols(wheel):
    facts = read_wheel(wheel)
    contents = FACTS.load(tree.parse(json.dumps(FACTS.dump(facts)), "test"), "test")
    libraries = tuple(replace(library, torch_symbols=frozenset()) for library in facts.libraries)
    assert facts_from_name(facts.file, contents) == replace(
        facts, libraries=libraries, sha256=None, size=None
    )


def test_an_unpacked_wheel_has_the_same_facts(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    unpacked = read_unpacked(next(tmp_path.glob("site/*.dist-info")))
    assert unpacked == replace(read_wheel(wheel), sha256=None, size=None)


@pytest.mark.parametrize(
    "saved",
    [f"demo-1.0%2Bcu128-{TAG}.whl", f"demo-1.0+cu128-{TAG} (1).whl", f"demo-1.0 cu128-{TAG}.whl", "download"],
)
def test_the_true_name_is_recovered(tmp_path, saved):
    facts = read_wheel(make_wheel(tmp_path, version="1.0+cu128", tag=TAG, file=saved))
    assert (facts.file, facts.renamed_from) == (f"demo-1.0+cu128-{TAG}.whl", None)


@pytest.mark.parametrize(
    ("saved", "contradicts"),
    [
        (f"demo-1.0+cu128torch2.7-{TAG}.whl", False),
        ("demo-1.0+cu128-cp311-cp311-manylinux_2_28_x86_64.whl", False),
        ("demo-1.0+cu128-cp312-cp312-linux_x86_64.whl", True),
        ("demo-1.0+cu128-py3-none-linux_x86_64.whl", True),
        (f"demo-1.0+cu130-{TAG}.whl", True),
        (f"demo-2.0+cu128-{TAG}.whl", True),
        (f"other-1.0+cu128-{TAG}.whl", True),
    ],
)
def test_only_a_rename_that_matters_is_noted(tmp_path, saved, contradicts):
    libraries = {"demo/_C.so": elf(imports=["PyModule_Create2"])}
    facts = read_wheel(make_wheel(tmp_path, version="1.0+cu128", tag=TAG, libraries=libraries, file=saved))
    assert facts.renamed_from == (f"demo-1.0+cu128-{TAG}.whl" if contradicts else None)


def test_a_sibling_may_define_what_looks_like_torchs(tmp_path):
    own = "_ZN2at6native4mineEv"
    libraries = {"demo/a.so": torch_extension(imports=[own]), "demo/b.so": torch_extension(exports=[own])}
    assert read_wheel(make_wheel(tmp_path, libraries=libraries)).libraries[0].torch_symbols == {
        NEW_ABI_SYMBOL
    }


def test_elf_without_section_headers_is_unread_not_unsound(tmp_path):
    stripped = bytearray(elf())
    stripped[40:48] = bytes(8)
    assert read_wheel(make_wheel(tmp_path, libraries={"a.so": bytes(stripped)})).unread == ("a.so",)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"other-1.dist-info/METADATA": ""}, "2 .dist-info directories"),
        ({"demo-1.0.dist-info/METADATA": "Name: demo\n"}, "no valid name, version and tags"),
        ({"demo-1.0.dist-info/WHEEL": "Tag: cp311\n"}, "no valid name, version and tags"),
        ({"demo-1.0.dist-info/cuwheel-build.json": "[]"}, "cuwheel-build.json is damaged"),
        ({"demo/_C.so": elf(fatbin())[:200]}, "demo/_C.so in demo-1.0-.* is an invalid library"),
    ],
)
def test_an_unsound_wheel_is_named_with_the_cause(tmp_path, files, cause):
    with pytest.raises(IntegrityError, match=cause):
        read_wheel(make_wheel(tmp_path, files=files))
