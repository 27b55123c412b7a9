"""Tool definitions in every provider's form, and what validation tells the model."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pydantic
import pytest

import streamcalls
from streamcalls import Toolset
from streamcalls._tools.tool import _cache

from ..support import mode
from ..support.reading import declare
from .checking import checked

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
DIALECT = {"type": "OBJECT", "properties": {"n": {"type": "INTEGER"}}, "required": ["n"]}
BEDROCK = [
    {"cachePoint": {}},
    {"systemTool": {"name": "x"}},
    {"toolSpec": {"name": "f", "inputSchema": {"json": SCHEMA}}},
]


class Counted(pydantic.BaseModel):
    n: int


class McpTool(pydantic.BaseModel):
    name: str
    input_schema: dict = pydantic.Field(alias="inputSchema")


FORMS = {
    "Chat": declare(f=SCHEMA),
    "legacy functions": {"functions": [{"name": "f", "parameters": SCHEMA}]},
    "Gray Swan": [
        {"type": "function", "function": {"name": "f", "parameters": SCHEMA["properties"], "required": ["n"]}}
    ],
    "flat, with required inside": declare(f={"n": {"type": "integer"}, "required": ["n"]}),
    "required beside a schema": [{"name": "f", "parameters": SCHEMA | {"required": []}, "required": ["n"]}],
    "Responses": [{"type": "web_search"}, {"type": "function", "name": "f", "parameters": SCHEMA}],
    "Anthropic": [{"type": "web_search_20250305", "name": "x"}, {"name": "f", "input_schema": SCHEMA}],
    "Anthropic, typed": [{"type": "custom", "name": "f", "input_schema": SCHEMA}],
    "Gemini": [{"googleSearch": {}}, {"functionDeclarations": [{"name": "f", "parameters": DIALECT}]}],
    "Gemini, JSON Schema": [{"function_declarations": [{"name": "f", "parameters_json_schema": SCHEMA}]}],
    "Bedrock": BEDROCK,
    "Bedrock's toolConfig": {"toolConfig": {"tools": BEDROCK}},
    "MCP": [{"name": "f", "inputSchema": SCHEMA}],
    "MCP SDK": (McpTool(name="f", inputSchema=SCHEMA),),
    "a request": {"model": "m", "tools": declare(f=SCHEMA)},
}
if mode.is_full:
    import openai
    from google.genai import types as genai

    FORMS |= {
        "Chat, from a model": [openai.pydantic_function_tool(Counted, name="f")],
        "Responses SDK": [
            openai.types.responses.FunctionTool(type="function", name="f", parameters=SCHEMA, strict=None)
        ],
        "Gemini SDK": [genai.Tool(function_declarations=[genai.FunctionDeclaration(name="f", parameters=DIALECT)])],
    }


@pytest.mark.parametrize("tools", FORMS.values(), ids=FORMS)
def test_every_form_is_enforced(tools):
    for given in (tools, Toolset(tools), pickle.loads(pickle.dumps(Toolset(tools)))):
        assert checked(given, {"n": 1}).ok
        assert [checked(given, arguments).reason for arguments in ({"n": "1"}, {})] == ["schema", "schema"]
        assert checked(given, {"n": 1}, "x").reason == "unknown_tool"


@pytest.mark.parametrize("key", ["type", "properties", "required", "items", "description"])
def test_a_flat_property_may_be_named_like_a_keyword(key):
    tools = declare(f={key: {"type": "string"}})
    assert (checked(tools, {key: "x"}).ok, checked(tools, {key: 1}).ok) == (True, False)


def test_a_request_with_no_tools_declares_none():
    assert checked({"model": "m", "tools": None}, {}).reason == "unknown_tool"


def test_a_schema_with_no_type_is_not_taken_for_the_flat_form():
    assert not checked(declare(f={"properties": {"n": {"type": "integer"}}}), {"n": "x"}).ok


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "STRING", "nullable": True, "enum": ["a"]}, None, "b"),
        ({"type": "INTEGER", "enum": ["1", "2"]}, 2, 3),
        ({"type": "ARRAY", "items": {"type": "NUMBER"}, "minItems": "1"}, [1.5], []),
        ({"any_of": [{"type": "BOOLEAN"}, {"type": "STRING", "max_length": 1}]}, "a", "ab"),
        ({"ref": "#/defs/flag"}, True, 1),
        ({"type": "OBJECT", "properties": {"snake_case": {"type": "STRING"}}}, {"snake_case": ""}, {"snake_case": 1}),
    ],
)
def test_geminis_dialect(schema, good, bad):
    parameters = {"type": "OBJECT", "properties": {"v": schema}, "defs": {"flag": {"type": "BOOLEAN"}}}
    tools = [{"functionDeclarations": [{"name": "f", "parameters": parameters}]}]
    assert (checked(tools, {"v": good}).ok, checked(tools, {"v": bad}).ok) == (True, False)


def test_anthropics_own_client_tools_are_declared():
    tools = [{"type": "bash_20250124", "name": "bash"}, {"type": "computer_toolset_20260801"}]
    uses = [{"name": "bash"}, {"name": "left_click", "toolset_name": "computer"}, {"name": "left_click"}]
    content = [{"type": "tool_use", "id": str(at), "input": {"x": 1}, **use} for at, use in enumerate(uses)]
    turn = streamcalls.parse({"type": "message", "content": content, "stop_reason": "tool_use"}, tools)
    results = turn.run({"bash": lambda x: "ran", "computer.left_click": lambda x: "clicked"})[1]["content"]
    assert [result["content"][:7] for result in results] == ["ran", "clicked", "There i"]
    assert results[1]["toolset_name"] == "computer"


def test_a_custom_tool_is_no_function():
    assert checked([{"type": "custom", "custom": {"name": "f"}}], {"input": "x"}).reason == "unknown_tool"


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        (declare(f={"type": "nonsense"}), "tool 'f' has a bad schema"),
        (declare(f="{}"), "tool 'f' has a bad schema"),
        (declare(f={"$ref": "#/$defs/missing"}), "tool 'f' has a bad schema"),
        (declare("f") + declare(f=SCHEMA), "tool 'f' is declared twice"),
        ([{"type": "function", "function": {}}], "tool 0 has no name"),
        (["f"], "tool 0 is str"),
        ({"tools": [checked]}, "checked is not JSON"),
        ({"name": "f"}, "must be a list"),
        ([int], "the class 'int' is no tool"),
        ({"tools": [Counted]}, "the class Counted"),
        ([SCHEMA], "tool 0 has no name"),
        (declare(f={"type": "object", "properties": {"n": {"type": "widget"}}}), "properties.n.type"),
    ],
)
def test_a_bad_definition_is_named(tools, cause):
    with pytest.raises(ValueError, match=cause):
        Toolset(tools)


def test_an_outside_ref_is_never_fetched(tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    with pytest.raises(ValueError, match="tool 'f'"):
        Toolset(declare(f={"$ref": (tmp_path / "schema.json").as_uri()}))


def test_a_list_that_changes_is_compiled_again():
    tools = declare("f")
    assert checked(tools, {"a": 1}).ok
    tools[0]["function"]["parameters"] = SCHEMA
    assert not checked(tools, {"a": 1}).ok


def test_the_message_names_the_field_and_what_was_expected():
    rows = {"type": "array", "items": {"properties": {"n": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}}}
    tools = declare(f={"type": "object", "properties": {"rows": rows}, "required": ["title"]})
    message = checked(tools, {"rows": [{}, {"n": "\x1b" + "x" * 5000}]}).message
    assert all(part in message for part in ('"title" is a required', "rows[1].n", '"integer"', '"null"'))
    assert len(message) < 400 and message.isprintable()
    assert checked(tools, {}, "g\x1b").message == 'There is no function tool named "g\\x1b". Available: f.'


def test_one_toolset_serves_many_threads():
    tools = Toolset(declare(f=SCHEMA))
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(lambda n: checked(tools, {"n": n if n % 2 else str(n)}).ok, range(2000)))
    assert verdicts == [False, True] * 1000


@pytest.mark.parametrize("costly", [{"pattern": r"^.{0,2000}$"}, {"enum": [*range(20_000)]}])
def test_the_cache_keeps_few_schemas_that_are_costly_to_compile(costly):
    for at in range(12):
        streamcalls.Toolset([{"name": f"f{at}", "parameters": {"type": "object", "properties": {"a": costly}}}])
    assert len(_cache._tools) < 6
