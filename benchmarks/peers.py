"""The other libraries, each used as its own code or docs use it. None of them validates."""

import json

import jiter
import jsonriver
from eager_tools import SealDetector
from eager_tools_openai.chunks import normalize_chunk
from langchain_core.messages import AIMessageChunk
from openai.lib.streaming.chat import ChatCompletionStreamState
from pydantic_ai._parts_manager import ModelResponsePartsManager
from pydantic_ai.models import ModelRequestParameters
from transformers.utils.chat_parsing.response_parser import ResponseParser
from transformers.utils.chat_parsing.response_templates import load_response_template

from .ours import LOOP, one_by_one


def eager_tools(chunks):
    detector, sealed = SealDetector(), []
    for chunk in chunks:
        for part in normalize_chunk(chunk):
            seal = detector.observe(
                tool_call_id=part.tool_call_id, index=part.index, name=part.name, args_delta=part.args_delta
            )
            if seal:
                sealed.append(seal)
    return _sealed_calls(detector, sealed)


def eager_tools_async(chunks):
    """The loop stands twice, because a shared helper would bill the peer a call for every chunk."""

    async def read():
        detector, sealed = SealDetector(), []
        async for chunk in one_by_one(chunks):
            for part in normalize_chunk(chunk):
                seal = detector.observe(
                    tool_call_id=part.tool_call_id, index=part.index, name=part.name, args_delta=part.args_delta
                )
                if seal:
                    sealed.append(seal)
        return _sealed_calls(detector, sealed)

    return LOOP.run_until_complete(read())


def _sealed_calls(detector, sealed):
    return [(seal.tool_call.name, seal.tool_call.arguments) for seal in (*sealed, detector.finalize()) if seal]


def _calls_of(completion):
    calls = completion.choices[0].message.tool_calls or ()
    return [(call.function.name, json.loads(call.function.arguments)) for call in calls]


def openai_state(chunks):
    state = ChatCompletionStreamState()
    for chunk in chunks:
        state.handle_chunk(chunk)
    return _calls_of(state.current_completion_snapshot)


def openai_helper(client):
    with client.chat.completions.stream(model="m", messages=[]) as stream:
        return _calls_of(stream.get_final_completion())


def anthropic_helper(client):
    with client.messages.stream(model="m", messages=[], max_tokens=1) as stream:
        return [(block.name, block.input) for block in stream.get_final_message().content if block.type == "tool_use"]


def pydantic_ai(chunks):
    manager = ModelResponsePartsManager(ModelRequestParameters())
    for chunk in chunks:
        for choice in chunk.choices:
            if choice.delta.content:
                list(manager.handle_text_delta(vendor_part_id="content", content=choice.delta.content))
            for call in choice.delta.tool_calls or ():
                name, text = call.function.name, call.function.arguments
                manager.handle_tool_call_delta(
                    vendor_part_id=call.index, tool_name=name, args=text, tool_call_id=call.id
                )
    return [(part.tool_name, part.args_as_dict()) for part in manager.get_parts() if part.part_kind == "tool-call"]


def langchain(events):
    message = AIMessageChunk(content="")
    for event in events:
        for choice in event["choices"]:
            parts = [
                {
                    "index": call["index"],
                    "id": call.get("id"),
                    "name": function.get("name"),
                    "args": function["arguments"],
                }
                for call in choice["delta"].get("tool_calls", ())
                for function in [call["function"]]
            ]
            message += AIMessageChunk(content=choice["delta"].get("content") or "", tool_call_chunks=parts)
    return [(call["name"], call["args"]) for call in message.tool_calls]


def json_loop(pieces):
    """What people write by hand for an SSE body."""
    rest, text, calls = b"", [], {}
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        for line in lines:
            if line.startswith(b"data: {"):
                for choice in json.loads(line[6:]).get("choices") or ():
                    delta = choice.get("delta") or {}
                    if delta.get("content"):
                        text.append(delta["content"])
                    for call in delta.get("tool_calls") or ():
                        function = call["function"]
                        calls.setdefault(call.get("index"), (function.get("name"), []))[1].append(
                            function.get("arguments") or ""
                        )
    return [(name, json.loads("".join(parts) or "{}")) for name, parts in calls.values()]


def floor(chunks):
    """The least that any reader of SDK objects must do: append fragments and parse them, checking nothing."""
    text, calls = [], {}
    for chunk in chunks:
        for choice in chunk.choices:
            delta = choice.delta
            for call in delta.tool_calls or ():
                function = call.function
                calls.setdefault(call.index, (function.name, []))[1].append(function.arguments)
            if delta.content:
                text.append(delta.content)
    return [(name, json.loads("".join(parts))) for name, parts in calls.values()]


def river(calls):
    """Is given each call's name and bare fragments, so it has no chunks to read."""

    async def read(fragments):
        async for value in jsonriver.parse(one_by_one(fragments)):  # noqa: B007
            pass
        return value

    return [(name, LOOP.run_until_complete(read(fragments))) for name, fragments in calls]


def jiter_again(calls):
    """Parses all the text so far on every fragment, as the SDKs' helpers do."""

    def read(fragments):
        text = b""
        for fragment in fragments:
            text += fragment.encode()
            value = jiter.from_json(text, partial_mode="trailing-strings")
        return value

    return [(name, read(fragments)) for name, fragments in calls]


_HERMES = load_response_template(
    {
        "start_anchor": "<|im_start|>assistant\n",
        "fields": {
            "calls": {"open": "<tool_call>", "close": "</tool_call>", "repeats": True, "content": "json"},
            "content": {"content": "text"},
        },
    }
)


def transformers(pieces):
    parser = ResponseParser(_HERMES, prefix="")
    for piece in pieces:
        parser.feed(piece)
    return [(call["name"], call["arguments"]) for call in parser.finalize()[0].get("calls", ())]
