"""What a parser hands over: calls, and the live events that preview them."""

from typing import Any, ClassVar, Literal, TypeAlias

from msgspec import Struct, to_builtins

from .media import Media, true_type
from .strings import shorten

Kind: TypeAlias = Literal["function", "custom", "builtin"]
Reason: TypeAlias = Literal["truncated", "malformed", "schema", "unknown_tool", "withdrawn", "limit"]
Path: TypeAlias = tuple[str | int, ...]


class _Result(Struct, frozen=True):
    def to_dict(self) -> dict[str, Any]:
        """Return a copy of the fields as plain JSON values, with the name of the class under `event`.

        A call also has `ok`. This is what the `streamcalls` command prints.
        """
        fields = self._fields()
        if "path" in fields:
            fields["path"] = list(fields["path"])
        verdict = {"ok": self.ok} if isinstance(self, (ToolCall, InvalidCall)) else {}
        return {"event": type(self).__name__, **verdict, **to_builtins(fields)}

    def __repr__(self) -> str:
        shown = {name: value for name, value in self._fields().items() if name != "raw" and value is not None}
        body = ", ".join(f"{name}={shorten(repr(value), 80)}" for name, value in shown.items())
        return f"{type(self).__name__}({body})"

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__struct_fields__ if not name.startswith("_")}


class ToolCall(_Result, frozen=True):
    """A whole call that passed its checks. It is the only thing that may be run.

    Attributes:
        ok: Always True. It is False on an `InvalidCall`.
        index: The call's place in the turn, from 0.
        id: The provider's id for the call, or one that was made for it. It is unique in the turn.
        name: The tool's name.
        namespace: The tool's namespace, or None if it has none.
        arguments: The decoded arguments. A custom call has `{"input": text}`, and a built-in one the provider's item.
        raw: The model's own text of these arguments, or `{}` if it wrote none.
        kind: `"function"`, `"custom"` for a tool that takes free text, or `"builtin"` for one the provider defines.

    Example:
        >>> import streamcalls
        >>> text = '<tool_call>{"name": "tides", "arguments": {"port": "Oban"}}</tool_call>'
        >>> (call,) = streamcalls.parse(text, syntax="hermes").calls
        >>> call.ok, call.name, call.arguments
        (True, 'tides', {'port': 'Oban'})
    """

    ok: ClassVar[Literal[True]] = True
    index: int
    id: str
    name: str
    namespace: str | None
    arguments: dict[str, Any]
    raw: str
    kind: Kind


class InvalidCall(_Result, frozen=True):
    """A call that must not run. It has no `arguments`, and `Turn.messages` answers it with its `message`.

    Attributes:
        ok: Always False. It is True on a `ToolCall`.
        index: The call's place in the turn, from 0.
        id: The provider's id for the call, or one that was made for it. It is unique in the turn.
        name: The tool's name, or `""` if none came.
        namespace: The tool's namespace, or None if it has none.
        raw: The model's own argument text, or `""` if that was past a limit.
        reason: `"truncated"`, `"malformed"`, `"schema"`, `"unknown_tool"`, `"withdrawn"` or `"limit"`.
        message: What was wrong, in words that the model can correct itself from.

    Example:
        >>> import streamcalls
        >>> text = '<tool_call>{"name": "tides", "arguments": {"port": "Ob'
        >>> (call,) = streamcalls.parse(text, syntax="hermes").calls
        >>> call.ok, call.reason
        (False, 'truncated')
    """

    ok: ClassVar[Literal[False]] = False
    index: int
    id: str
    name: str
    namespace: str | None
    raw: str
    reason: Reason
    message: str


class Text(_Result, frozen=True, gc=False):
    """A live event whose `text` is the next piece of the visible answer."""

    text: str


class Reasoning(_Result, frozen=True, gc=False):
    """A live event whose `text` is the next piece of the model's reasoning."""

    text: str


class Refusal(_Result, frozen=True, gc=False):
    """A live event whose `text` is the next piece of the model's refusal."""

    text: str


class CallStarted(_Result, frozen=True):
    """A live event that begins a call's preview. If its `index` was started before, discard what you showed for that.

    Attributes:
        index: The call's place in the turn, from 0.
        name: The tool's name.
        id: The id that the call will have. If the server's own comes later, so does another `CallStarted`.
    """

    index: int
    name: str
    id: str = ""


class ArgumentDelta(_Result, frozen=True, gc=False):
    """A live event with the next piece of a call's JSON text. Only `raw=True` gives these.

    Attributes:
        index: The call's place in the turn, from 0.
        name: The tool's name.
        text: The piece. Those since a valid call's last `CallStarted` join to the JSON of its arguments.
    """

    index: int
    name: str
    text: str


class ArgumentText(_Result, frozen=True, gc=False):
    """A live event with the next piece of a string in a call's arguments. The call may yet prove invalid.

    Attributes:
        index: The call's place in the turn, from 0.
        name: The tool's name.
        path: The keys and positions that lead to the string, such as `("rows", 3, "name")`.
        text: The piece, decoded and in whole characters. The pieces join to the final string.
    """

    index: int
    name: str
    path: Path
    text: str


class ArgumentValue(_Result, frozen=True):
    """A live event for a value in a call's arguments that has closed. The call may yet prove invalid.

    Attributes:
        index: The call's place in the turn, from 0.
        name: The tool's name.
        path: The keys and positions that lead to the value, such as `("rows", 3)`.
        value: The decoded value. A list or dict is also part of its parent's value, so copy it before you change it.
    """

    index: int
    name: str
    path: Path
    value: Any


class ToolResult(_Result, frozen=True):
    """The event that `run_events` yields when a call has been answered.

    Attributes:
        index: The call's place in the turn, from 0.
        id: The call's id.
        name: The tool's name.
        value: What the tool returned or raised. For a call that did not run, it is the error that says why.
        is_error: Whether the model is told that the call failed.
    """

    index: int
    id: str
    name: str
    value: Any
    is_error: bool
    _told: Any = None  # The run gives the JSON value that the model is told, or a tuple of texts and `Media`.

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain JSON values, with what the model is told as `value`.

        So it has no exception's own text but a `ToolError`'s. A result with `Media` is a list of its parts, in which a
        file is a dict of its `media_type` and its base64 `data`.
        """
        told = [_plain_part(part) for part in self._told] if isinstance(self._told, tuple) else to_builtins(self._told)
        return {"event": type(self).__name__, **self._fields(), "value": told}

    def __eq__(self, other: object) -> bool:
        return self._fields() == other._fields() if isinstance(other, ToolResult) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.index, self.id))


def _plain_part(part: str | Media) -> str | dict[str, str]:
    return part if isinstance(part, str) else {"media_type": true_type(part), "data": part.base64}


Call: TypeAlias = ToolCall | InvalidCall
Event: TypeAlias = Text | Reasoning | Refusal | CallStarted | ArgumentText | ArgumentValue | ArgumentDelta | Call


def has_arguments(call: Call) -> bool:
    """Whether the call's `raw` is whole, whatever validation then made of it."""
    return call.ok or call.reason in ("schema", "unknown_tool")
