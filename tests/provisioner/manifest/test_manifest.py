from pathlib import Path

import jsonschema
import pytest
import yaml

from cuwheel.core.errors import InputError
from cuwheel.documents.shipped import shipped_files
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.model import Manifest, ManifestEntry, Unbuilt
from cuwheel.manifest.schema import MANIFEST, parse_manifest
from cuwheel.wheel.facts import BuildRecord, Contents
from tests.support.savings import SAVINGS
from tests.support.schemas import schema_of

HASH = "ab" * 32
FILE = "cu128/a-1+cu128-py3-none-any.whl"
CLEAN = f"""\
format: 1
sources:
  - ../dist
wheels:
  - file: {FILE}
    sha256: {HASH}
unbuilt:
  - {{recipe: flash_attn, platform: win_amd64, python: 3.10, torch: 2.7.0, cuda: 12.8}}
"""
TARGET = {"recipe": "flash_attn", "platform": "win_amd64", "python": "3.10", "torch": "2.7.0", "cuda": "12.8"}
EXPECTED = Manifest(
    sources=("../dist",), wheels=(ManifestEntry(file=FILE, sha256=HASH),), unbuilt=(Unbuilt(**TARGET),)
)


@pytest.mark.parametrize("saving", SAVINGS)
def test_each_way_of_saving(tmp_path, saving):
    (tmp_path / "manifest.yaml").write_bytes(SAVINGS[saving](CLEAN))
    assert load_manifest(tmp_path) == EXPECTED


@pytest.mark.parametrize(
    ("clean", "spelled"),
    [
        (HASH, HASH.upper()),
        (HASH, f"sha256:{HASH}"),
        ("cu128/", ".\\cu128\\"),
        ("+", "%2B"),
        ("flash_attn", "flash-attn"),
        ("3.10", "cp310"),
        ("12.8", "cu128"),
        ("win_amd64", "windows"),
        ("sources:\n  -", "sources:"),
        ("format: 1\n", "---\n"),
    ],
)
def test_each_spelling(clean, spelled):
    assert parse_manifest(CLEAN.replace(clean, spelled), Path("m")) == EXPECTED


@pytest.mark.parametrize(
    ("clean", "faulty", "message"),
    [
        ("format: 1", "format: 2", "m:1: format: .*upgrade cuwheel"),
        ("../dist", "ftp://host/", r"m:3: sources\[0\]: .*not a directory"),
        ("../dist", "hf://datasets/owner", r"m:3: .*hf://datasets/OWNER/NAME"),
        ("cu128/", "../", r"m:5: wheels\[0\].file: .*not a path inside"),
        ("cu128/", "a/%2E%2E/", r"m:5: wheels\[0\].file: .*not a path inside"),
        (".whl", ".zip", "m:5: .*not a wheel's name"),
        (HASH, HASH[1:], "m:6: .*64 hexadecimal"),
        ("sha256:", "sha265:", "did you mean 'sha256'"),
        ("unbuilt:", f"  - {{file: {FILE}, sha256: {'cd' * 32}}}\nunbuilt:", "m:7: .*already on line 5"),
    ],
)
def test_a_fault_has_its_line_and_cause(clean, faulty, message):
    with pytest.raises(InputError, match=message):
        parse_manifest(CLEAN.replace(clean, faulty), Path("m"))


def test_what_is_no_manifest_says_how_to_make_one(tmp_path, server):
    for given in (tmp_path, "a-1-py3-none-any.whl", server.url):
        with pytest.raises(InputError, match="cuwheel pin"):
            load_manifest(given)


@pytest.mark.parametrize(("built", "left"), [({}, 0), ({"torch": "2.7.0+cu128"}, 0), ({"python": "3.11"}, 1)])
def test_a_built_wheel_meets_its_unbuilt_line(built, left):
    entry = ManifestEntry(
        file=FILE, sha256=HASH, facts=Contents(build=BuildRecord(**TARGET | built, inputs=HASH))
    )
    assert len(EXPECTED.with_entries([entry]).unbuilt) == left


@pytest.mark.parametrize("path", shipped_files("manifests"), ids=lambda path: path.stem)
def test_a_shipped_manifest_loads_by_name_and_meets_the_schema(path):
    assert load_manifest(path.stem).name == path.stem
    jsonschema.validate(yaml.safe_load(path.read_bytes()), schema_of(MANIFEST))
