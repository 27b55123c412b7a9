"""`Toolset.definitions`: what reaches the server through each real SDK."""

import json

import pydantic
import pytest

import streamcalls
from streamcalls import Toolset
from streamcalls._tools.toolset import catalog_of

from ..support.sdks import QUESTION, WIRE_OF, Mock
from ..support.wires import Script, body_of, chat_response, events_of, response_of
from .test_functions import save

WIRES = [*dict.fromkeys(WIRE_OF.values()), "gemini-interactions", "openai-realtime"]
SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"]}


def ping():
    return "pong"


def sent_through(sdk, tools):
    mock = Mock(body_of(WIRE_OF[sdk], events_of(WIRE_OF[sdk], Script(text="Hi"))))
    messages = [QUESTION.get(sdk, {"role": "user", "content": "Hi"})]
    request = {"model": "m", "messages": messages, "tools": tools}
    match sdk:
        case "openai-chat":
            mock.openai.chat.completions.create(**request, stream=True)
        case "openai-responses":
            mock.openai.responses.create(model="m", input=messages, tools=tools, stream=True)
        case "anthropic":
            mock.anthropic.messages.create(**request, max_tokens=9, stream=True)
        case "gemini":
            list(mock.gemini.models.generate_content_stream(model="m", contents=messages, config={"tools": tools}))
        case "gemini-interactions":
            mock.gemini.interactions.create(model="m", input="Hi", tools=tools, stream=True)
        case "bedrock-converse":
            mock.bedrock.converse_stream(modelId="m", messages=messages, toolConfig={"tools": tools})
        case "cohere":
            list(mock.cohere.chat_stream(**request))
        case "ollama":
            list(mock.ollama.chat(**request, stream=True))
        case "mistral":
            mock.mistral.chat.stream(**request)
    return mock.requests[0]


def essence(tools):
    return [
        (tool.name, tool.definition.description, tool.definition.schema) for tool in catalog_of(Toolset(tools)).tools
    ]


@pytest.mark.integration
@pytest.mark.parametrize("sdk", [sdk for sdk in WIRE_OF if sdk != "ollama"])
def test_the_whole_definition_reaches_the_server(sdk):
    assert essence(sent_through(sdk, Toolset([save, ping]).definitions(WIRE_OF[sdk]))) == essence([save, ping])


@pytest.mark.integration
def test_gemini_interactions_sdk_takes_the_definitions():
    mock, definitions = (
        Mock({"id": "1", "status": "completed"}),
        Toolset([save, ping]).definitions("gemini-interactions"),
    )
    mock.gemini.interactions.create(model="m", input="Hi", tools=definitions)
    assert mock.requests[0]["tools"] == definitions and essence(definitions) == essence([save, ping])


@pytest.mark.integration
def test_realtimes_type_takes_the_definitions():
    from openai.types.realtime import RealtimeFunctionTool

    definitions = Toolset([save, ping]).definitions("openai-realtime")
    assert all(definition.keys() <= RealtimeFunctionTool.model_fields.keys() for definition in definitions)
    assert essence([RealtimeFunctionTool(**definition) for definition in definitions]) == essence([save, ping])


@pytest.mark.integration
def test_ollamas_sdk_loses_nothing_that_the_model_needs():
    request = sent_through("ollama", Toolset([save, ping]).definitions("ollama"))
    sent = request["tools"][0]["function"]["parameters"]["properties"]
    assert (sent["mode"]["type"], sent["mode"]["enum"]) == ("string", ["replace", "append"])
    assert sent["mode"]["description"].startswith("What becomes of the old text.")
    assert sent["owners"]["items"]["properties"]["name"]["description"] == "As on the badge."
    assert sent["span"]["type"] == ["object", "null"]
    assert json.loads(sent["span"]["description"].removeprefix("Schema: "))["required"] == ["start"]
    assert "$ref" not in json.dumps(request)


class Tree(pydantic.BaseModel):
    children: list["Tree"]


@pytest.mark.integration
def test_ollama_keeps_what_a_recursive_reference_leads_to():
    def plant(trees: list[Tree]): ...

    (tool,) = sent_through("ollama", Toolset([plant]).definitions("ollama"))["tools"]
    response = chat_response(Script([("plant", {"trees": [{"children": [{"children": leaf}]}]}) for leaf in ([], 1)]))
    assert [call.ok for call in streamcalls.parse(response, [tool]).calls] == [True, False]


@pytest.mark.integration
@pytest.mark.parametrize("target", WIRES)
def test_any_providers_function_becomes_any_others(target):
    import mcp.types

    found = {"name": "find", "description": "Find it."}
    listed = mcp.types.Tool(**found, inputSchema=SCHEMA, outputSchema=SCHEMA, title="Finder")
    openapi = {"type": "OBJECT", "properties": {"q": {"type": "STRING"}}, "required": ["q"]}
    sources = [Toolset([listed]).definitions(wire) for wire in WIRES]
    sources += [[listed], [listed.model_dump()], [{"function_declarations": [found | {"parameters": openapi}]}]]
    expected = Toolset([found | {"parameters": SCHEMA}]).definitions(target)
    assert [Toolset(source).definitions(target) for source in sources] == [expected] * len(sources)


def test_settings_and_a_providers_own_entries_are_kept():
    member = {"type": "function", "name": "a", "parameters": SCHEMA}
    responses = [
        {"type": "web_search"},
        {"type": "function", "name": "find", "parameters": SCHEMA, "strict": True, "defer_loading": True},
        {"type": "custom", "name": "sh", "format": {"type": "text"}},
        {"type": "namespace", "name": "crm", "description": "Customers.", "tools": [member, member | {"name": "b"}]},
    ]
    *kept, added = Toolset([*responses, ping]).definitions("openai-responses")
    assert (kept, added["strict"]) == (responses, False)
    anthropic = [
        {"type": "bash_20250124", "name": "bash"},
        {"name": "find", "input_schema": SCHEMA, "cache_control": {"type": "ephemeral"}},
    ]
    assert Toolset(anthropic).definitions("anthropic") == anthropic
    assert "cache_control" not in str(Toolset(anthropic[1:]).definitions("gemini"))


def test_gemini_gets_one_list_of_declarations_and_each_function_once():
    declarations, search = Toolset([save, {"googleSearch": {}}, ping, ping]).definitions("gemini")
    assert [one["name"] for one in declarations["functionDeclarations"]] == ["save", "ping"]
    assert search == {"googleSearch": {}}


def test_each_list_is_the_callers_own():
    tools = Toolset([ping])
    tools.definitions("anthropic")[0]["input_schema"].clear()
    assert tools.definitions("anthropic")[0]["input_schema"]["type"] == "object"


def test_an_unknown_wire_lists_the_known():
    with pytest.raises(ValueError, match="openai-chat"):
        Toolset([ping]).definitions("openai")


def test_loaded_tools_keep_the_functions_and_need_none():
    tools, whole = Toolset([ping]), response_of("openai-responses", Script([("ping", {}), ("find", {"q": ""})]))
    loaded = [{"type": "function", "name": "find", "parameters": SCHEMA}]
    whole["output"].insert(0, {"type": "tool_search_output", "tools": loaded})
    *_, pong, found = streamcalls.parse(whole, tools).run()
    assert (pong["output"], found["output"]) == ("pong", 'The tool "find" is not available.')
    assert len(tools.definitions("openai-chat")) == 1


@pytest.mark.parametrize("wire", WIRES)
def test_a_root_that_is_a_mere_reference_shows_its_parameters(wire):
    definitions = Toolset([{"name": "plant", "inputSchema": Tree.model_json_schema()}]).definitions(wire)
    ((_, _, schema),) = essence(definitions)
    assert schema["required"] == list(schema["properties"]) == ["children"] and "$ref" not in schema
    response = chat_response(Script([("plant", {"children": [{"children": leaf}]}) for leaf in ([], 1)]))
    assert [call.ok for call in streamcalls.parse(response, definitions).calls] == [True, False]


def test_ollama_is_sent_a_union_whose_types_cannot_be_read():
    odd = {"name": "f", "inputSchema": {"properties": {"a": {"anyOf": [{"type": {}}]}}}}
    (tool,) = Toolset([odd], tolerant=True).definitions("ollama")
    assert tool["function"]["parameters"]["properties"]["a"]["anyOf"] == [{"type": {}}]
