from dataclasses import dataclass

import jsonschema
import pytest

from cuwheel.core.errors import InputError
from cuwheel.documents.schema import Key, ListOf, MapOf, Struct
from cuwheel.documents.tree import parse
from cuwheel.documents.validators import COUNT, FLAG, TEXT
from tests.support.schemas import schema_of


@dataclass(frozen=True)
class Thing:
    name: str
    sizes: tuple = ()
    env: dict | None = None
    off: bool = False
    on: bool = True


THING = Struct(
    Thing,
    {
        "name": Key(TEXT, "Its name.", required=True),
        "sizes": Key(ListOf(COUNT, unique=str), ""),
        "env": Key(MapOf(TEXT), ""),
        "off": Key(FLAG, ""),
        "on": Key(FLAG, ""),
    },
)


def load(text):
    return THING.load(parse(text, "f"), "f")


def test_a_lone_value_is_a_list_and_null_is_absent():
    assert load("name: a\nsizes: 0\nenv:") == Thing("a", (0,))


def test_every_problem_is_reported_with_its_line_and_path():
    with pytest.raises(InputError) as caught:
        load("nmae: a\nsizes:\n  - 1\n  - x\nenv: {k: [v]}")
    assert caught.value.message.splitlines() == [
        "f:1: the key 'name' is missing. Its name.",
        "f:1: unknown key 'nmae'; did you mean 'name'?",
        "f:4: sizes[1]: 'x' is not a whole number",
        "f:5: env.k: expected a single value",
    ]


def test_a_repeated_item_names_both_lines():
    with pytest.raises(InputError, match=r"f:4: sizes\[1\]: 1 is already on line 3"):
        load("name: a\nsizes:\n- 1\n- 1")


def test_a_long_list_of_problems_is_cut():
    with pytest.raises(InputError, match="and 80 more"):
        load(f"name: a\nsizes: [{'x,' * 100}]")


def test_a_dump_leaves_out_only_what_reading_puts_back():
    dumped = THING.dump(Thing("", on=False))
    assert dumped == {"name": "", "on": False}
    jsonschema.validate(dumped, schema_of(THING))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(dumped | {"other": 1}, schema_of(THING))
