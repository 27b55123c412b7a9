"""What the model is told about arguments that do not fit."""

import pytest

from .checking import checked, judged, shape, tool

INTEGER, STRING, NULL = {"type": "integer"}, {"type": "string"}, {"type": "null"}
PETS = {"oneOf": [shape(kind={"const": "cat"}, lives=INTEGER), shape(kind={"const": "dog"}, name=STRING)]}


def blocks(union="oneOf"):
    """A document's blocks: 16 kinds, each of which may hold any other."""
    block = {union: [{"$ref": f"#/$defs/b{n}"} for n in range(16)]}
    kinds = {f"b{n}": shape(children={"items": block}, text=STRING, type={"const": f"b{n}"}) for n in range(16)}
    return shape(root=block) | {"$defs": kinds}


def document(depth, text):
    value = {"text": text, "type": "b0"}
    for _ in range(depth):
        value = {"children": [value], "type": "b15"}
    return {"root": value}


@pytest.mark.parametrize("union", ["anyOf", "oneOf"])
@pytest.mark.parametrize("depth", [0, 4, 62])
def test_a_wrong_leaf_under_a_recursive_union_is_named(union, depth):
    assert checked([tool(blocks(union))], document(depth, 5)).message.endswith('.text: 5 is not of type "string".')


@pytest.mark.parametrize(
    ("schema", "value", "problem"),
    [
        (PETS, {"kind": "dog", "name": 1}, 'v.name: 1 is not of type "string"'),
        ({"anyOf": [NULL, PETS]}, {"kind": "dog", "name": 1}, 'v.name: 1 is not of type "string"'),
        (PETS, {"kind": "eel"}, 'v.kind: "eel" is not one of "cat", "dog"'),
        (PETS, {}, "v: {} fits more than one of the choices, and must fit exactly one"),
        ({"anyOf": [NULL, {"type": "string", "maxLength": 1}]}, "ab", 'v: "ab" is longer than 1 character'),
        ({"anyOf": [NULL, INTEGER]}, "a", 'v: "a" is not of type "null", or "a" is not of type "integer"'),
        (
            {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            {},
            'v: "a" is a required property, or "b" is a required property',
        ),
        (
            {"anyOf": [shape(a=INTEGER) | {"required": ["a"]}, shape(b=INTEGER)]},
            {"b": ""},
            'v.b: "" is not of type "integer"',
        ),
        ({"additionalProperties": False}, {"x": 1}, "v: Additional properties are not allowed ('x' was unexpected)"),
        (
            {"allOf": [shape(a={})], "unevaluatedProperties": False},
            {"a": 1, "x": 1},
            "v: Additional properties are not allowed ('x' was unexpected)",
        ),
        ({"if": {"required": ["a"]}, "then": {"required": ["b"]}}, {"a": 1}, 'v: "b" is a required property'),
        ({"prefixItems": [STRING], "items": False}, ["a", 1], "v[1]: 1 is not allowed"),
        ({"not": {"const": "rm"}}, "rm", 'v: "rm" is ruled out'),
        ({"propertyNames": {"maxLength": 1}}, {"ab": 1}, 'v: "ab" is not allowed as a key'),
        ({"contains": STRING}, [1], "v: 0 is the wrong number of items of the kind that it must contain"),
    ],
)
def test_the_problem_is_that_of_the_branch_which_was_meant(schema, value, problem):
    assert judged(schema, value).message == f"The arguments do not fit the tool's schema: {problem}."


def test_only_the_first_problems_are_told():
    assert judged({"items": STRING}, [0] * 100_000).message.count("is not of type") == 3
