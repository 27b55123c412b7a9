"""Where tools are found, which of two of one name stands, and what is kept between requests."""

import gc
import pickle
import subprocess
import sys
import weakref

import pytest

from streamcalls import Toolset
from streamcalls._tools import _compiled
from streamcalls._tools.tool import _cache
from streamcalls._tools.toolset import catalog_of

from ..support import mode
from .checking import checked, shape, tool

SCHEMA = shape(n={"type": "integer"})
FLAT = {"type": "function", "name": "f", "parameters": SCHEMA}
OPEN = FLAT | {"parameters": {}}
GEMINI = {"functionDeclarations": [{"name": "f", "parametersJsonSchema": SCHEMA}]}
ADDITION = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool(SCHEMA)}}
REQUESTS = {
    "toolConfig beside tools": {"contents": [], "tools": [GEMINI], "toolConfig": {"functionCallingConfig": {}}},
    "a null toolConfig": {"contents": [], "tools": [GEMINI], "toolConfig": None},
    "one object for a list": {"contents": [], "tools": GEMINI},
    "that object alone": GEMINI,
    "tools and functions": {"tools": [tool({}, "g")], "functions": [{"name": "f", "parameters": SCHEMA}]},
    "a Realtime session": {"type": "session.update", "session": {"type": "realtime", "tools": [FLAT]}},
    "a Realtime response": {"type": "response.create", "response": {"tools": (FLAT,)}},
    "additional_tools": {"input": [{"type": "additional_tools", "tools": [FLAT]}]},
    "tool_search_output": {"input": [{"type": "tool_search_output", "tools": [FLAT]}]},
    "a search's echo": {"tools": [FLAT], "input": [{"type": "tool_search_output", "tools": [OPEN]}]},
    "an update": {
        "tools": [OPEN],
        "input": [{"type": "configuration_update", "tools": {"add": [{"definition": FLAT}]}}],
    },
    "Anthropic's addition": {"messages": [{"role": "system", "content": [ADDITION]}]},
    "in a compaction": {"messages": [{"content": [{"type": "compaction", "tool_changes": [ADDITION]}]}]},
    "a client's tool search": [FLAT | {"type": "tool_search", "execution": "client"}],
    "Cohere's first API": [{"name": "f", "parameter_definitions": {"n": {"type": "int", "required": False}}}],
    "a schema beside the function": [{"type": "function", "function": {"name": "f"}, "parameters": SCHEMA}],
    "a wrapped schema": [{"name": "f", "inputSchema": {"jsonSchema": SCHEMA}}],
    "twice alike": [FLAT, tool(SCHEMA)],
}
WITHOUT_TOOLS = [
    [],
    {"model": "m", "input": "Hi"},
    {"messages": [None, {"content": [1]}], "tools": [{"type": "web_search"}]},
]
COMPUTERS = [
    {"computerUse": {"excludedPredefinedFunctions": ["navigate"]}},
    {"type": "computer_use", "excluded_predefined_functions": ["navigate"]},
]
if mode.is_full:
    from google.genai import types as genai
    from mcp.types import ListToolsResult

    REQUESTS |= {
        "Gemini's SDK": {"model": "m", "contents": [object()], "config": genai.GenerateContentConfig(tools=[GEMINI])},
        "its config alone": genai.GenerateContentConfig(tools=[GEMINI], response_schema=genai.Blob),
        "MCP's listing": ListToolsResult(tools=[{"name": "f", "inputSchema": SCHEMA}]),
    }
    COMPUTERS.append(genai.Tool(computer_use=genai.ComputerUse(excluded_predefined_functions=["navigate"])))
    WITHOUT_TOOLS.append(genai.GenerateContentConfig())


@pytest.mark.parametrize("request_body", REQUESTS.values(), ids=REQUESTS)
def test_tools_are_found_wherever_they_are(request_body):
    for tools in (request_body, pickle.loads(pickle.dumps(Toolset(request_body)))):
        assert [checked(tools, {"n": n}).ok for n in (1, "1")] == [True, False]


@pytest.mark.parametrize("request_body", WITHOUT_TOOLS)
def test_a_request_may_declare_nothing(request_body):
    assert catalog_of(request_body).is_empty and not catalog_of([FLAT]).is_empty


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ([FLAT, OPEN], "declared twice"),
        ([{"name": "f", "schema": SCHEMA}], 'unknown key "schema"'),
        ([{"name": "f", "parameters": {}, "spec": SCHEMA}], 'unknown key "spec"'),
        ([{"name": "f", "parameters": "{}"}], "must be an object"),
    ],
)
def test_an_odd_tool_fails_closed_and_alone(odd, cause):
    tools = [*odd, tool({}, "g")]
    assert cause in checked(tools, {"n": 1}).message and checked(tools, {}, "g").ok
    with pytest.raises(ValueError, match=cause):
        Toolset(tools)


def test_a_misplaced_schema_lets_only_a_call_with_no_arguments_pass():
    assert [checked([{"name": "f", "spec": SCHEMA}], arguments).ok for arguments in ({}, {"n": 1})] == [True, False]


def test_a_schema_of_the_result_is_not_taken_for_a_misplaced_one():
    assert checked(Toolset([{"name": "f", "outputSchema": SCHEMA, "response": SCHEMA}]), {}).ok


def test_an_entry_that_names_no_tool_is_skipped_unless_all_are_such():
    assert checked([None, {"type": "function"}, tool({}, "\ud800"), FLAT], {}).ok
    with pytest.raises(ValueError, match="tool 0 is str"):
        catalog_of(["f"])


def test_too_many_tools_are_refused():
    with pytest.raises(ValueError, match="more than 10000 tools"):
        catalog_of([{}] * 10_001)


def members(entry):
    return {each.definition.name for each in catalog_of(Toolset([entry])).tools}


@pytest.mark.integration
def test_anthropics_toolsets_declare_what_its_sdk_does():
    from anthropic.lib.tools._toolsets._registry import BROWSER_DEFAULT_DISABLED_MEMBERS
    from anthropic.types.beta import BetaBrowserToolsetConfigs, BetaComputerToolsetConfigs

    assert members({"type": "computer_toolset_20260801"}) == set(BetaComputerToolsetConfigs.model_fields)
    browser = set(BetaBrowserToolsetConfigs.model_fields) - BROWSER_DEFAULT_DISABLED_MEMBERS
    assert members({"type": "browser_toolset_20260801"}) == browser
    configs = {"javascript_exec": {"enabled": True}, "zoom": {"enabled": False}, "file_upload": {}, "key": None}
    assert members({"type": "browser_toolset_20260801", "configs": configs}) == browser - {"zoom"} | {"javascript_exec"}
    assert members({"type": "wait_20261101", "name": "wait"}) == {"wait"}


@pytest.mark.parametrize("entry", COMPUTERS)
def test_geminis_computer_use_declares_its_actions(entry):
    tools = Toolset([tool(SCHEMA, "search"), entry])
    verdicts = {name: checked(tools, {"n": "1"}, name).ok for name in ("click_at", "navigate", "purge", "search")}
    assert verdicts == {"click_at": True, "navigate": False, "purge": False, "search": False}


@pytest.mark.integration
def test_geminis_desktop_actions_are_those_that_pydantic_ai_knows():
    from pydantic_ai.models._google_computer import COMPUTER_FUNCTIONS

    assert members({"computerUse": {"environment": "ENVIRONMENT_DESKTOP"}}) >= COMPUTER_FUNCTIONS


def namespace(name, *tools):
    return {"type": "namespace", "name": name, "tools": list(tools)}


def test_a_loaded_tool_is_added_to_a_copy():
    tools = catalog_of(Toolset([tool({}, "g")], coerce=True))
    more = tools.from_data(pickle.loads(pickle.dumps(tools.extended([FLAT, namespace("crm", FLAT)]).to_data())))
    assert (tools.names, more.names, more.loaded) == ({"g"}, {"f", "g"}, {"f", "crm.f"})
    assert more.check("crm", "f", "function", {"n": "1"}, 10) == {"n": 1}


def test_a_loaded_tool_never_stands_in_for_a_declared_one():
    tools = catalog_of([FLAT, namespace("crm", FLAT)])
    more = tools.extended([OPEN, namespace("f", OPEN), namespace("crm", OPEN), OPEN | {"name": "crm.f"}])
    assert list(more.tools) == list(tools.tools)


@pytest.mark.parametrize(
    "junk",
    [
        None,
        1,
        "f",
        {},
        [],
        {"type": []},
        namespace("", FLAT),
        namespace("a", namespace("b", 1)),
        {"type": "namespace", "tools": 1},
    ]
    + [
        {"functionDeclarations": 1},
        {"toolSpec": 1},
        {"name": "x", "parameters": {"required": [[]], "$ref": 1}},
        object(),
    ],
)
def test_nothing_that_a_server_loads_raises(junk):
    assert "f" in catalog_of([]).extended([FLAT, junk]).names
    assert "f" in catalog_of([FLAT]).extended(junk).names


@pytest.mark.parametrize(
    "wrap", [list, lambda tools: [namespace("a", *tools)], lambda tools: [{"functionDeclarations": tools}]]
)
def test_lists_that_differ_in_one_tool_share_the_rest(wrap):
    first, second = (list(catalog_of(wrap([tool({"const": user}, "g"), FLAT])).tools) for user in (1, 2))
    assert first[0] is not second[0] and first[1] is second[1]


def test_what_is_kept_between_requests_is_bounded():
    _cache.charge(2**40)  # This empties it of what earlier tests left.
    kept = [weakref.ref(catalog_of([FLAT | {"description": f"{n:1000000}"}]).find(None, "f")) for n in range(30)]
    gc.collect()
    assert 0 < sum(reference() is not None for reference in kept) <= 11  # Each takes about 3 MB.


def test_the_first_releases_pickles_have_their_loader():
    assert catalog_of(_compiled(b'[{"name": "f"}]')).names == {"f"}


def test_a_tool_is_compiled_only_when_it_is_called():
    code = "import sys, streamcalls; streamcalls.Parser([{'name': 'f'}])\n"
    code += "print({'jsonschema_rs', 'pydantic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
