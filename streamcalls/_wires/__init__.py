"""The wires: each provider's format, with its reader and its reply."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._core.reader import EventInput, Reader, ReaderInput
from .._core.record import WireName
from .._core.shapes import Fields
from . import anthropic, bedrock, chat, cohere, gemini, interactions, ollama, realtime, responses
from .transcript import Transcript


class Wire(NamedTuple):
    recognises: Callable[[Fields], bool]  # It says whether an event, or a whole response, can only be this wire's.
    reader: type[Reader]
    reply: Callable[[Transcript], list[Any]]  # It writes the assistant's turn, and then the answers to its calls.
    can_be_stored: bool = False  # The server can keep the conversation, so that a reply is only the answers.
    input: Callable[[Any], EventInput] = ReaderInput  # It takes the reader, and may put a shortcut in front of it.


# The wires are asked to recognise an event in this order.
WIRES: dict[WireName, Wire] = {
    "openai-chat": Wire(chat.recognises, chat.ChatReader, chat.reply, input=chat.ChatShortcut),
    "openai-responses": Wire(responses.recognises, responses.ResponsesReader, responses.reply, can_be_stored=True),
    "anthropic": Wire(anthropic.recognises, anthropic.AnthropicReader, anthropic.reply),
    "gemini": Wire(gemini.recognises, gemini.GeminiReader, gemini.reply),
    "bedrock-converse": Wire(bedrock.recognises, bedrock.BedrockReader, bedrock.reply),
    "cohere": Wire(cohere.recognises, cohere.CohereReader, cohere.reply),
    "ollama": Wire(ollama.recognises, ollama.OllamaReader, ollama.reply),
    "gemini-interactions": Wire(
        interactions.recognises, interactions.InteractionsReader, interactions.reply, can_be_stored=True
    ),
    "openai-realtime": Wire(realtime.recognises, realtime.RealtimeReader, realtime.reply, can_be_stored=True),
}


def wire_of(event: Fields, only: WireName | None = None) -> WireName | None:
    """The wire of an event. This is None if the event does not tell, or is not of the wire `only`."""
    for name, wire in WIRES.items():
        if only in (None, name) and wire.recognises(event):
            return name
    return None
