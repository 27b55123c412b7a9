"""Streams that we know and do not read, each with advice on what to pass instead."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._core.errors import StreamError
from .._core.shapes import Fields, fields, string


class _Signs(NamedTuple):
    """What a chunk shows of where it is from."""

    event: Fields
    kind: str  # This is the event's own name for its type, under whichever key its API has that.
    package: str  # The chunk's class comes from this package.
    class_name: str

    def has(self, *keys: str) -> bool:
        return any(key in self.event for key in keys)


class _Unsupported(NamedTuple):
    name: str
    advice: str
    matches: Callable[[_Signs], bool]


_WHOLE_CALLS = "its calls come whole, so take them from"
_UNSUPPORTED = [
    _Unsupported(
        "a Gemini Live session",
        f"{_WHOLE_CALLS} message.tool_call, or pass client.interactions.create(stream=True)",
        lambda it: it.has("serverContent", "setupComplete", "toolCall", "toolCallCancellation", "server_content"),
    ),
    _Unsupported(
        "Gemini Interactions in its form of before May 2026",
        "upgrade google-genai, whose client.interactions.create(stream=True) now gives steps",
        lambda it: (
            (it.has("event_type") and it.kind in ("interaction.start", "content.start", "content.delta"))
            or (it.kind == "interaction" and it.has("outputs"))
        ),
    ),
    _Unsupported(
        "an OpenAI Live session",
        "pass client.realtime.connect() or client.responses.connect(), with keep_open=True",
        lambda it: it.kind == "response.event",
    ),
    _Unsupported(
        "an OpenAI Agents session",
        f"{_WHOLE_CALLS} agent.session.requires_action, or pass client.responses.create(stream=True)",
        lambda it: it.kind.startswith("agent.session."),
    ),
    _Unsupported(
        "an OpenAI Assistants run",
        "that API is deprecated, so pass client.responses.create(stream=True)",
        lambda it: it.kind.startswith("thread."),
    ),
    _Unsupported(
        "a session of Anthropic's managed agents",
        f"{_WHOLE_CALLS} agent.custom_tool_use, or pass client.messages.create(stream=True)",
        lambda it: it.kind.startswith(("agent.", "session.status_")),
    ),
    _Unsupported(
        "a Mistral conversation",
        "pass client.chat.stream() or client.responses.create(stream=True)",
        lambda it: it.kind.startswith(("conversation.response", "function.call.", "message.output.")),
    ),
    _Unsupported(
        "Cohere's v1 chat",
        "pass the chat_stream() of a cohere.ClientV2",
        lambda it: it.has("event_type") and it.kind.startswith(("stream-start", "text-generation", "tool-calls-")),
    ),
    _Unsupported(
        "Bedrock's bidirectional stream",
        "pass client.converse_stream()",
        lambda it: "Bidirectional" in it.class_name or "completionStart" in fields(it.event.get("event")),
    ),
    _Unsupported(
        "a model's native text format on Bedrock",
        "pass client.converse_stream(), which gives that model's calls",
        lambda it: it.has("generation", "outputText"),
    ),
    _Unsupported(
        "from xai-sdk, which speaks gRPC",
        "point the openai client at xAI's base_url, and pass client.responses.create(stream=True)",
        lambda it: it.package == "xai_sdk",
    ),
    _Unsupported(
        "from LangChain, which has parsed the calls already",
        "pass the provider's own stream, or set the chat model's base_url to that of `streamcalls serve`",
        lambda it: (
            it.package.startswith(("langchain", "langgraph"))
            or it.has("tool_call_chunks")
            or it.kind.startswith(("on_chat_model_", "on_chain_"))
        ),
    ),
    _Unsupported(
        "from an agent framework, which has parsed the calls already",
        "pass the provider's own stream, or set the provider's base_url to that of `streamcalls serve`",
        lambda it: it.package in ("pydantic_ai", "agents", "llama_index"),
    ),
    _Unsupported(
        "from an SSE client",
        "pass the HTTP response itself",
        lambda it: it.class_name == "ServerSentEvent" or it.package == "sseclient",
    ),
    _Unsupported(
        "an aiohttp WebSocket",
        "pass each message's data, with keep_open=True",
        lambda it: it.class_name.startswith("WSMessage"),
    ),
]


def refuse_if_unsupported(chunk: Any) -> None:
    first = chunk[0] if type(chunk) is tuple and chunk else chunk  # xai-sdk and LangGraph yield pairs.
    event = fields(first)
    kind = string(event.get("type") or event.get("event_type") or event.get("event") or event.get("object"))
    signs = _Signs(event, kind, type(first).__module__.partition(".")[0], type(first).__name__)
    for source in _UNSUPPORTED:
        if source.matches(signs):
            raise StreamError(f"the input is no known stream. It seems to be {source.name}: {source.advice}")
