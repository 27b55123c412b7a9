"""The copy of a schema that `definitions` sends: it keeps the wire's rules, and allows what the original does."""

import random
import re

import jsonschema_rs
import pydantic
import pytest

from streamcalls import Toolset

from ..running.test_definitions import WIRES, sent_through
from ..support import mode
from ..support.sdks import WIRE_OF, Mock
from .checking import checked, shape

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
KEYS = "abc"
PLAIN_NAME = "[A-Za-z0-9_-]{1,64}"
NAME_RULES = dict.fromkeys(WIRES, PLAIN_NAME) | {
    "anthropic": "[A-Za-z0-9_-]{1,128}",
    "gemini": "[A-Za-z_][A-Za-z0-9_.:-]{0,127}",
    "gemini-interactions": "[A-Za-z_][A-Za-z0-9_.:-]{0,127}",
    "cohere": "[A-Za-z_][A-Za-z0-9_]*",
    "ollama": "(?s).+",
}
STRICT_WIRES = ["openai-chat", "openai-responses", "anthropic", "bedrock-converse"]


def functions_in(definitions):
    """Each function's fields, with its schema under `schema`."""
    entries = definitions[0].get("functionDeclarations", definitions)
    for entry in entries:
        body = entry.get("function") or entry.get("toolSpec") or entry
        keys = ("parameters", "input_schema", "parametersJsonSchema")
        yield body | {"schema": next((body[key] for key in keys if key in body), None) or body["inputSchema"]["json"]}


def sent(schema, wire, **options):
    (function,) = functions_in(Toolset([{"name": "f", "inputSchema": schema}]).definitions(wire, **options))
    return function["schema"]


def dicts_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from dicts_in(member)


def closed(**properties):
    return shape(**properties) | {"required": list(properties), "additionalProperties": False}


# Generated schemas and names


def any_object(rng, depth):
    schema = shape(**{key: any_schema(rng, depth - 1) for key in rng.sample(KEYS, rng.randint(0, 3))})
    schema["required"] = [key for key in schema["properties"] if rng.random() < 0.3]
    others = [{}, {}, {"additionalProperties": False}, {"additionalProperties": False}]
    others += [{"additionalProperties": NUMBER}, {"patternProperties": {"^c": TEXT}, "additionalProperties": False}]
    return schema | rng.choice(others)


def any_schema(rng, depth):
    if depth <= 0 or rng.random() < 0.5:
        leaves = [
            TEXT,
            NUMBER,
            NUMBER | {"minimum": 1},
            {"enum": ["x", 1]},
            {"const": "y"},
            {"type": ["string", "null"]},
        ]
        rare = [{}, {"type": "array"}, {"$ref": "#"}, {"$ref": "#/$defs/Part", "description": "A part."}]
        return dict(rng.choice(leaves * 2 + rare))
    inner = [any_schema(rng, depth - 1) for _ in range(2)]
    return rng.choice(
        [
            any_object(rng, depth),
            {"type": "array", "items": inner[0]},
            {"type": "array", "prefixItems": inner} | rng.choice([{}, {"items": False}, {"items": True}]),
            {rng.choice(["anyOf", "oneOf", "allOf"]): inner},
            {"not": inner[0]},
        ]
    )


def any_root(rng):
    root = rng.choice([any_object(rng, 2), any_object(rng, 2), {"type": "object"}, {}])
    for keyword in ("anyOf", "oneOf", "allOf"):
        if rng.random() < 0.25:
            nested = {"anyOf": [any_object(rng, 1), any_object(rng, 1)]}
            branches = [any_object(rng, 2), any_object(rng, 1), nested, {"required": ["a"]}, {"$ref": "#/$defs/Part"}]
            root[keyword] = rng.sample(branches, 2)
            if rng.random() < 0.3:
                root["properties"] = root.get("properties", {}) | {"b": {"$ref": f"#/{keyword}/0"}}
    rare = [{"not": {"required": ["c"]}}, {"unevaluatedProperties": False}, {"$ref": "#/$defs/Part"}]
    return root | rng.choice([{}] * 9 + rare) | {"$defs": {"Part": any_object(rng, 1)}}


def any_value(rng, depth):
    if depth <= 0 or rng.random() < 0.6:
        return rng.choice(["x", "y", 0, 1, None])
    return rng.choice([any_arguments(rng, depth), [any_value(rng, depth - 1) for _ in range(rng.randint(0, 3))]])


def any_arguments(rng, depth=2):
    return {key: any_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randint(0, 3))}


def any_tools(seed, count):
    rng = random.Random(seed)
    pieces = ["read", "7", ".", "/", "-", "_", ":", " ", "é", "\n", "x" * 60]
    names = dict.fromkeys("".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(count))
    return [{"name": name, "inputSchema": any_root(rng)} for name in names]


def assert_sdk_takes(definitions, wire):
    from openai.types.realtime import RealtimeFunctionTool

    if wire == "openai-realtime":
        assert [RealtimeFunctionTool(**one).model_dump(exclude_none=True) for one in definitions] == definitions
    elif wire == "gemini-interactions":
        mock = Mock({"id": "1", "status": "completed"})
        mock.gemini.interactions.create(model="m", input="Hi", tools=definitions)
        assert mock.requests[0]["tools"] == definitions
    else:
        request = sent_through(next(sdk for sdk in WIRE_OF if WIRE_OF[sdk] == wire), definitions)
        arrived = request.get("toolConfig", request)["tools"]
        if wire in ("gemini", "ollama"):  # These two SDKs respell what they send.
            assert len(arrived[0].get("functionDeclarations", arrived)) == len(list(functions_in(definitions)))
        else:
            assert arrived == definitions


@pytest.mark.parametrize("wire", WIRES)
def test_generated_tools_keep_the_wires_rules_and_lose_no_valid_call(wire):
    given, rng, valid_calls = any_tools(wire, 200), random.Random(0), 0
    tools = Toolset(given)
    definitions = tools.definitions(wire)
    if mode.is_full:
        assert_sdk_takes(definitions, wire)
    functions = list(functions_in(definitions))
    assert len({function["name"] for function in functions}) == len(given)
    for original, function in zip(given, functions, strict=True):
        schema = function["schema"]
        assert re.fullmatch(NAME_RULES[wire], function["name"])
        assert (function["name"] == original["name"]) == bool(re.fullmatch(NAME_RULES[wire], original["name"]))
        assert checked(tools, {}, function["name"]).name == original["name"]
        assert schema["type"] == "object" and "properties" in schema
        if wire.startswith(("openai", "anthropic", "bedrock", "ollama")):
            assert schema.keys().isdisjoint(("anyOf", "oneOf", "allOf", "not", "$ref"))
        if wire.startswith("openai"):
            assert all(type(part["items"]) is dict for part in dicts_in(schema) if part.get("type") == "array")
        before, after = (jsonschema_rs.Draft202012Validator(one) for one in (original["inputSchema"], schema))
        valid = [arguments for arguments in (any_arguments(rng) for _ in range(40)) if before.is_valid(arguments)]
        assert [arguments for arguments in valid if not after.is_valid(arguments)] == [], original
        valid_calls += len(valid)
    assert valid_calls > 1000


@pytest.mark.parametrize("wire", STRICT_WIRES)
def test_generated_tools_are_strict_or_named_in_an_error(wire):
    definitions = []
    for number, given in enumerate(any_tools(wire, 400)):
        try:
            definitions += Toolset([given | {"name": f"t{number}"}]).definitions(wire, strict=True)
        except ValueError as error:
            assert str(error).startswith(f"tool 't{number}' cannot go to {wire}")
    assert len(definitions) > 30
    if mode.is_full:
        assert_sdk_takes(definitions, wire)
    for function in functions_in(definitions):
        schema = function["schema"]
        assert function["strict"] is True and schema["type"] == "object" and "anyOf" not in schema
        jsonschema_rs.Draft202012Validator(schema)  # This raises for a reference that leads nowhere.
        if mode.is_full:
            import anthropic

            anthropic.transform_schema(schema)  # This raises for a part with no type.
        for part in dicts_in(schema):
            assert part.keys().isdisjoint(("oneOf", "allOf", "not", "prefixItems", "patternProperties"))
            assert "$ref" not in part or len(part) == 1
            assert part.get("type") != "array" or type(part["items"]) is dict
            if part.get("type") == "object":
                assert part["additionalProperties"] is False
                assert not wire.startswith("openai") or part["required"] == list(part["properties"])


# Unions at the root


def test_closed_branches_merge_into_a_closed_object_that_says_what_goes_together():
    union = {"anyOf": [closed(op={"const": "get"}, id=NUMBER), closed(op={"const": "find"}, text=TEXT)]}
    assert sent(union, "anthropic") == {
        "type": "object",
        "properties": {"op": {"anyOf": [{"const": "get"}, {"const": "find"}]}, "id": NUMBER, "text": TEXT},
        "required": ["op"],
        "additionalProperties": False,
        "description": 'Give the keys of one of these lists: ["op", "id"], ["op", "text"].',
    }


def test_a_pointer_into_a_merged_branch_still_has_its_target():
    union = {"anyOf": [closed(id=NUMBER), closed(parent={"$ref": "#/anyOf/0/properties/id"})]}
    schema = sent(union, "bedrock-converse")
    assert (schema["properties"]["parent"], schema["$defs"]) == ({"$ref": "#/$defs/id"}, {"id": NUMBER})


@pytest.mark.parametrize("key", ["$filter", "ids[]", "two words", "k" * 65])
def test_a_key_that_anthropic_forbids_is_found_in_a_branch_too(key):
    with pytest.raises(ValueError, match=f"tool 'f' .* {re.escape(repr(key))}"):
        sent({"anyOf": [closed(id=NUMBER), closed(**{key: TEXT})]}, "anthropic")


# strict=True


class Leg(pydantic.BaseModel):
    miles: int = pydantic.Field(ge=1)
    note: str | None = None


@pytest.mark.integration
def test_a_strict_schema_is_what_openais_own_helper_writes():
    import openai

    class Trip(pydantic.BaseModel):
        legs: list[Leg]
        boat: str = "Tern"

    expected = openai.pydantic_function_tool(Trip)["function"]["parameters"]
    assert sent(Trip.model_json_schema(), "openai-chat", strict=True) == expected


def test_a_keyword_that_the_decoder_lacks_is_described_and_still_checked():
    tools = Toolset([Leg])
    (definition,) = tools.definitions("anthropic", strict=True)
    assert definition["input_schema"]["properties"]["miles"] == NUMBER | {"description": 'Schema: {"minimum": 1}'}
    assert checked(tools, {"miles": 0}, "Leg").reason == "schema"


@pytest.mark.parametrize(
    ("schema", "wire", "cause"),
    [
        (shape(tags={"type": "object"}), "anthropic", "'tags' may have keys"),
        (shape(value={}), "openai-chat", "'value' has no type"),
        (shape(rows={"type": "array"}), "openai-chat", "an item of 'rows' has no type"),
        ({"anyOf": [closed(id=NUMBER), closed(text=TEXT)]}, "openai-chat", "a choice of keys"),
        (shape(next={"$ref": "#"}), "bedrock-converse", "recursive"),
    ],
)
def test_what_cannot_be_strict_says_why(schema, wire, cause):
    with pytest.raises(ValueError, match=cause):
        sent(schema, wire, strict=True)


def test_a_tool_with_no_parameters_and_a_namespaces_member_can_be_strict():
    crm = {"type": "namespace", "name": "crm", "description": "", "tools": [{"type": "function", "name": "ping"}]}
    (member,) = Toolset([crm]).definitions("openai-responses", strict=True)[0]["tools"]
    assert (member["strict"], member["parameters"]) == (True, closed())


# Settings


@pytest.mark.parametrize("source", STRICT_WIRES)
@pytest.mark.parametrize("target", STRICT_WIRES)
def test_strict_stays_with_its_provider(source, target):
    (function,) = functions_in(Toolset(Toolset([Leg]).definitions(source, strict=True)).definitions(target))
    assert function.get("strict", False) == (source.split("-")[0] == target.split("-")[0])


def test_a_setting_added_to_an_mcp_tool_goes_to_any_wire_that_has_it():
    tools = Toolset([{"name": "f", "inputSchema": shape(), "defer_loading": True}])
    assert all(tools.definitions(wire)[0]["defer_loading"] for wire in ("anthropic", "openai-responses"))


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("wire", WIRES)
def test_changing_a_list_spoils_no_later_one(wire, strict):
    tools, expected = Toolset([Leg]), repr(Toolset([Leg]).definitions(wire, strict=strict))
    for _ in range(2):
        for part in list(dicts_in(tools.definitions(wire, strict=strict))):
            part.clear()
    assert repr(tools.definitions(wire, strict=strict)) == expected
    assert checked(tools, {"miles": 0}, "Leg").reason == "schema"
