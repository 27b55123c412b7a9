"""The table of wires."""

from typing import Literal, TypeAlias

from .anthropic import Anthropic
from .base import Wire as Wire
from .bedrock import Bedrock
from .chat.reader import Chat
from .cohere import Cohere
from .gemini import Gemini
from .ollama import Ollama
from .responses import Responses

WireName: TypeAlias = Literal[
    "openai-chat", "openai-responses", "anthropic", "gemini", "bedrock-converse", "cohere", "ollama"
]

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
