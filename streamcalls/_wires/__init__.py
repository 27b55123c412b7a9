"""The table of wires."""

from .._record import WireName
from .anthropic.reader import Anthropic
from .base import Wire as Wire
from .bedrock.reader import Bedrock
from .chat.shortcuts import Chat
from .cohere.reader import Cohere
from .gemini.reader import Gemini
from .ollama.reader import Ollama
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
}
