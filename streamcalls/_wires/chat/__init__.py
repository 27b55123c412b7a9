"""OpenAI Chat Completions, and every server that imitates it."""

from .reader import ChatReader, recognises
from .reply import reply
from .shortcut import ChatShortcut

__all__ = ["ChatReader", "ChatShortcut", "recognises", "reply"]
