"""Damaged input is read or refused with an IntegrityError. Any other exception fails these tests."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuwheel.core.errors import IntegrityError
from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.wheel.library import open_library
from cuwheel.wheel.read import read_library, read_wheel
from tests.support.binaries import elf, fatbin, pe, torch_extension
from tests.support.wheels import make_wheel

CODE = fatbin(compression="zstd") + fatbin(compression="lz4") + fatbin()
SOUND = {
    "elf": torch_extension(CODE, exports=["f"], versions=["GLIBC_2.17"], rpath="$ORIGIN"),
    "pe": pe(CODE, imports={"c10.dll": ["?f@c10@@YAXXZ"]}, exports=["f"]),
}
PATCHES = st.one_of(
    st.binary(min_size=1, max_size=4), st.sampled_from([b"\xff" * 8, bytes(8), b"\xff\xff\x7f"])
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("damage") / "demo-1.0-py3-none-linux_x86_64.whl"


@st.composite
def damaged(draw, sound):
    """Patches land near bytes that mean something, not in a page of padding."""
    data, busy = bytearray(sound), [at for at in range(len(sound)) if any(sound[max(at - 7, 0) : at + 1])]
    for at, patch in draw(st.lists(st.tuples(st.sampled_from(busy), PATCHES), min_size=1, max_size=3)):
        data[at : at + len(patch)] = patch
    return bytes(data)


def outcome(read, path, data):
    """What was read, or None after a refusal that names the file and a next step."""
    path.write_bytes(data)
    try:
        return read(path)
    except IntegrityError as error:
        refusal = error
    assert path.name in refusal.message
    assert refusal.fix
    return None


def exports(path):
    with open_library(path) as (_, reader):
        return list(reader.exports())


@pytest.mark.parametrize("kind", SOUND)
@given(data=st.data())
@pytest.mark.slow
def test_a_truncated_library_is_refused(scratch, kind, data):
    cut = data.draw(st.integers(0, len(SOUND[kind]) - 1))
    assert outcome(read_library, scratch, SOUND[kind][:cut]) is None


@pytest.mark.parametrize("kind", SOUND)
@given(data=st.data())
@pytest.mark.slow
def test_a_corrupt_library(scratch, kind, data):
    corrupt = data.draw(damaged(SOUND[kind]))
    library = outcome(read_library, scratch, corrupt)
    assert library is None or sum(code.count for code in library.fatbins) <= 3
    assert all(isinstance(name, str) for name in outcome(exports, scratch, corrupt) or ())


@settings(max_examples=200)
@given(damaged(CODE))
def test_a_corrupt_fatbin(scratch, code):
    library = outcome(read_library, scratch, elf(code))
    assert library is None or all(2 <= arch.major < 100 for arch in library.cubin + library.ptx)


@given(st.integers(1, len(CODE) - 1))
def test_a_truncated_fatbin_is_refused_unless_cut_between_two(scratch, cut):
    library = outcome(read_library, scratch, elf(CODE[:cut]))
    assert (library is not None) == CODE[cut:].startswith(CODE[:4])


@given(st.data())
@pytest.mark.slow
def test_a_corrupt_zip_never_gives_other_libraries(scratch, data):
    sound = make_wheel(scratch.parent, tag="py3-none-linux_x86_64", libraries={"a.so": SOUND["elf"]})
    expected = [(each.fatbins, each.torch_symbols) for each in read_wheel(sound).libraries]
    if facts := outcome(read_wheel, scratch, data.draw(damaged(sound.read_bytes()))):
        assert [(each.fatbins, each.torch_symbols) for each in facts.libraries] == expected
        assert fit(facts, Machine()).fits
