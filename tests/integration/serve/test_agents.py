"""Real agent loops, unchanged, behind the running proxy."""

import asyncio
import json

import anthropic
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langsmith import tracing_context
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from ...serve.servers import POLICY, answer, pieces_of, running, streamed
from ...support.syntaxes import WRITERS
from ...support.wires import Script, body_of, chunk, response_of

GOOD = ("write", {"path": "notes.txt", "size": 1})
INVALID = ("write", {"path": "a", "size": "3"})  # Both frameworks would retype this, and run it.
FORBIDDEN = ("write", {"path": "/etc/x", "size": 1})
LONG = Script([("write", {"size": 1, "path": "half/of/it"})], cut=lambda text: text.partition("of/it") if text else [])


def run_langchain(wire, url, write, stream):
    options = {"use_responses_api": wire == "openai-responses", "streaming": stream, "max_retries": 0, "timeout": 20}
    model = ChatOpenAI(model="m", base_url=url, api_key="dummy", **options)
    with tracing_context(enabled=False):
        return create_agent(model, [write]).invoke({"messages": [("user", "Hi")]})["messages"][-1].text


def run_pydantic_ai(wire, url, write, stream):
    async def take_events(_, events):
        async for _ in events:
            pass

    async def run():
        sdk = anthropic.AsyncAnthropic if wire == "anthropic" else openai.AsyncOpenAI
        async with sdk(base_url=url, api_key="dummy", max_retries=0, timeout=20) as client:
            if wire == "anthropic":
                model = AnthropicModel("m", provider=AnthropicProvider(anthropic_client=client))
            else:
                kind = OpenAIChatModel if wire == "openai-chat" else OpenAIResponsesModel
                model = kind("m", provider=OpenAIProvider(openai_client=client))
            agent = pydantic_ai.Agent(model, tools=[write])
            agent.instrument = False
            return (await agent.run("Hi", event_stream_handler=take_events if stream else None)).output

    return asyncio.run(run())


class Loop:
    """One framework on one wire. `ran` has the calls that it has run."""

    def __init__(self, framework, wire, upstream, url):
        self.framework, self.wire, self.upstream, self.url = framework, wire, upstream, url
        self.ran = []

    def run(self, *turns, stream=True):
        """The model gives these turns, each a script or a reply's pieces, and then its answer. Each must be read."""

        def write(path: str, size: int = 0) -> str:
            """Write a file."""
            self.ran.append(("write", {"path": path, "size": size}))
            return "Written."

        def reply(seen):
            assert bool(json.loads(seen.body).get("stream")) == stream
            at = len(self.upstream.seen) - 1
            pieces = answer(self.wire, turns[at], stream) if isinstance(turns[at], Script) else turns[at]
            # LangGraph takes a response with an earlier one's id for an edit of that one.
            return [piece.replace(b"resp_1", b"resp_%d" % at) for piece in pieces]

        turns = [*turns, Script(text="Done.")]
        self.upstream.reply = reply
        assert self.framework(self.wire, self.url, write, stream) == "Done."
        assert len(self.upstream.seen) == len(turns)

    @property
    def second_request(self):
        return self.upstream.seen[1].body.decode()


@pytest.fixture(scope="module")
def url(_upstream):
    with running(_upstream.url, "--approve", f"{POLICY}:approve", "--syntax", "hermes") as proxy:
        yield proxy.url


@pytest.fixture(
    params=[
        (run_langchain, "openai-chat"),
        (run_langchain, "openai-responses"),
        (run_pydantic_ai, "openai-chat"),
        (run_pydantic_ai, "openai-responses"),
        (run_pydantic_ai, "anthropic"),
    ],
    ids=lambda pair: f"{pair[0].__name__.removeprefix('run_')}-{pair[1]}",
)
def loop(request, upstream, url):
    return Loop(*request.param, upstream, url)


both_forms = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


def first_half(wire):
    """A stream's pieces, as far as the middle of a call's last string."""
    pieces = pieces_of(wire, LONG)
    return pieces[: next(at for at, piece in enumerate(pieces) if b"of/it" in piece)]


def token_limit(wire):
    if wire == "openai-chat":
        return body_of(wire, [chunk("length")])
    if wire == "anthropic":
        ending = {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": {"output_tokens": 7}}
        return body_of(wire, [{"type": "content_block_stop", "index": 0}, ending, {"type": "message_stop"}])
    ending = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return body_of(wire, [{"type": "response.incomplete", "response": response_of(wire, Script()) | ending}])


@pytest.mark.parametrize("has_stop_reason", [True, False], ids=["token-limit", "silence"])
def test_a_cut_call_is_not_run_and_the_model_tries_again(loop, has_stop_reason):
    ending = token_limit(loop.wire) if has_stop_reason else []
    loop.run(streamed(first_half(loop.wire) + ending), Script([GOOD]))
    assert loop.ran == [GOOD] and "invalid_tool_call" not in loop.second_request
    assert ("send less" if has_stop_reason else "cut off") in loop.second_request.lower()


def test_an_upstream_that_dies_in_a_call_is_an_error(loop):
    with pytest.raises(Exception, match="(?i)connection"):
        loop.run(streamed(first_half(loop.wire))[:-1])
    assert loop.ran == []


@both_forms
@pytest.mark.parametrize(("call", "cause"), [(INVALID, "integer"), (FORBIDDEN, "Stay in the project.")])
def test_an_invalid_or_refused_call_is_not_run_and_the_model_is_told_why(loop, call, cause, stream):
    loop.run(Script([call]), Script([GOOD]), stream=stream)
    assert loop.ran == [GOOD]
    request = json.loads(loop.second_request)
    assert cause in json.dumps(request.get("messages") or request["input"])


def test_a_good_call_beside_bad_ones_is_run(loop):
    loop.run(Script([FORBIDDEN, GOOD, INVALID]))
    assert loop.ran == [GOOD]


@both_forms
def test_a_call_leaked_as_text_is_run(loop, stream):
    loop.run(Script(text="On it.\n" + WRITERS["hermes"]([GOOD])), stream=stream)
    assert loop.ran == [GOOD]
    assert "On it." in loop.second_request and "Written." in loop.second_request
    assert "<tool_call>" not in loop.second_request


@pytest.mark.parametrize(
    "text",
    [WRITERS["hermes"]([FORBIDDEN]), WRITERS["hermes"](LONG.calls).partition("of/it")[0]],
    ids=["refused", "cut"],
)
def test_a_leaked_call_is_judged_like_any_other(loop, text):
    loop.run(Script(text=text), Script([GOOD]))
    assert loop.ran == [GOOD]
