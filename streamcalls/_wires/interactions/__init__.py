"""Gemini Interactions."""

from .reader import InteractionsReader, recognises
from .reply import reply

__all__ = ["InteractionsReader", "recognises", "reply"]
