"""The exceptions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from .strings import printable, shorten

if TYPE_CHECKING:
    from .._turns.turn import Turn
    from .events import Call, Event

OutputReason: TypeAlias = Literal[
    "refused", "truncated", "malformed", "schema", "missing", "ambiguous", "withdrawn", "unknown_tool", "limit"
]


class StreamError(Exception):
    """The server reported an error, or the input is empty, damaged, past a limit or no known stream.

    A model's mistake never raises this: that is an `InvalidCall`.

    Attributes:
        code: The server's own code for the error, or else the HTTP status, or else None.
        body: The server's whole error object, or None if it sent none.
        turn: All that was read before the failure.
        calls: The calls that were read but not yet delivered.
        events: Those calls too, among the live events that a `LiveParser` had not yet delivered.

    Example:
        >>> import streamcalls
        >>> try:
        ...     streamcalls.parse({"error": {"code": "overloaded", "message": "Try again later."}})
        ... except streamcalls.StreamError as error:
        ...     print(error.code, error.calls)
        overloaded ()
    """

    turn: Turn
    calls: tuple[Call, ...] = ()
    events: tuple[Event, ...] = ()

    def __init__(self, message: str, code: str | int | None = None, body: dict[str, Any] | None = None) -> None:
        super().__init__(printable(shorten(message, 4000), keep="\n\t"))
        self.code = code
        self.body = body


class OutputError(Exception):
    """The turn has no whole result of the type that was asked for, whatever `items` or `partials` has yielded.

    Attributes:
        reason: `"refused"`, an invalid call's own reason, `"truncated"`, `"malformed"`, `"schema"`, `"missing"`,
            `"ambiguous"` or `"withdrawn"`.
        message: What was wrong and where, in words that the model can correct itself from.
        turn: The ended turn.

    Example:
        >>> import streamcalls
        >>> try:
        ...     streamcalls.parse("[4, 8, 1", syntax="hermes").output(list[int])
        ... except streamcalls.OutputError as error:
        ...     print(error.reason)
        truncated
    """

    def __init__(self, reason: OutputReason, message: str, turn: Turn) -> None:
        super().__init__(reason, message, turn)  # A pickle makes the exception again from these.
        self.reason = reason
        self.message = message
        self.turn = turn

    def __str__(self) -> str:
        return self.message


class ToolError(Exception):
    """Raise this from a tool to send its text to the model. Of any other exception, the model sees only the type.

    Example:
        >>> import streamcalls
        >>> def tides(port: str):
        ...     raise streamcalls.ToolError(f"{port} has no coast.")
        >>> text = '<tool_call>{"name": "tides", "arguments": {"port": "Bern"}}</tool_call>'
        >>> turn = streamcalls.parse(text, streamcalls.Toolset([tides]), syntax="hermes")
        >>> "Bern has no coast." in turn.run()[-1]["content"]
        True
    """
