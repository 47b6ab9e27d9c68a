import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.documents import validators
from cuwheel.variants.arch import Arch

DIGEST = "ab" * 32
SAME = [
    (validators.CUDA, "12.8", ["cu128", "CUDA 12.8", "12.8.1", "128"]),
    (validators.PYTHON, "3.10", ["cp310", "python3.10", "3.10.4", "310"]),
    (validators.PYTHON, "3.13t", ["cp313t"]),
    (validators.ARCH, Arch(8, 6), ["8.6", "86", "SM_86", "compute_86", " sm86 "]),
    (validators.ARCH, Arch(10, 0, "f"), ["10.0f", "sm_100f"]),
    (validators.NAME, "flash_attn", ["flash-attn", "Flash.Attn"]),
    (validators.PLATFORM, "linux_x86_64", ["linux-64", "manylinux_2_28_x86_64"]),
    (validators.SHA256, DIGEST, [DIGEST.upper(), f"sha256:{DIGEST}", f"SHA256={DIGEST}"]),
    (validators.RELATIVE_PATH, "a/b.whl", ["a\\b.whl", "./a/b.whl"]),
    (validators.FLAG, False, ["No", "0", "FALSE"]),
]
REFUSED = [
    (validators.CUDA, ["12", "535", "570.26", "cu"]),
    (validators.PYTHON, ["3.1", "3", "2.7"]),
    (validators.ARCH, ["10", "12", "8", "8.6+PTX", "4090"]),
    (validators.SHA256, [DIGEST[1:], f"md5:{DIGEST}"]),
    (validators.RELATIVE_PATH, ["../a", "/a", "C:\\a", "a/../../b", "nul.txt", "a\x1b", ""]),
]


@pytest.mark.parametrize(("shape", "value", "texts"), SAME)
def test_every_spelling_gives_the_same_value(shape, value, texts):
    assert [shape.parse(text) for text in texts] == [value] * len(texts)


@pytest.mark.parametrize(("shape", "text"), [(shape, text) for shape, texts in REFUSED for text in texts])
def test_what_is_ambiguous_or_unsafe_is_refused(shape, text):
    with pytest.raises(ValueError, match="is not"):
        shape.parse(text)


@given(st.sampled_from([row[0] for row in SAME]), st.text("0123489._-/\\acfmpstu ", max_size=8))
def test_what_is_written_reads_as_itself(shape, text):
    try:
        value = shape.parse(text)
    except ValueError:
        return
    assert shape.parse(str(shape.dump(value))) == value
