"""The docs' recipes for `guard`, run in each framework's own agent loop."""

import asyncio
import json
import re
from contextlib import closing

import agents
import pytest
from langsmith import tracing_context

from ...support.docs import EXAMPLES, example
from ...support.loopback import serve
from ...support.syntaxes import WRITERS
from ...support.wires import Script, body_of, chunk, events_of, response_of

ON_RESPONSES = {
    "model=name,": "model=name, use_responses_api=True,",
    "OpenAIChatModel": "OpenAIResponsesModel",
    "OpenAIChatCompletionsModel": "OpenAIResponsesModel",
}
GOOD = ("write_file", {"path": "notes.txt", "text": "All of it."})
HALF = '{"path": "notes.txt", "text": "Half of i'


def run_langchain(names, loop, is_async, is_streamed):
    agent, question = names["agent"], {"messages": [("user", "Hi")]}
    modes = ["messages", "values"] if is_streamed else ["values"]  # With "messages", the model is asked to stream.

    async def steps():
        return [step async for step in agent.astream(question, stream_mode=modes)]

    with tracing_context(enabled=False), names["model"].http_client:
        _, state = (loop.run_until_complete(steps()) if is_async else list(agent.stream(question, stream_mode=modes)))[
            -1
        ]
    return state["messages"][-1].text


def run_pydantic_ai(names, loop, is_async, is_streamed):
    async def take_events(_, events):
        async for _ in events:
            pass

    agent, options = names["agent"], {"event_stream_handler": take_events if is_streamed else None}
    agent.instrument = False
    return (loop.run_until_complete(agent.run("Hi", **options)) if is_async else agent.run_sync("Hi", **options)).output


def run_openai_agents(names, loop, is_async, is_streamed):
    agent, config = names["agent"], names["config"]

    async def run():
        if not is_streamed:
            return await agents.Runner.run(agent, "Hi", run_config=config)
        result = agents.Runner.run_streamed(agent, "Hi", run_config=config)
        async for _ in result.stream_events():
            pass
        return result

    agents.set_tracing_disabled(True)
    result = loop.run_until_complete(run()) if is_async else agents.Runner.run_sync(agent, "Hi", run_config=config)
    return result.final_output


RUNNERS = {"LangChain": run_langchain, "pydantic-ai": run_pydantic_ai, "OpenAI Agents": run_openai_agents}


def answer(wire, script, is_streamed):
    return body_of(wire, events_of(wire, script)) if is_streamed else response_of(wire, script)


def cut_answer(wire, is_streamed):
    """The model reaches its token limit in the middle of a call's last string."""
    script = Script([("write_file", json.loads(HALF + 't."}'))], cut=lambda text: [HALF] if text else [])
    response, events = response_of(wire, script), events_of(wire, script)
    if wire == "openai-chat":
        response["choices"][0]["finish_reason"] = "length"
        response["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = HALF
        ending = chunk("length")
    else:
        response |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        response["output"][0] |= {"arguments": HALF, "status": "incomplete"}
        ending = {"type": "response.incomplete", "response": response}
    cut_at = next(at for at, event in enumerate(events) if "Half of i" in json.dumps(event))
    return body_of(wire, [*events[: cut_at + 1], ending]) if is_streamed else response


class Conversation:
    def __init__(self, framework, is_async, is_streamed, wire):
        self.framework, self.is_async, self.is_streamed, self.wire = framework, is_async, is_streamed, wire
        self.ran = []

    def run(self, *turns):
        """The model gives these turns and then its answer. A turn is a script, or None for a cut call."""
        turns = [*turns, Script(text="Done.")]

        def write_file(path: str, text: str) -> str:
            """Write a file."""
            self.ran.append(("write_file", {"path": path, "text": text}))
            return "Written."

        with serve(lambda request: self.reply(request, turns, len(server.requests) - 1)) as server:
            names = {"name": "Qwen/Qwen3-8B", "base_url": server.url, "api_key": "dummy", "write_file": write_file}
            exec(self.recipe(), names)
            with closing(asyncio.new_event_loop()) as loop:
                asyncio.set_event_loop(loop)  # The frameworks' sync functions run in this one.
                try:
                    assert RUNNERS[self.framework](names, loop, self.is_async, self.is_streamed) == "Done."
                finally:
                    loop.run_until_complete(loop.shutdown_asyncgens())
                    asyncio.set_event_loop(None)
        assert len(server.requests) == len(turns)
        self.histories = [request.get("messages") or request["input"] for request in server.requests]

    def recipe(self):
        code = example(self.framework)
        for old, new in ON_RESPONSES.items() if self.wire == "openai-responses" else ():
            code = code.replace(old, new)
        return code

    def reply(self, request, turns, at):
        assert bool(request.get("stream")) == self.is_streamed
        turn = turns[at]
        reply = answer(self.wire, turn, self.is_streamed) if turn else cut_answer(self.wire, self.is_streamed)

        def with_own_ids(body):  # The frameworks take something with an earlier one's id for that one.
            return re.sub(rb'"(call|resp|fc|msg)_(\d)', rb'"\1_%d_\2' % at, body)

        if self.is_streamed:
            return [with_own_ids(piece) for piece in reply]
        return json.loads(with_own_ids(json.dumps(reply).encode()))


@pytest.fixture(
    params=[
        pytest.param((framework, is_async, is_streamed, wire), id=f"{framework}-{manner}-{form}-{wire}")
        for framework in RUNNERS
        for manner, is_async in [("sync", False), ("async", True)]
        for form, is_streamed in [("whole", False), ("streamed", True)]
        for wire in ["openai-chat", "openai-responses"]
        if is_async or not is_streamed or framework != "OpenAI Agents"  # It has no sync way to stream.
    ]
)
def conversation(request):
    return Conversation(*request.param)


def test_every_guarded_agent_of_the_docs_is_run():
    guarded = [code for code in EXAMPLES.values() if "streamcalls.guard(" in code and "agent = " in code]
    assert sorted(guarded) == sorted(map(example, RUNNERS))


def test_a_cut_call_never_runs_and_the_model_is_told_why(conversation):
    conversation.run(None, None, Script([GOOD]))
    assert conversation.ran == [GOOD]
    for history in conversation.histories[1:3]:
        told = history[-1].get("content") or history[-1]["output"]
        assert "cut off" in told and "invalid_tool_call" not in told
        assert "Half of i" not in json.dumps(history)


def test_a_leaked_call_runs(conversation):
    conversation.run(Script(text="On it.\n" + WRITERS["hermes"]([GOOD])))
    history = json.dumps(conversation.histories[1])
    assert conversation.ran == [GOOD]
    assert "On it." in history and "Written." in history and "<tool_call>" not in history
