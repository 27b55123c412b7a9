"""Turn an LLM's streamed response into completed, validated tool calls."""

from typing import TYPE_CHECKING

from ._core.errors import OutputError, StreamError, ToolError
from ._core.events import (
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
from ._core.events import Path as Path  # Not in `__all__`, where it would hide pathlib's.
from ._core.limits import Limits
from ._core.media import Media
from ._core.record import Ending, Usage, WireName
from ._guard import guard
from ._reading.async_stream import AsyncStream, awrap
from ._reading.options import Options
from ._reading.parser import LiveParser, Parser, parse, syntax_for
from ._reading.stream import Stream, wrap
from ._relay.relay import AsyncRelay, Relay, arelay, error_body, relay
from ._running.options import Approve, AsyncApprove, Functions
from ._sources.source import HttpResponse
from ._tools.toolset import Tools, Toolset
from ._turns.turn import Turn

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
    "OutputError",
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
    "guard",
    "parse",
    "relay",
    "syntax_for",
    "wrap",
]

# A pickle or a traceback then names the public module, and the private ones stay free to move.
for _value in [globals().get(_name) for _name in __all__]:
    if isinstance(_value, type):
        _value.__module__ = __name__
