"""What real clients make of a body: its calls as (id, name, arguments), and its text."""

import json
import os

from ..support.sdks import URL, Mock

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

QUESTION = [{"role": "user", "content": "Hi"}]
_mock = Mock()  # A client is slow to make.
_langchain = []


def sdk_errors():
    import anthropic
    import openai

    return openai.APIError, anthropic.APIError


def chat_sdk(pieces, choice=0):
    _mock.reply = pieces
    with _mock.openai.chat.completions.stream(model="m", messages=QUESTION) as stream:
        for _ in stream:
            pass
        message = stream.current_completion_snapshot.choices[choice].message
    assert message.role == "assistant"
    calls = [
        (call["id"], call["custom"]["name"], {"input": call["custom"]["input"]})
        if call["type"] == "custom"
        else (call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
        for call in message.to_dict(warnings=False).get("tool_calls") or ()
    ]
    if legacy := message.function_call:
        calls.append((None, legacy.name, json.loads(legacy.arguments)))
    return calls, (message.content or "") + (message.audio.transcript if message.audio else "")


def langchain(pieces):
    from langchain_openai import ChatOpenAI

    if not _langchain:
        _langchain.append(ChatOpenAI(model="m", api_key="dummy", base_url=URL, http_client=_mock.http_client()))
    _mock.reply = pieces
    first, *rest = _langchain[0].stream("Hi")
    message = first + rest
    calls = [(call["id"], call["name"], call["args"]) for call in message.tool_calls]
    if legacy := message.additional_kwargs.get("function_call"):
        calls.append((None, legacy["name"], json.loads(legacy["arguments"])))
    assert not message.invalid_tool_calls
    return calls, message.content


def responses_sdk(pieces):
    _mock.reply = pieces
    with _mock.openai.responses.stream(model="m", input="Hi") as stream:
        events = list(stream)
    response = events[-1].response
    assert [event.sequence_number for event in events] == list(range(len(events)))
    done = sorted((event.output_index, event.item.id) for event in events if event.type == "response.output_item.done")
    assert done == [(at, item.id) for at, item in enumerate(response.output)]
    assert (
        "".join(event.delta for event in events if event.type == "response.output_text.delta") == response.output_text
    )
    calls = []
    for item in response.output:
        if item.type == "function_call":
            calls.append((item.call_id, item.name, json.loads(item.arguments)))
        elif item.type == "custom_tool_call" and not item.call_id.startswith("xs_"):
            calls.append((item.call_id, item.name, {"input": item.input}))
    return calls, response.output_text


def anthropic_sdk(pieces):
    _mock.reply = pieces
    with _mock.anthropic.messages.stream(model="m", messages=QUESTION, max_tokens=9) as stream:
        content = stream.get_final_message().content
    calls = [(block.id, block.name, block.input) for block in content if block.type == "tool_use"]
    return calls, "".join(block.text for block in content if block.type == "text")


SDKS = {"openai-chat": chat_sdk, "openai-responses": responses_sdk, "anthropic": anthropic_sdk}
