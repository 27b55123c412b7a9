"""The recipes in the docs do what they say, through the real openai client."""

import asyncio
import base64
import functools
import json
import re
import subprocess
import sys
from pathlib import Path

import mcp
import openai
import pydantic
import pytest
from ag_ui.core import Event
from mcp.server.mcpserver import Image, MCPServer
from starlette.testclient import TestClient

import streamcalls

from ...running.test_functions import Mode
from ...support.docs import ROOT, example
from ...support.loopback import serve
from ...support.wires import Script, body_of, events_of

AGENT, MCP, APPROVAL, ENDPOINT = map(example, ["typed agent", "MCP", "approval", "AG-UI"])
PNG = b"\x89PNG\r\n\x1a\n\xff"


def read_file(path: Path) -> str:
    """Read a file."""
    return path.read_text()


@pytest.fixture
def cook(tmp_path, monkeypatch):
    """Runs a recipe against a model that makes these calls, and answers once it has their results."""
    monkeypatch.chdir(tmp_path)
    Path("notes").write_text("one")
    scripts = []

    def model(request):
        return body_of("openai-chat", events_of("openai-chat", scripts[len(request["messages"]) > 1]))

    def run(code, calls, **names):
        scripts[:] = Script(calls), Script(text="Done.")
        names |= {"streamcalls": streamcalls, "functools": functools, "Path": Path, "Mode": Mode}
        names |= {"client": client, "async_client": openai.AsyncOpenAI(api_key="dummy", base_url=server.url)}
        names |= {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "read_file": read_file}
        exec(code, names)
        return names, server.requests

    with serve(model) as server, openai.OpenAI(api_key="dummy", base_url=server.url) as client:
        yield run


def test_the_typed_agent(cook):
    calls = [("write_file", {"path": "notes", "content": " two", "mode": "append"}), ("read_file", {"path": "notes"})]
    calls.append(("write_file", {"path": "other", "content": ""}))
    names, (_, second) = cook(AGENT, calls, ask_the_user=lambda call: call.arguments["path"] == "notes" or "No.")
    assert [message["content"] for message in second["messages"][2:]] == ["Wrote 4 characters.", "one two", "No."]
    assert (names["stream"].turn.text, Path("other").exists()) == ("Done.", False)
    assert len(AGENT[AGENT.index("tools = ") :].splitlines()) <= 7


def test_tools_from_a_real_mcp_server(cook):
    server = MCPServer("desk")

    @server.tool()
    def screenshot(name: str):
        """Show a window."""
        return [f"The window {name}:", Image(data=PNG, format="png")]

    @server.tool()
    def click(x: int) -> str:
        raise mcp.server.mcpserver.exceptions.ToolError("Nothing is there.")

    async def main():
        async with mcp.Client(server) as session:
            failed = await session.call_tool("click", {"x": 1})
            return await names["step"](session), failed

    names, requests = cook(MCP, [("screenshot", {"name": "Mail"}), ("click", {"x": 1})])
    (_, shot, clicked, user), failed = asyncio.run(main())
    assert requests[0]["tools"][0]["function"]["description"] == "Show a window."
    assert shot["content"].startswith("The window Mail:") and "Nothing is there." in clicked["content"]
    assert user["content"][-1]["image_url"] == {"url": f"data:image/png;base64,{base64.b64encode(PNG).decode()}"}
    reply = streamcalls.wrap(events_of("anthropic", Script([("f", {})])), [{"name": "f"}]).run({"f": lambda: failed})
    assert reply[1]["content"][0]["is_error"] is True


LOGGING_TOOLS = """
import streamcalls
from pathlib import Path

def read_file(path: Path):
    with open("log", "a") as log:
        print("read", path.name, file=log)
    return "text"

def remove(path: Path):
    with open("log", "a") as log:
        print("removed", path.name, file=log)
    return "gone"

tools = streamcalls.Toolset([read_file, remove])
"""


def test_approval_in_another_process_runs_no_call_twice(cook):
    calls = [("read_file", {"path": "a"}), ("remove", {"path": "a"}), ("remove", {"path": "b"})]
    names, _ = cook(LOGGING_TOOLS + APPROVAL, calls)
    response = names["client"].chat.completions.create(model="m", messages=names["messages"], stream=True)
    assert [call.id for call in names["begin"](response, Path("pending"))] == ["call_1", "call_2"]
    resume = "print([message['content'] for message in resume(Path('pending'), {'call_0', 'call_1'})[1:]])"
    program = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{LOGGING_TOOLS}{APPROVAL}{resume}"
    first, second = (subprocess.run([sys.executable, "-c", program], capture_output=True, text=True) for _ in range(2))
    assert first.stdout == "['text', 'gone', 'The user said no.']\n" and "FileNotFoundError" in second.stderr
    assert Path("log").read_text() == "read a\nremoved a\n"


def test_the_endpoint_streams_ag_ui_events(cook):
    calls = [("read_file", {"path": "notes"}), ("read_file", {"path": 1})]
    names, requests = cook(ENDPOINT, calls, tools=streamcalls.Toolset([read_file]))
    run = {"threadId": "t", "runId": "r", "messages": [{"id": "1", "role": "user", "content": "Hi"}]}
    with TestClient(names["app"], base_url="http://127.0.0.1") as browser:
        body = browser.post("/agent", json=run).text
    events = [pydantic.TypeAdapter(Event).validate_json(data) for data in re.findall("^data: (.*)", body, re.MULTILINE)]
    assert [event.type.value for event in (events[0], events[-1])] == ["RUN_STARTED", "RUN_FINISHED"]
    results = ("one", requests[1]["messages"][-1]["content"])  # The browser sees what the model is told.
    for id, (name, arguments), content in zip(("call_0", "call_1"), calls, results, strict=True):
        start, *pieces, end, result = (event for event in events if getattr(event, "tool_call_id", None) == id)
        assert (start.tool_call_name, json.loads("".join(piece.delta for piece in pieces))) == (name, arguments)
        assert (end.type.value, result.content) == ("TOOL_CALL_END", content)
    assert "".join(event.delta for event in events if event.type.value == "TEXT_MESSAGE_CHUNK") == "Done."
    assert requests[0]["messages"] == [{"role": "user", "content": "Hi"}]
