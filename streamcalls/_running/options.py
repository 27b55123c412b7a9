"""What a caller gives to a run."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, TypeAlias

from .._events import ToolCall

# Callables. A type checker widens a variable that holds different functions to something that is not callable.
Functions: TypeAlias = Iterable[Any] | Mapping[str, Any]
Approve: TypeAlias = Callable[[ToolCall], bool | str | None]
AsyncApprove: TypeAlias = Callable[[ToolCall], Awaitable[bool | str | None] | bool | str | None]
