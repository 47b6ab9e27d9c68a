from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from cuwheel.core.errors import InputError
from cuwheel.wheel.facts import facts_from_name
from cuwheel.wheel.label import Label, read_label

PUBLISHED = [line.split() for line in Path(__file__).with_name("names.txt").read_text().splitlines()[1:]]


@pytest.mark.parametrize(("cuda", "torch", "abi", "file"), PUBLISHED)
def test_published_names(cuda, torch, abi, file):
    assert facts_from_name(file).label == Label(
        cuda=cuda.strip("-") or None,
        torch=torch.strip("-+") or None,
        torch_or_later=torch.endswith("+"),
        cxx11abi={"new": True, "old": False, "-": None}[abi],
    )


@pytest.mark.parametrize(
    "local",
    ["torch211", "pt210", "torch2.7torch2.8", "cu118cu128", "cxx11abi0.cxx11abi1", "opt28", "g1acu12"],
)
def test_an_ambiguous_label_is_unknown(local):
    assert read_label("demo", local) == Label()


@given(
    st.sampled_from(["11.8", "12.6", "13.0"]), st.integers(0, 19), st.sampled_from(["", "."]), st.booleans()
)
def test_a_dotted_label_is_read_in_either_order(cuda, minor, joint, cuda_first):
    parts = ["cu" + cuda.replace(".", ""), f"torch2.{minor}"]
    assert read_label("demo", joint.join(parts if cuda_first else parts[::-1])) == Label(cuda, f"2.{minor}")


@given(
    st.lists(st.sampled_from(["cu", "torch", "pt", "dev", "a", "rc", ".", "0", "1", "2", "12"]), max_size=12)
)
def test_a_claimed_torch_is_always_a_version(pieces):
    torch = read_label("demo", "".join(pieces)).torch
    assert torch is None or len(Version(torch).release) >= 2


@pytest.mark.parametrize(
    "file", ["demo.whl", "demo-1.0.tar.gz", "a-1-py3-none-..\\b.whl", "a" * 300 + "-1-py3-none-any.whl"]
)
def test_what_is_no_wheel_name_is_refused(file):
    with pytest.raises(InputError, match="not a wheel's name"):
        facts_from_name(file)
