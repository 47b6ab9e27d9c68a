import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.errors import InputError
from cuwheel.manifest.sums import format_sums, parse_sums, read_sums
from tests.support.savings import SAVINGS

HASH = "ab" * 32
FILE = "cu128/a-1+cu128-py3-none-any.whl"
WINDOWS = FILE.replace("/", "\\")


@pytest.mark.parametrize(
    "text",
    [
        f"{HASH}  {FILE}",
        f"{HASH.upper()} *{WINDOWS}",
        f"sha256:{HASH}\t./{FILE}  # the first build",
        f"SHA256 ({FILE}) = {HASH}",
        f"SHA2-256({FILE})= {HASH}",
        f"\\{HASH}  " + WINDOWS.replace("\\", "\\\\"),
        f"Algorithm  Hash  Path\n---------  ----  ----\nSHA256     {HASH.upper()}   .\\{WINDOWS}",
        f'#TYPE FileHash\n"Algorithm","Hash","Path"\n"SHA256","{HASH}","{FILE}"',
        f"SHA256 hash of {WINDOWS}:\n{HASH}\nCertUtil: -hashfile command completed successfully.",
        f"{FILE}: {HASH}",
        f"{HASH}  {FILE}\n{HASH}  {FILE}",
    ],
)
def test_each_tools_form(text):
    assert parse_sums(text, "f") == {FILE: HASH}


@pytest.mark.parametrize("saving", SAVINGS)
def test_each_way_of_saving(tmp_path, saving):
    sums = {FILE: HASH, "b é.whl": "cd" * 32}
    (tmp_path / "sums").write_bytes(SAVINGS[saving](format_sums(sums)))
    assert read_sums(tmp_path / "sums") == sums


def test_a_full_path_keeps_only_its_name():
    assert parse_sums(f"{HASH}  C:\\Users\\me\\a.whl\n{HASH}  /home/me/b.whl", "f").keys() == {
        "a.whl",
        "b.whl",
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{'cd' * 32}  {FILE}", "another hash on line 1"),
        (f"{HASH[:32]}  a.whl", "not a SHA-256"),
        (f"{HASH}{HASH}  a.whl", "not a SHA-256"),
        (HASH, "not a SHA-256"),
        (f"{HASH}  ../a.whl", "not a path inside"),
        (f"SHA256 {HASH} C:\\Users\\me\\a...", "truncated"),
        pytest.param("a" * 5000, "limit of 4096", id="long"),
    ],
)
def test_a_fault_has_its_line_and_cause(line, cause):
    with pytest.raises(InputError, match=f"f:2: .*{cause}"):
        parse_sums(f"{HASH}  {FILE}\n{line}", "f")


_PATHS = st.from_regex(r"([a-z]{4}/)?[a-zé][a-z0-9+_ ()-]{4,9}\.whl", fullmatch=True)


@given(st.dictionaries(_PATHS, st.binary(min_size=32, max_size=32).map(bytes.hex), max_size=4))
def test_what_is_written_is_read_back(sums):
    assert parse_sums(format_sums(sums), "f") == sums
