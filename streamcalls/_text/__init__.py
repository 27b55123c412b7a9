"""Tool calls in an open-weight model's raw text."""

from .reader import TextReader

__all__ = ["TextReader"]
