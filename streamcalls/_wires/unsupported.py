"""What we do not read, with what to pass instead. None of it may pass for a wire that we do read."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._core.errors import StreamError
from .._core.shapes import Fields, fields, string


class _Signs(NamedTuple):
    """What a chunk shows of where it is from."""

    event: Fields
    kind: str  # Its own name for itself, under whichever key its API has that.
    package: str  # That of its class, or of the first member of a tuple.
    class_name: str

    def has(self, *keys: str) -> bool:
        return any(key in self.event for key in keys)


class _Stranger(NamedTuple):
    name: str
    advice: str
    matches: Callable[[_Signs], bool]


_WHOLE_CALLS = "its calls come whole, so take them from"
_STRANGERS = [
    _Stranger(
        "a Gemini Live session",
        f"{_WHOLE_CALLS} message.tool_call, or pass client.interactions.create(stream=True)",
        lambda it: it.has("serverContent", "setupComplete", "toolCall", "toolCallCancellation", "server_content"),
    ),
    _Stranger(
        "Gemini Interactions in its form of before May 2026",
        "upgrade google-genai, whose client.interactions.create(stream=True) now gives steps",
        lambda it: (
            (it.has("event_type") and it.kind in ("interaction.start", "content.start", "content.delta"))
            or (it.kind == "interaction" and it.has("outputs"))
        ),
    ),
    _Stranger(
        "an OpenAI Live session",
        "pass client.realtime.connect() or client.responses.connect(), with keep_open=True",
        lambda it: it.kind == "response.event",
    ),
    _Stranger(
        "an OpenAI Agents session",
        f"{_WHOLE_CALLS} agent.session.requires_action, or pass client.responses.create(stream=True)",
        lambda it: it.kind.startswith("agent.session."),
    ),
    _Stranger(
        "an OpenAI Assistants run",
        "that API is deprecated, so pass client.responses.create(stream=True)",
        lambda it: it.kind.startswith("thread."),
    ),
    _Stranger(
        "a session of Anthropic's managed agents",
        f"{_WHOLE_CALLS} agent.custom_tool_use, or pass client.messages.create(stream=True)",
        lambda it: it.kind.startswith(("agent.", "session.status_")),
    ),
    _Stranger(
        "a Mistral conversation",
        "pass client.chat.stream() or client.responses.create(stream=True)",
        lambda it: it.kind.startswith(("conversation.response", "function.call.", "message.output.")),
    ),
    _Stranger(
        "Cohere's v1 chat",
        "pass the chat_stream() of a cohere.ClientV2",
        lambda it: it.has("event_type") and it.kind.startswith(("stream-start", "text-generation", "tool-calls-")),
    ),
    _Stranger(
        "Bedrock's bidirectional stream",
        "pass client.converse_stream()",
        lambda it: "Bidirectional" in it.class_name or "completionStart" in fields(it.event.get("event")),
    ),
    _Stranger(
        "a model's native text format on Bedrock",
        "pass client.converse_stream(), which gives that model's calls",
        lambda it: it.has("generation", "outputText"),
    ),
    _Stranger(
        "from xai-sdk, which speaks gRPC",
        "point the openai client at xAI's base_url, and pass client.responses.create(stream=True)",
        lambda it: it.package == "xai_sdk",
    ),
    _Stranger(
        "from LangChain, which has parsed the calls already",
        "pass the provider's own stream, or set the chat model's base_url to that of `streamcalls serve`",
        lambda it: (
            it.package.startswith(("langchain", "langgraph"))
            or it.has("tool_call_chunks")
            or it.kind.startswith(("on_chat_model_", "on_chain_"))
        ),
    ),
    _Stranger(
        "from an agent framework, which has parsed the calls already",
        "pass the provider's own stream, or set the provider's base_url to that of `streamcalls serve`",
        lambda it: it.package in ("pydantic_ai", "agents", "llama_index"),
    ),
    _Stranger(
        "from an SSE client",
        "pass the HTTP response itself",
        lambda it: it.class_name == "ServerSentEvent" or it.package == "sseclient",
    ),
    _Stranger(
        "an aiohttp WebSocket",
        "pass each message's data, with keep_open=True",
        lambda it: it.class_name.startswith("WSMessage"),
    ),
]


def refuse_strangers(chunk: Any) -> None:
    first = chunk[0] if type(chunk) is tuple and chunk else chunk  # xai-sdk and LangGraph yield pairs.
    event = fields(first)
    kind = string(event.get("type") or event.get("event_type") or event.get("event") or event.get("object"))
    signs = _Signs(event, kind, type(first).__module__.partition(".")[0], type(first).__name__)
    for stranger in _STRANGERS:
        if stranger.matches(signs):
            raise StreamError(f"the input is no known stream. It seems to be {stranger.name}: {stranger.advice}")
