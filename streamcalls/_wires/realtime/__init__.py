"""OpenAI Realtime."""

from .reader import RealtimeReader, recognises
from .reply import reply

__all__ = ["RealtimeReader", "recognises", "reply"]
