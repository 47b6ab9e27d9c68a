import json
import re
import threading
from dataclasses import replace
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from cuwheel.manifest.directory import record_wheels
from cuwheel.manifest.edit import format_manifest
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.model import Manifest, ManifestEntry, Unbuilt
from cuwheel.manifest.schema import MANIFEST, parse_manifest
from cuwheel.manifest.sums import read_sums
from tests.support.pipelines import pure_wheel

HASH = "ab" * 32
TEXT = f"""\
# c1
name: "mine # no comment"   # c2

sources: [ one,  # c3
           two ]
wheels:  # c4
# c5
- file: a-1-py3-none-any.whl  # c6
  # c7
  sha256: {HASH.upper()}

- {{file: b-1-py3-none-any.whl, sha256: {HASH}}}  # c8
# c9
unbuilt:
    -   # c10
        recipe: x
        platform: linux
        python: 3.10
        cuda: cu128
# c11
"""
BEFORE = parse_manifest(TEXT, Path("m"))


def entry(name, sha256=HASH):
    return ManifestEntry(file=f"{name}-1-py3-none-any.whl", sha256=sha256)


def test_adding_an_entry_only_adds_its_lines():
    added = f"- file: c-1-py3-none-any.whl\n  sha256: {HASH}\n"
    assert format_manifest(BEFORE.with_entries([entry("c")]), TEXT) == TEXT.replace("# c9", f"{added}# c9")


_ENTRIES = st.builds(entry, st.sampled_from("abc"), st.sampled_from([HASH, "1" * 64]))
_TARGETS = st.sampled_from(
    [*BEFORE.unbuilt, Unbuilt(recipe="y", platform="win_amd64", python="3.10", cuda="13.0")]
)


@given(
    st.builds(
        Manifest,
        name=st.sampled_from([BEFORE.name, "", "null"]),
        description=st.sampled_from(["", "two\nlines: here"]),
        sources=st.lists(st.sampled_from(["one", "two", "hf://datasets/a/b@c"]), unique=True).map(tuple),
        wheels=st.lists(_ENTRIES, unique_by=lambda each: each.file).map(tuple),
        unbuilt=st.lists(_TARGETS, unique=True).map(tuple),
    )
)
def test_any_change_reads_back_and_keeps_every_comment_once(after):
    text = format_manifest(after, TEXT)
    assert parse_manifest(text, Path("m")) == after
    assert sorted(map(int, re.findall(r"# c(\d+)", text))) == list(range(1, 12))


def test_json_and_aliases_are_written_afresh():
    aliased = f"# kept\nwheels:\n- {{file: {entry('a').file}, sha256: &h {HASH}}}\n"
    aliased += f"- {{file: {entry('b').file}, sha256: *h}}\n"
    for old in (json.dumps(MANIFEST.dump(BEFORE), indent=2), aliased):
        after = replace(BEFORE, wheels=(entry("b"),))
        assert parse_manifest(text := format_manifest(after, old), Path("m")) == after
    assert text.startswith("# kept\n")


def test_builds_that_end_at_once_lose_no_line(tmp_path):
    wheels = [pure_wheel(tmp_path / "cu128", name) for name in "abcdef"]
    threads = [threading.Thread(target=record_wheels, args=(tmp_path, [wheel])) for wheel in wheels]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(load_manifest(tmp_path).wheels) == 6
    wheels[0].unlink()
    manifest = record_wheels(tmp_path, [], drop=[wheels[1]])
    assert sorted(manifest.sums) == [f"cu128/{wheel.name}" for wheel in wheels[2:]]
    assert read_sums(tmp_path / "SHA256SUMS.txt") == manifest.sums
    assert sorted(path.name for path in tmp_path.iterdir()) == ["SHA256SUMS.txt", "cu128", "manifest.yaml"]
