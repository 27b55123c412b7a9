"""Turn an LLM's streamed response into completed, validated tool calls."""

from ._errors import StreamError, ToolError
from ._events import (
    ArgumentText,
    ArgumentValue,
    Call,
    CallStarted,
    Event,
    InvalidCall,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
)
from ._limits import Limits
from ._media import Media
from ._parser import LiveParser, Parser, parse, syntax_for
from ._stream import AsyncStream, Stream, awrap, wrap
from ._tools.toolset import Toolset
from ._turn import Turn, Usage

__all__ = [
    "ArgumentText",
    "ArgumentValue",
    "AsyncStream",
    "Call",
    "CallStarted",
    "Event",
    "InvalidCall",
    "Limits",
    "LiveParser",
    "Media",
    "Parser",
    "Reasoning",
    "Stream",
    "StreamError",
    "Text",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "Toolset",
    "Turn",
    "Usage",
    "awrap",
    "parse",
    "syntax_for",
    "wrap",
]
