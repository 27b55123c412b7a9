"""What we do not read is named, with what to pass instead."""

import pytest
from aiohttp import WSMessage, WSMsgType

import streamcalls
from streamcalls import StreamError

from ..support import mode
from ..support.wires import Script, events_of

XaiResponse = type("Response", (), {"__module__": "xai_sdk.chat"})
CREATED = events_of("openai-responses", Script())[0]
STRANGERS = [
    ({"setupComplete": {}}, "Gemini Live.*tool_call"),
    ({"serverContent": {"turnComplete": True}, "usageMetadata": {"promptTokenCount": 3}}, "Gemini Live"),
    ({"event_type": "interaction.start", "interaction": {}}, "before May 2026.*upgrade"),
    ({"object": "interaction", "status": "completed", "outputs": [{"type": "text"}]}, "before May 2026"),
    ({"type": "response.event", "event_id": "e", "event": CREATED}, "OpenAI Live.*keep_open"),
    ({"type": "agent.session.requires_action"}, "OpenAI Agents"),
    ({"event": "thread.run.created", "data": {"object": "thread.run"}}, "Assistants.*responses.create"),
    ({"type": "agent.custom_tool_use", "id": "1", "name": "f", "input": {}}, "managed agents"),
    ({"type": "conversation.response.started"}, "Mistral conversation.*chat.stream"),
    ({"event": "function.call.delta", "data": {"type": "function.call.delta"}}, "Mistral conversation"),
    ({"event_type": "stream-start"}, "v1.*ClientV2"),
    ({"chunk": {"bytes": b'{"event": {"completionStart": {}}}'}}, "bidirectional"),
    ({"chunk": {"bytes": b'{"generation": "Hi", "stop_reason": null}'}}, "native.*converse_stream"),
    ((XaiResponse(), None), "xai-sdk.*base_url"),
    (WSMessage(WSMsgType.TEXT, "{}", None), "aiohttp.*keep_open"),
]
if mode.is_full:
    from google.genai.types import LiveServerMessage
    from langchain_core.messages import AIMessageChunk
    from openai._streaming import ServerSentEvent
    from pydantic_ai.messages import PartStartEvent, TextPart

    STRANGERS += [
        (LiveServerMessage(), "Gemini Live"),
        (AIMessageChunk(""), "LangChain.*streamcalls serve"),
        (AIMessageChunk("").model_dump(), "LangChain"),
        ((AIMessageChunk(""), {"langgraph_node": "model"}), "LangChain"),
        ({"event": "on_chat_model_stream", "data": {"chunk": AIMessageChunk("")}}, "LangChain"),
        (PartStartEvent(index=0, part=TextPart("")), "agent framework"),
        (ServerSentEvent(data="{}"), "SSE client.*response itself"),
    ]


@pytest.mark.parametrize(("chunk", "words"), STRANGERS, ids=[words for _, words in STRANGERS])
def test_a_stranger_is_refused_at_its_first_chunk(chunk, words):
    with pytest.raises(StreamError, match=words):
        streamcalls.Parser().feed(chunk)


def test_realtime_does_not_pass_for_responses():
    with pytest.raises(StreamError, match="no openai-responses stream"):
        list(streamcalls.wrap(events_of("openai-realtime", Script([("f", {})])), wire="openai-responses"))
