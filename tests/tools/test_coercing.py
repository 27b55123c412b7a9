"""`coerce=True`: what it retypes, and what it leaves."""

import pickle

import pytest

from streamcalls import Toolset

from .checking import checked, shape, tool
from .test_explaining import INTEGER, NULL, PETS, STRING


def coerced(schema, value):
    return checked(Toolset([tool(shape(v=schema))], coerce=True), {"v": value})


@pytest.mark.parametrize(
    ("schema", "value", "result"),
    [
        (INTEGER, "5", 5),
        ({"type": "number"}, "5.5", 5.5),
        ({"type": "boolean"}, "false", False),
        ({"enum": [1, 2]}, "2", 2),
        ({"anyOf": [INTEGER, NULL]}, "null", None),
        ({"anyOf": [{"const": "auto"}, INTEGER]}, "5", 5),
        ({"type": "array", "items": INTEGER}, '["1", 2]', [1, 2]),
        (shape(n=INTEGER, s=STRING), {"n": "1", "s": "1"}, {"n": 1, "s": "1"}),
        (shape(n=INTEGER, m={"type": ["integer", "null"]}), {"n": None, "m": None}, {"m": None}),
        (
            {"anyOf": [NULL, PETS]},
            '{"kind": "cat", "lives": "9", "name": "9"}',
            {"kind": "cat", "lives": 9, "name": "9"},
        ),
    ],
)
def test_a_value_becomes_what_the_schema_wants(schema, value, result):
    assert repr(coerced(schema, value).arguments) == repr({"v": result})
    assert not checked([tool(shape(v=schema))], {"v": value}).ok


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        *((INTEGER, text) for text in ("5.0", "05", "5 cats", "", "true", '"5"', "null", "[5]")),
        *(({"type": "number"}, text) for text in ("NaN", "1e999", "1,5")),
        *(({"type": "boolean"}, value) for value in ("True", "yes", "1", 1)),
        *(({"type": "object"}, text) for text in ("{'a': 1}", '{"a": 1', '{"a": 1, "a": 2}')),
        ({"type": "array"}, "[" * 200 + "]" * 200),
        ({"type": "array"}, "a"),
        (STRING, 5),
        ({"type": "integer", "maximum": 3}, "5"),
        (shape(n=INTEGER) | {"required": ["n"]}, {"n": None}),
        ({"additionalProperties": False}, {"n": None}),
        ({"items": INTEGER}, [None]),
    ],
)
def test_nothing_is_guessed(schema, value):
    assert coerced(schema, value).reason == "schema"


def test_valid_arguments_are_left_alone():
    assert coerced({"type": ["string", "integer"]}, "5").arguments == {"v": "5"}


def test_the_raw_text_stays_and_the_option_is_pickled():
    tools = pickle.loads(pickle.dumps(Toolset([tool(shape(n=INTEGER))], coerce=True)))
    call = checked(tools, {"n": "5"})
    assert call.arguments == {"n": 5} and '"5"' in call.raw
