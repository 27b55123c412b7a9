"""Cohere Chat v2."""

from .reader import CohereReader, recognises
from .reply import reply

__all__ = ["CohereReader", "recognises", "reply"]
