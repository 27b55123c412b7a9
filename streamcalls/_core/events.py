"""What a parser hands over: calls, and the live events that preview them."""

from typing import Any, ClassVar, Literal, TypeAlias

from msgspec import Struct

from .strings import shorten

Kind: TypeAlias = Literal["function", "custom", "builtin"]
Reason: TypeAlias = Literal["truncated", "malformed", "schema", "unknown_tool", "withdrawn", "limit"]
Path: TypeAlias = tuple[str | int, ...]


class _Result(Struct, frozen=True):
    def __repr__(self) -> str:
        shown = (name for name in self.__struct_fields__ if name != "raw" and getattr(self, name) is not None)
        body = ", ".join(f"{name}={shorten(repr(getattr(self, name)), 80)}" for name in shown)
        return f"{type(self).__name__}({body})"


class ToolCall(_Result, frozen=True):
    """A whole call that passed its checks: the only thing that may be run.

    `index` counts the turn's calls from 0, `id` is unique in the turn, and `raw` is the model's own argument text.
    A `custom` call's `arguments` is `{"input": text}`; a `builtin` call's is the provider's item.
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
    """A call that must not run. `message` says why, in words that the model can correct itself from."""

    ok: ClassVar[Literal[False]] = False
    index: int
    id: str
    name: str
    namespace: str | None
    raw: str
    reason: Reason
    message: str


class Text(_Result, frozen=True, gc=False):
    """The next piece of the visible answer."""

    text: str


class Reasoning(_Result, frozen=True, gc=False):
    """The next piece of the model's reasoning."""

    text: str


class Refusal(_Result, frozen=True, gc=False):
    """The next piece of the model's refusal."""

    text: str


class CallStarted(_Result, frozen=True):
    """A call's preview begins. If `index` was started before, discard what was shown for it.

    `id` is the one that the call will have. If the server's own comes later, so does another `CallStarted`.
    """

    index: int
    name: str
    id: str = ""


class ArgumentDelta(_Result, frozen=True, gc=False):
    """The next piece of a call's JSON text, under `events(raw=True)`."""

    index: int
    name: str
    text: str


class ArgumentText(_Result, frozen=True, gc=False):
    """The next decoded piece of the string at `path`, in whole characters."""

    index: int
    name: str
    path: Path
    text: str


class ArgumentValue(_Result, frozen=True):
    """The value at `path` has closed. A list or dict is also part of its parent's value: copy it to change it."""

    index: int
    name: str
    path: Path
    value: Any


class ToolResult(_Result, frozen=True):
    """A call has been answered. `value` is what its tool returned or raised, or the error that stands for a run."""

    index: int
    id: str
    name: str
    value: Any
    is_error: bool


Call: TypeAlias = ToolCall | InvalidCall
Event: TypeAlias = Text | Reasoning | Refusal | CallStarted | ArgumentText | ArgumentValue | ArgumentDelta | Call


def has_arguments(call: Call) -> bool:
    """Whether the call's `raw` is whole, whatever validation then made of it."""
    return call.ok or call.reason in ("schema", "unknown_tool")
