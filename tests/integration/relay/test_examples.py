"""The docs' examples of the relay do what they say."""

import asyncio
import json

import pytest
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from starlette.testclient import TestClient

import streamcalls

from ...relay.checking import STAND_IN
from ...relay.clients import chat_sdk
from ...support.docs import example
from ...support.loopback import serve
from ...support.reading import declare, outcomes
from ...support.sdks import Mock
from ...support.wires import Script, body_of, chat_response, events_of

FIRST, POLICY, AGENT, APP = map(example, ["relay", "policy", "stand-in", "relaying app"])
TOOLS = declare("shell", "write_file")
SCRIPT = Script([("write_file", {"path": "a"}), ("write_file", {"path": "../a"}), ("shell", {"line": "ls"})])
BODY = body_of("openai-chat", events_of("openai-chat", SCRIPT))
VETTED = [
    SCRIPT.calls[0],
    (STAND_IN, {"tool": "write_file", "error": "Write only inside the workspace."}),
    (STAND_IN, {"tool": "shell", "error": "The shell is switched off. Use the file tools."}),
]


def run(code, **names):
    names |= {"streamcalls": streamcalls, "tools": TOOLS, "response": Mock(BODY).ask("openai-chat")}
    exec(code, names)
    return names


def test_the_first_example(capsys):
    sent = []
    run(FIRST, send=sent.append)
    assert [call[1:] for call in chat_sdk(sent)[0]] == SCRIPT.calls and "write_file" in capsys.readouterr().out


def test_the_policy():
    assert [call[1:] for call in chat_sdk([run(POLICY)["body"]])[0]] == VETTED


def test_an_agent_that_declares_the_stand_in_goes_on_after_two_in_a_row():
    written = []

    def write_file(path: str) -> str:
        written.append(path)
        return "Written."

    class Replies(Mock):
        scripts = [*[Script([("write_file", {"path": 1})])] * 2, Script(SCRIPT.calls[:1]), Script(text="Done.")]

        @property
        def reply(self):
            response = chat_response(self.scripts[len(self.requests) - 1])
            return json.loads(next(streamcalls.relay(response, self.requests[-1])))

        @reply.setter
        def reply(self, _):
            pass

    mock = Replies(is_async=True)
    model = OpenAIChatModel("m", provider=OpenAIProvider(openai_client=mock.openai))
    agent = run(AGENT, model=model, write_file=write_file)["agent"]
    assert (asyncio.run(agent.run("Hi")).output, written) == ("Done.", ["a"])
    assert mock.requests[1]["messages"][-1]["content"].startswith("Your call to write_file was not run.")


def ask_through_the_app(url, **request):
    with TestClient(run(APP, UPSTREAM=url, policy=run(POLICY)["policy"])["app"]) as client:
        return client.post("/v1/chat/completions", json={"tools": TOOLS, **request})


@pytest.mark.parametrize("is_streamed", [True, False])
def test_the_app(is_streamed):
    with serve(lambda request: BODY if request["stream"] else chat_response(SCRIPT)) as server:
        answer = ask_through_the_app(server.url, stream=is_streamed)
    assert outcomes(streamcalls.parse(answer.content)) == VETTED
    assert ("event-stream" in answer.headers["content-type"]) == is_streamed


def test_the_app_when_its_upstream_fails():
    with serve(lambda request: {"error": {"message": "No credit."}}) as server:
        failed = ask_through_the_app(server.url)
    down = ask_through_the_app(server.url)
    assert (failed.status_code, failed.json()["error"]["message"]) == (502, "No credit.")
    assert (down.status_code, down.json()["error"]["message"]) == (502, "The upstream is down.")
