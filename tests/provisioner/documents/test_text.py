import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.errors import InputError
from cuwheel.documents.text import MAX_BYTES, decode, read_text


@given(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_every_encoding_and_line_end_gives_the_same_text(text, encoding, end):
    assert decode(f"a{text}".replace("\n", end).encode(encoding), "f") == f"a{text}"


def test_another_encoding_is_refused_with_its_line():
    with pytest.raises(InputError, match=r"f:2: this is not UTF-8"):
        decode("a\ncafé".encode("cp1252"), "f")


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge").open("wb") as stream:
        stream.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 32 MiB"):
        read_text(tmp_path / "huge")
