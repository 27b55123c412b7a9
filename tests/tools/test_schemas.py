"""Schemas as people write them, and those that cannot be checked."""

import re

import pytest

from streamcalls import Toolset
from streamcalls._tools.toolset import catalog_of

from .checking import checked, judged, shape, tool

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
INTEGER = {"type": "integer"}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "array", "items": [INTEGER]}, [1, "x"], ["x"]),
        ({"items": [INTEGER], "prefixItems": [{"minimum": 1}]}, [1], [0]),
        ({"items": [], "additionalItems": False}, [], [1]),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 1, 0),
        ({"type": "string", "description": None, "enum": None}, "x", 1),
        ({"type": "string, integer"}, 1, []),
        ({"type": ["str", "string", "None"]}, None, 1),
        ({"type": "List[int]"}, [1], ["1"]),
        ({"type": "list[Dict[str, Any]]"}, [{"a": 1}], [1]),
        ({"type": "dict[str, List[int]]"}, {"a": [1]}, {"a": ["1"]}),
        ({"type": "Optional[str]", "maxLength": 1}, None, "ab"),
        ({"type": "int | None"}, None, "1"),
        ({"type": "any", "enum": [1, "a"]}, "a", 2),
        ({"type": 3}, 1, 1.5),
        ({"maxLength": "1"}, "a", "ab"),
        ({"const": None}, None, 1),
        ({"type": "object", "properties": []}, {}, []),
        (shape(a={"required": True}, b={"required": False}), {"a": 1}, {"b": 1}),
        ({"required": ["a", "a"]}, {"a": 1}, {}),
        ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
        ({"nullable": True, "allOf": [INTEGER]}, None, "1"),
        ({"nullable": True, "const": 1}, None, 2),
        ({"nullable": False, "type": "string"}, "", None),
        ({"$ref": DRAFT_4}, {"type": "string"}, {"type": 1}),
        ({"$id": "urn:x", "$defs": {"n": INTEGER}, "$ref": "#/$defs/n"}, 1, "1"),
    ],
)
def test_a_spelling_is_enforced(schema, good, bad):
    Toolset([tool(shape(v=schema))])
    assert (judged(schema, good).ok, judged(schema, bad).ok) == (True, False)


@pytest.mark.parametrize(
    "stray",
    [
        {"exclusiveMaximum": False},
        {"examples": "x"},
        {"title": 1},
        {"$schema": DRAFT_4},
        {"$schema": "urn:unknown"},
        {"id": 3},
    ],
)
def test_no_keyword_switches_off_another(stray):
    schema = shape(op={"const": "read"}, n={"$ref": "#/definitions/n", "minimum": 1}) | {"definitions": {"n": INTEGER}}
    tools = Toolset([tool(schema | stray)])
    values = ({"op": "read", "n": 1}, {"op": "delete"}, {"n": 0}, {"n": "1"})
    assert [checked(tools, value).ok for value in values] == [True, False, False, False]


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^[+-\d]+$", "-1", ","),
        (r"\Aa\Z", "a", "ab"),
        ("^{{.*}}$", "{{a}}", "a"),
        ("^a{,2}$", "aa", "aaa"),
        ("^a{2,}b{1}$", "aab", "ab"),
        (r"^\<a\>$", "<a>", "a"),
        (r"^(?P<x>.)(?P=x)$", "aa", "ab"),
        (r"(?u)^a(?#note)b$", "ab", "a"),
        (r"(?ai)^a$", "A", "b"),
        (r"^\101\U0001F600\é$", "A😀é", "A"),
        (r"^[^]]+$", "ab", "a]"),
        (r"^[^]$", "\n", ""),
        (r"^[{}]\{\p{Lu}\u{61}$", "}{Éa", "}{éa"),
        (r"^\\Z$", "\\Z", "\\"),
    ],
)
def test_javascripts_and_pythons_patterns(pattern, good, bad):
    assert (judged({"pattern": pattern}, good).ok, judged({"pattern": pattern}, bad).ok) == (True, False)
    keyed = {"patternProperties": {pattern: True}, "additionalProperties": False}
    assert (judged(keyed, {good: 1}).ok, judged(keyed, {bad: 1}).ok) == (True, False)


@pytest.mark.parametrize(
    ("reference", "rest"),
    [
        *((f"#/$defs/{name}", {"$defs": {name: INTEGER}}) for name in ("Box<int>", "天气", "a b", "a/b", "a%41")),
        ("#/$defs/a%20b", {"$defs": {"a b": INTEGER}}),
        ("#/components/schemas/N", {"components": {"schemas": {"N": {"type": "int"}}}}),
        ("#/$defs/a/allOf/0", {"$defs": {"a": {"nullable": True, "allOf": [INTEGER]}}}),
        ("n.json", {"$id": "https://example.com/root.json", "$defs": {"n": {"$id": "n.json", **INTEGER}}}),
    ],
)
def test_a_reference_finds_its_target(reference, rest):
    tools = Toolset([tool(shape(v={"$ref": reference}) | rest)])
    assert [checked(tools, {"v": value}).ok for value in (1, "1", None)] == [True, False, False]


@pytest.mark.parametrize(
    ("anchor", "reference"),
    [({"$dynamicAnchor": "n"}, {"$dynamicRef": "#n"}), ({"$recursiveAnchor": True}, {"$recursiveRef": "#"})],
)
def test_a_dynamic_reference_leads_to_the_outermost_anchor(anchor, reference):
    tree = {"$id": "tree", **anchor, **shape(child=reference)}
    tools = Toolset([tool({**anchor, "$ref": "tree", "required": ["n"], "$defs": {"tree": tree}})])
    assert [checked(tools, {"n": 1, "child": child}).ok for child in ({"n": 2}, {})] == [True, False]


FLAWS = [
    {"$ref": "#/$defs/gone"},
    {"$ref": "#gone"},
    {"pattern": "(("},
    {"type": "widget"},
    {"maxLength": -1},
    "string",
]


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize(
    "around",
    [
        lambda flaw: flaw,
        lambda flaw: {"not": flaw},
        lambda flaw: {"oneOf": [flaw, {"type": "string"}]},
        lambda flaw: {"if": flaw, "then": False},
    ],
)
def test_a_flaw_fails_only_the_calls_that_depend_on_it(flaw, around):
    tools = [tool(shape(other={"type": "gadget"}, v=around(flaw), n=INTEGER)), tool({}, "g")]
    assert checked(tools, {"n": 1}).ok and checked(tools, {}, "g").ok
    assert "integer" in checked(tools, {"n": "1"}).message
    call = checked(tools, {"v": "a"})
    assert call.reason == "schema" and re.search("cannot be checked.*properties.v", call.message)
    with pytest.raises(ValueError, match="tool 'f' has a bad schema"):
        Toolset(tools)
    assert checked(Toolset(tools, tolerant=True), {"n": 1}).ok


def test_a_verdict_that_does_not_need_the_flaw_stands():
    assert judged({"anyOf": [{"type": "widget"}, INTEGER]}, 1).ok
    assert judged({"pattern": "(("}, 1).ok


def nested(depth):
    schema = {}
    for _ in range(depth):
        schema = {"items": schema}
    return schema


@pytest.mark.parametrize("schema", [nested(200), {"allOf": [{"minimum": n} for n in range(21_000)]}])
def test_a_schema_past_the_limits_fails_closed(schema):
    assert "too large or too deeply nested" in judged(schema, 1).message


@pytest.mark.parametrize(("length", "is_checked"), [(40, True), (9000, False)])
def test_a_long_chain_of_references_cannot_overflow_the_stack(length, is_checked):
    chain = {f"n{n}": {"$ref": f"#/$defs/n{n + 1}", "minimum": 0} for n in range(length)}
    schema = {"$ref": "#/$defs/n0", "$defs": chain | {f"n{length}": shape(a={"$ref": "#"})}}
    value = {}
    for _ in range(120):
        value = {"a": value}
    assert checked([tool(schema)], value).ok is is_checked


def test_a_circle_of_references_fails_closed_and_alone():
    tools = [tool(shape(v={"not": {"$ref": "#/properties/v"}}))]
    assert checked(tools, {}).ok and "a circle of references" in checked(tools, {"v": 1}).message


def test_a_definition_keeps_what_a_model_needs():
    written = {
        "type": "OBJECT",
        "properties": {
            "s": {"type": "STRING", "description": "Slug.", "pattern": r"[\w-.]", "nullable": True},
            "r": {"ref": "#/defs/r"},
        },
        "defs": {"r": {"type": "widget", "default": None}},
    }
    entry = {"functionDeclarations": [{"name": "f", "description": "Do it.", "parameters": written}]}
    first, second = (each.definition for each in catalog_of([entry, tool({}, "g") | {"strict": False}]).tools)
    assert (first.description, first.strict, second.strict) == ("Do it.", None, False)
    assert first.schema == {
        **shape(s={"type": ["string", "null"], "description": "Slug.", "pattern": r"[\w-.]"}, r={"$ref": "#/$defs/r"}),
        "$defs": {"r": {"type": "widget", "default": None}},
    }


@pytest.mark.parametrize(
    ("arguments", "undeclared"),
    [
        ({"op": "list", "path": "x"}, ["path"]),
        ({"op": "read", "path": "a"}, []),
        ({"op": "read", "path": "a", "x": 1}, ["x"]),
    ],
)
@pytest.mark.parametrize(
    "schema",
    [
        {"anyOf": [shape(op={"const": "list"}), shape(op={"const": "read"}, path={"enum": ["a"]})]},
        {
            "oneOf": [
                shape(op={"enum": ["list", "read"]}) | {"if": shape(op={"const": "read"}), "then": shape(path={})},
                {"required": ["y"], "additionalProperties": True},
            ]
        },
    ],
)
def test_only_a_branch_that_matches_declares_a_key(schema, arguments, undeclared):
    assert catalog_of(Toolset([tool(schema)])).find(None, "f").undeclared_keys(arguments) == undeclared


@pytest.mark.parametrize(
    ("parameters", "good", "bad"),
    [
        ({"dependentRequired": {"to": ["subject"]}}, {"to": 1, "subject": 1}, {"to": 1}),
        ({"dependencies": {"type": ["size"]}, "x-origin": {"team": "a"}}, {"type": 1, "size": 1}, {"type": 1}),
        ({"const": {"type": "circle"}, "default": {}}, {"type": "circle"}, {"type": "square"}),
        ({"dependencies": {"type": "list"}}, {"dependencies": []}, {"dependencies": 1}),
        ({"default": {"type": "long"}}, {"default": 1}, {"default": 1.5}),
        ({"const": {"type": "Double"}}, {"const": 1.5}, {"const": "1.5"}),
    ],
)
def test_a_root_with_no_type_is_read_by_what_its_members_hold(parameters, good, bad):
    tools = [{"name": "f", "parameters": parameters}]
    assert (checked(tools, good).ok, checked(tools, bad).ok) == (True, False)
