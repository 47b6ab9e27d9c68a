import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.errors import InputError
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.machine.schema import MACHINE, dump_machine, read_given
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import Fatbins
from tests.support.schemas import schema_of

CLEAN = {"python": "3.10", "platform": "linux_x86_64", "glibc": "2.30", "torch": "2.7.0+cu128"}
CLEAN |= {"cxx11abi": True, "driver_cuda": "12.8", "gpus": ["8.6"]}
EXPECTED = Machine(**CLEAN | {"gpus": (Arch(8, 6),)})
BY_HAND = """# the laptop

python: cp310
platform: Linux-x86_64
glibc: 2.30   # ldd --version
torch: 2.7.0+CU128
cxx11abi: TRUE
driver_cuda: cu128
gpus: sm_86
"""


def maybe(*values):
    return st.sampled_from([None, *values])


MACHINES = st.builds(
    Machine,
    python=maybe("3.10", "3.13t"),
    executable=maybe("C:\\Program Files\\é\\python.exe", "/opt/用户/python"),
    platform=maybe("win_amd64", "linux_aarch64", "macosx_arm64"),
    musl=st.booleans(),
    torch=maybe(ABSENT, "2.7.0+cpu", "2.2.0a0+81ea7a4", "2.11.0+cu130"),
    cxx11abi=maybe(True, False),
    torch_code=maybe(Fatbins((Arch(9, 0, "a"),), compression="zstd")),
    gpus=st.lists(st.sampled_from([Arch(8, 9), Arch(10, 0)]), max_size=2).map(tuple),
    ptx_jit=maybe("forced"),
)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("machine") / "machine.json"

    def from_text(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return Machine(**read_given(path))

    return from_text


@given(MACHINES)
def test_what_doctor_writes_is_read_back_and_meets_the_schema(load, machine):
    jsonschema.Draft202012Validator(schema_of(MACHINE)).validate(dump_machine(machine))
    assert load(json.dumps(dump_machine(machine))) == machine


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [BY_HAND, json.dumps(CLEAN, indent="\t"), json.dumps({"machine": CLEAN, "wheels": []}, indent=2)],
    ids=["by hand", "tabs", "whole report"],
)
def test_as_people_save_it(load, text, newline, encoding):
    assert load(text.replace("\n", newline), encoding) == EXPECTED


def test_torch_left_out_is_not_torch_missing(load):
    assert [load(text).torch for text in ("{}", '{"torch": null}', "torch: None")] == [None, ABSENT, ABSENT]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("python: 3.11\ngpu: 8.6", r"machine.json:2: unknown key 'gpu'; did you mean 'gpus'"),
        ("gpus: 8.6\ngpus: 8.9", r":2: the key 'gpus' is already on line 1"),
        ("gpus: [RTX 4090]", r":1: gpus\[0\]: 'RTX 4090' is not a GPU architecture"),
        ("gpus: [8,6]", r"'8' is not a GPU architecture"),
        ("driver_cuda: 535.104.05", r"not a CUDA version"),
        ("driver_cuda: 535", r"not a CUDA version"),
        ("torch: 2.7.0+cu128\ntorch_cuda: 13.0", r"disagree"),
        ("[]", r"expected a mapping"),
    ],
)
def test_a_fault_is_given_with_its_line(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)
