"""OpenAI Responses."""

from .reader import ResponsesReader, recognises
from .reply import reply

__all__ = ["ResponsesReader", "recognises", "reply"]
