from email import message_from_string

from hypothesis import given
from hypothesis import strategies as st

from cuwheel.wheel.headers import Headers
from cuwheel.wheel.record import RecordLine, format_record, parse_record

_LINE = st.text("ab:é \t", max_size=6)
_FIELD = st.tuples(
    st.sampled_from(["Name", "License", "requires-dist"]), _LINE, st.lists(_LINE, max_size=2)
).map(lambda field: f"{field[0]}:{field[1]}\n" + "".join(f" {line}\n" for line in field[2]))


@given(st.lists(_FIELD, min_size=1), st.sampled_from(["", "\n", "\nText: b\n\nmore", "no field\nName: b\n"]))
def test_metadata_is_read_as_the_email_package_reads_it(fields, rest):
    text = "".join(fields) + rest
    ours, theirs = Headers.parse(text.replace("\n", "\r\n").encode("utf-8-sig")), message_from_string(text)
    # Releases of Python differ on a value that begins on its second line.
    assert [(name, value.lstrip()) for name, value in ours.fields] == [
        (n, v.lstrip()) for n, v in theirs.items()
    ]
    assert ours.body == theirs.get_payload()


_PATH = st.text('a,"é /\n', min_size=1, max_size=6)


@given(
    st.lists(st.builds(RecordLine, _PATH, st.sampled_from(["", "sha256=a"]), st.none() | st.integers(0, 99)))
)
def test_a_record_is_read_back(lines):
    assert parse_record(format_record(lines)) == lines
