"""Facts come in three levels, and only the binaries can overturn a refusal by name."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import Contents, facts_from_name
from cuwheel.wheel.read import read_wheel
from tests.support.wheels import make_wheel

NAME = "demo-1.0+{}-cp312-cp312-linux_x86_64.whl"
LABELS = st.sampled_from(
    ["cu128torch2.7", "cu130torch2.11", "cu12torch2.7cxx11abiFALSE", "cu130", "torch2.7"]
)
METADATA = st.builds(
    Contents,
    summary=st.none() | st.just("A kernel"),
    requirements=st.lists(st.sampled_from(["torch", "torch>=2", "numpy", "nvidia-cublas"])).map(tuple),
    requires_python=st.none() | st.just(">=3.9"),
)
MACHINES = st.builds(
    Machine,
    python=st.just("3.12"),
    platform=st.just("linux_x86_64"),
    torch=st.sampled_from([None, "none", "2.7.0+cpu", "2.7.0+cu118", "2.7.0+cu128", "2.11.0+cu130"]),
    cxx11abi=st.none() | st.booleans(),
    driver_cuda=st.sampled_from([None, "11.8", "12.4", "13.0"]),
    gpus=st.sampled_from([(), (Arch(6, 1),), (Arch(12, 0),)]),
)


@given(LABELS, METADATA, MACHINES)
def test_metadata_keeps_every_refusal_by_name(label, metadata, machine):
    by_name, by_metadata = (
        fit(facts_from_name(NAME.format(label), each), machine) for each in (None, metadata)
    )
    assert {each.code for each in by_name.problems} <= {each.code for each in by_metadata.problems}
    assert by_metadata.level in ("no", "ok")


@pytest.mark.parametrize("facts", [None, {"requirements": ["torch"]}])
def test_an_entry_with_only_metadata_is_refused_as_its_name_is(cli, tmp_path, facts):
    entry = {"file": NAME.format("cu128torch2.7"), "sha256": "0" * 64, "facts": facts}
    (tmp_path / "m.json").write_text(json.dumps({"wheels": [entry]}))
    (tmp_path / "machine.json").write_text(json.dumps({"torch": "2.7.0+cpu"}))
    result = cli("doctor", tmp_path / "m.json", "--machine", tmp_path / "machine.json")
    assert (result.status, "torch-cpu" in result.out) == (3, True)


def test_a_wheel_that_was_read_and_holds_no_library_is_known_to_hold_none(tmp_path):
    facts = read_wheel(make_wheel(tmp_path, version="1.0+cu128torch2.7", libraries={}))
    assert (facts.level, fit(facts, Machine(torch="2.7.0+cpu")).fits) == ("binaries", True)
