"""The types of what a caller gives to a run, and what `approve` may return."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, TypeAlias

from .._core.events import ToolCall

# The members are callables. We say `Any`, since mypy types a list of different functions as a list of objects.
Functions: TypeAlias = Iterable[Any] | Mapping[str, Any]
Approve: TypeAlias = Callable[[ToolCall], bool | str | None]
AsyncApprove: TypeAlias = Callable[[ToolCall], Awaitable[bool | str | None] | bool | str | None]

_REFUSED = "The call was not approved, so it was not run."


def check_approve(approve: object) -> None:
    if approve is not None and not callable(approve):
        raise TypeError(f"approve must be a function that takes a call, not {type(approve).__name__}")


def check_timeout(timeout: object) -> None:
    if timeout is None:
        return
    if isinstance(timeout, bool) or not isinstance(timeout, (int, float)) or not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, or None for no limit, not {timeout!r}")


def refusal_in(verdict: object) -> str:
    """Return what the model is told of a call that `approve` did not allow, or an empty string if it did."""
    if verdict is True:
        return ""
    return verdict if isinstance(verdict, str) and verdict.strip() else _REFUSED
