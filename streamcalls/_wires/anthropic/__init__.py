"""Anthropic Messages."""

from .reader import AnthropicReader, recognises
from .reply import reply

__all__ = ["AnthropicReader", "recognises", "reply"]
