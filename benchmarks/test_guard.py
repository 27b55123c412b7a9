"""A streamed request with and without `guard`, on a mock transport: through the openai client and two frameworks."""

import json

import httpx2
import openai
import pytest
from langchain_openai import ChatOpenAI
from langsmith import tracing_context
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelRequest
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.tools import ToolDefinition

import streamcalls
from tests.support.sdks import URL, Mock

from . import forms, ours
from .inputs import SMALL, TOOL_LIST, script

TOOLS = [{"type": "function", "function": tool} for tool in TOOL_LIST]
QUESTION = [{"role": "user", "content": "Hi"}]


def through_openai(http_client):
    client = openai.OpenAI(api_key="dummy", base_url=URL, http_client=http_client)

    def read():
        calls = {}
        for chunk in client.chat.completions.create(model="m", messages=QUESTION, tools=TOOLS, stream=True):
            for entry in (chunk.choices and chunk.choices[0].delta.tool_calls) or ():
                calls.setdefault(entry.index, (entry.function.name, []))[1].append(entry.function.arguments or "")
        return [(name, json.loads("".join(fragments))) for name, fragments in calls.values()]

    return read


def through_openais_helper(http_client):
    client = openai.OpenAI(api_key="dummy", base_url=URL, http_client=http_client)

    def read():
        with client.chat.completions.stream(model="m", messages=QUESTION, tools=TOOLS) as stream:
            calls = stream.get_final_completion().choices[0].message.tool_calls or ()
        return [(call.function.name, json.loads(call.function.arguments)) for call in calls]

    return read


def through_langchain(http_client):
    model = ChatOpenAI(model="m", api_key="dummy", base_url=URL, http_client=http_client, streaming=True)
    with_tools = model.bind_tools(TOOLS)

    def read():
        with tracing_context(enabled=False):
            return [(call["name"], call["args"]) for call in with_tools.invoke(QUESTION).tool_calls]

    return read


def through_pydantic_ai(http_client):
    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=URL, api_key="dummy", http_client=http_client))
    tools = [ToolDefinition(name=tool["name"], parameters_json_schema=tool["parameters"]) for tool in TOOL_LIST]
    options = {"model_request_parameters": ModelRequestParameters(function_tools=tools), "instrument": False}

    async def read():
        async with model_request_stream(model, [ModelRequest.user_text_prompt("Hi")], **options) as stream:
            async for _ in stream:
                pass
        return [(call.tool_name, call.args_as_dict()) for call in stream.get().tool_calls]

    return lambda: ours.LOOP.run_until_complete(read())


CLIENTS = {
    "openai": through_openai,
    "openai's `.stream()`": through_openais_helper,
    "LangChain": through_langchain,
    "pydantic-ai": through_pydantic_ai,
}
NAMES = ["source code, 10 KB", "text only, 10 KB", SMALL]


def reader(client, name, is_guarded):
    http_client = Mock(forms.body(name), is_async=client == "pydantic-ai").http_client()
    return CLIENTS[client](streamcalls.guard(http_client) if is_guarded else http_client)


@pytest.mark.benchmark(max_time=1, min_rounds=5)
@pytest.mark.parametrize("is_guarded", [True, False], ids=["guarded", "bare"])
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("client", CLIENTS)
def test_with_and_without_guard(measure, client, name, is_guarded):
    base = f"**{client} with guard**"
    row, versus = (base, None) if is_guarded else (f"· {client} without it", (base, name))
    measure("A client with and without guard", row, name, reader(client, name, is_guarded), name=name, versus=versus)


def long_request():
    """This has about 1 MB of history, and no stand-in."""
    ((name, arguments),) = script("source code, 1 KB").calls
    messages = [*QUESTION]
    for at in range(400):
        call = {"id": f"call_{at}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": arguments["content"]})
    return json.dumps({"model": "m", "messages": messages, "tools": TOOLS, "stream": True}).encode()


def history_readers():
    """Each says whether the request went on as it was. `guard` has to decode it in any case, for its tools."""
    request, reply, sent = long_request(), b"".join(forms.body("text only, 50 B")), [b""]

    def answer(seen):
        sent[0] = seen.content
        return httpx2.Response(200, content=reply)

    def post(client):
        return client.post(f"{URL}/chat/completions", content=request).is_success and sent[0] is request

    bare = httpx2.Client(transport=httpx2.MockTransport(answer))
    guarded = streamcalls.guard(bare)
    return {
        "with guard": lambda: post(guarded),
        "without it": lambda: post(bare),
        "decoding its JSON alone": lambda: bool(json.loads(request)),
        "searching its bytes alone": lambda: b"invalid_tool_call" not in request,
    }


@pytest.mark.parametrize("row", ["with guard", "without it", "decoding its JSON alone", "searching its bytes alone"])
def test_a_long_history_with_no_stand_in(measure, row):
    measure("A request with a long history", row, "1 MB", history_readers()[row], expected=True)
