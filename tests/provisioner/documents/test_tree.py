import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.errors import InputError
from cuwheel.documents.tree import parse

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
LONG_ALIASES = f"name: &a {'x' * (1 << 20)}\nsources: [{'*a, ' * 100_000}]"


def plain(node):
    if isinstance(node.value, dict):
        return {key: plain(child) for key, child in node.value.items()}
    return list(map(plain, node.value)) if isinstance(node.value, list) else node.value


def test_scalars_stay_text():
    assert plain(parse("[3.10, no, 1e3, 007, ~, 'null']", "f")) == ["3.10", "no", "1e3", "007", None, "null"]


def test_a_merged_mapping_gives_way_to_own_keys():
    assert plain(parse("- &a {x: 1, y: 2}\n- {<<: *a, y: 3}", "f"))[1] == {"x": "1", "y": "3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "f:3: the key 'a' is already on line 1"),
        ("a:\n\t- b", "f:2: this is not valid YAML"),
        ("a: 1\n---\nb: 2", "f:3: a second document"),
        ("a:\xa01\nb: 2", "no-break spaces"),
        ("```yaml\na: 1\n```", "Remove the ``` lines"),
        ("a: *b", "has no anchor"),
        ("&a [*a]", "has no anchor"),
        ("[a]: b", "a key must be text"),
        ("a: \x1b[2J", "control character"),
        ("# nothing", "f is empty"),
        pytest.param("[" * 100_000, "limit of 32 levels", id="nesting"),
        pytest.param(LAUGHS, "aliases expand past the limit", id="aliases"),
        pytest.param(LONG_ALIASES, "past the limit of 32 MiB of text", id="aliases of a long value"),
    ],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, "f")


_WORDS = st.text(st.characters(exclude_categories=["Cs"]), max_size=8).filter(lambda word: word != "<<")


@given(
    st.recursive(_WORDS, lambda inner: st.lists(inner) | st.dictionaries(_WORDS, inner), max_leaves=8),
    st.sampled_from([None, 2, "\t"]),
)
def test_json_is_read_as_json_reads_it(data, indent):
    assert plain(parse(json.dumps([data], indent=indent), "f")) == [data]


@given(st.text("ab:-[]{},&*<?!|>'\"# \n", max_size=30))
def test_no_text_crashes_it(text):
    with suppress(InputError):
        assert parse(text, "f").value is not None
