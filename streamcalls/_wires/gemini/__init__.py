"""Gemini's generateContent, also on Vertex."""

from .reader import GeminiReader, recognises
from .reply import reply

__all__ = ["GeminiReader", "recognises", "reply"]
