"""Turn an LLM's streamed response into completed, validated tool calls."""

from typing import TYPE_CHECKING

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
    Reason,
    Reasoning,
    Refusal,
    Text,
    ToolCall,
    ToolResult,
)
from ._events import Path as Path  # Not in `__all__`, where it would hide pathlib's.
from ._limits import Limits
from ._media import Media
from ._parser import LiveParser, Parser, parse, syntax_for
from ._pipeline import Options
from ._record import Ending, Usage, WireName
from ._relay import AsyncRelay, Relay, arelay, error_body, relay
from ._running.options import Approve, AsyncApprove, Functions
from ._sources import HttpResponse
from ._stream import AsyncStream, Stream, awrap, wrap
from ._tools.toolset import Tools, Toolset
from ._turn import Turn

if TYPE_CHECKING:
    from ._text import Syntax
else:

    def __getattr__(name: str) -> object:
        if name != "Syntax":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._text import Syntax  # Only those who read raw text pay for the import.

        return Syntax


__all__ = [
    "Approve",
    "ArgumentDelta",
    "ArgumentText",
    "ArgumentValue",
    "AsyncApprove",
    "AsyncRelay",
    "AsyncStream",
    "Call",
    "CallStarted",
    "Ending",
    "Event",
    "Functions",
    "HttpResponse",
    "InvalidCall",
    "Kind",
    "Limits",
    "LiveParser",
    "Media",
    "Options",
    "Parser",
    "Reason",
    "Reasoning",
    "Refusal",
    "Relay",
    "Stream",
    "StreamError",
    "Syntax",
    "Text",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "Tools",
    "Toolset",
    "Turn",
    "Usage",
    "WireName",
    "arelay",
    "awrap",
    "error_body",
    "parse",
    "relay",
    "syntax_for",
    "wrap",
]
