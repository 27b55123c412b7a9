"""Ollama's native chat."""

from .reader import OllamaReader, recognises
from .reply import reply

__all__ = ["OllamaReader", "recognises", "reply"]
