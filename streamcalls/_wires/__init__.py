"""The table of wires, and which of them a chunk is of."""

from .._core.record import WireName
from .._core.shapes import Fields
from .anthropic.reader import Anthropic
from .base import Wire as Wire
from .bedrock.reader import Bedrock
from .chat.shortcuts import Chat
from .cohere.reader import Cohere
from .gemini.reader import Gemini
from .interactions.reader import Interactions
from .ollama.reader import Ollama
from .realtime.reader import Realtime
from .responses.reader import Responses

# In the order in which they are asked to recognise an event.
WIRES: dict[WireName, type[Wire]] = {
    "openai-chat": Chat,
    "openai-responses": Responses,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "bedrock-converse": Bedrock,
    "cohere": Cohere,
    "ollama": Ollama,
    "gemini-interactions": Interactions,
    "openai-realtime": Realtime,
}


def wire_of(event: Fields, only: WireName | None = None) -> WireName | None:
    """None if the event does not tell, or is not of the wire `only`."""
    for name, wire in WIRES.items():
        if only in (None, name) and wire.recognises(event):
            return name
    return None
