"""What tool lists cost: reading a long one with each request, sending one, and explaining a fault."""

from itertools import count

import pytest

import streamcalls
from tests.support.wires import Script, chat_response
from tests.tools.checking import shape, tool
from tests.tools.test_explaining import blocks, document

FIELDS = {f"p{n}": {"type": "string", "description": "x" * 100} for n in range(10)}
SHARED = [tool(shape(**FIELDS), f"t{n}") for n in range(1, 500)]
LISTS = {
    "as a list": list,
    "as one Gemini entry": lambda tools: [{"functionDeclarations": tools}],
}


@pytest.mark.parametrize("form", LISTS)
def test_500_tools_of_which_one_differs_by_user(measure, form):
    users, response = count(), chat_response(Script([("own", {"p0": "a"})]))

    def read():
        own = tool(shape(user={"const": next(users)}, **FIELDS), "own")
        return streamcalls.parse(response, LISTS[form]([own, *SHARED])).calls[0].ok

    measure("500 tools, of which the called one is new with each request", form, "a request", read, expected=True)


@pytest.mark.parametrize("wire", ["openai-chat", "anthropic", "bedrock-converse", "ollama"])
@pytest.mark.parametrize(("column", "strict"), [("plain", False), ("strict", True)])
def test_definitions_for_500_tools(measure, wire, column, strict):
    tools = streamcalls.Toolset([tool(shape(span={"type": "integer"}, **FIELDS), f"files.t{n}") for n in range(500)])
    tools.definitions(wire, strict=strict).clear()  # The first call fits them, and the list is the caller's to change.

    def send():
        return len(tools.definitions(wire, strict=strict))

    measure("Definitions for 500 tools, from a Toolset that is kept", wire, column, send, expected=500)


@pytest.mark.parametrize("depth", [1, 4, 16, 62])
@pytest.mark.parametrize(("column", "text"), [("valid", "a"), ("a wrong leaf, explained", 5)])
def test_explaining_a_fault_under_a_recursive_union(measure, depth, column, text):
    tools = streamcalls.Toolset([tool(blocks())])
    response = chat_response(Script([("f", document(depth, text))]))

    def read():
        (call,) = streamcalls.parse(response, tools).calls
        return "valid" if call.ok else call.message.rpartition(".text: ")[2]

    expected = "valid" if text == "a" else '5 is not of type "string".'
    measure("A call under a recursive union of 16 kinds", f"{depth} deep", column, read, expected=expected)
