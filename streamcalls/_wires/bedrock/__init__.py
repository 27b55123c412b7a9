"""Amazon Bedrock's Converse and ConverseStream."""

from .reader import BedrockReader, recognises
from .reply import reply

__all__ = ["BedrockReader", "recognises", "reply"]
