"""Turn an LLM's streamed response into completed, validated tool calls."""

from ._errors import StreamError, ToolError
from ._events import (
    ArgumentDelta,
    ArgumentText,
    ArgumentValue,
    Call,
    CallStarted,
    Event,
    InvalidCall,
    Kind,
    Path,
    Reason,
    Reasoning,
    Refusal,
    Text,
    ToolCall,
    ToolResult,
)
from ._limits import Limits
from ._media import Media
from ._parser import LiveParser, Options, Parser, parse, syntax_for
from ._record import Ending, Usage, WireName
from ._relay import AsyncRelay as AsyncRelay
from ._relay import Relay as Relay
from ._relay import arelay as arelay
from ._relay import error_body as error_body
from ._relay import relay as relay
from ._stream import AsyncStream, Stream, awrap, wrap
from ._tools.toolset import Tools, Toolset
from ._turn import Turn

__all__ = [
    "ArgumentDelta",
    "ArgumentText",
    "ArgumentValue",
    "AsyncStream",
    "Call",
    "CallStarted",
    "Ending",
    "Event",
    "InvalidCall",
    "Kind",
    "Limits",
    "LiveParser",
    "Media",
    "Options",
    "Parser",
    "Path",
    "Reason",
    "Reasoning",
    "Refusal",
    "Stream",
    "StreamError",
    "Text",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "Tools",
    "Toolset",
    "Turn",
    "Usage",
    "WireName",
    "awrap",
    "parse",
    "syntax_for",
    "wrap",
]
