"""The keyword options that every way of reading takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from .._core.limits import Limits
from .._core.record import WireName
from .._wires import WIRES
from .._wires.connection import CONNECTION_WIRES

if TYPE_CHECKING:
    from .._text import Syntax

KEEP_OPEN_USE = f"keep_open= is for {' and '.join(CONNECTION_WIRES)}"
DEFAULT_LIMITS = Limits()


class Options(TypedDict, total=False):
    """The keyword options that every way of reading takes. `wrap` says more about each.

    Attributes:
        wire: Accept only this wire.
        choice: Which of several alternatives to read, from 0.
        limits: Other bounds on the size and number of calls and events.
        syntax: Also read calls out of the model's raw text, in this syntax.
        prompt: With `syntax`, the prompt or its tail.
        keep_open: Read one response from a lasting connection, and leave that open.
        fail_fast: End the turn as soon as a call is certain to be invalid.
    """

    wire: WireName | None
    choice: int
    limits: Limits | None
    syntax: str | Syntax | None
    prompt: str | None
    keep_open: bool
    fail_fast: bool


_NAMES = Options.__optional_keys__
_BELONGING_ELSEWHERE = {
    "coerce": "give it to a Toolset, and pass Toolset(tools, coerce=True) as the tools",
    "tolerant": "give it to a Toolset, and pass Toolset(tools, tolerant=True) as the tools",
    "strict": "give it to a Toolset's definitions, as in toolset.definitions(wire, strict=True)",
    "raw": "give it to events, as in wrap(...).events(raw=True), or to a LiveParser",
    **{
        name: f"give it to run, as in wrap(...).run({name}=...)"
        for name in ("functions", "approve", "concurrency", "timeout", "eager", "stored")
    },
}


def check_options(options: Options) -> None:
    for name in options.keys() - _NAMES:
        raise TypeError(f"there is no option {name!r} here: {_advice_on(name)}")
    wire, choice, limits = options.get("wire"), options.get("choice", 0), options.get("limits")
    if wire is not None and wire not in WIRES:
        raise ValueError(f"unknown wire {wire!r}: the wires are {', '.join(WIRES)}")
    if type(choice) is not int or choice < 0:
        raise ValueError(f"choice must be an index from 0, not {choice!r}")
    if limits is not None and not isinstance(limits, Limits):
        raise TypeError(f"limits must be a streamcalls.Limits, not {type(limits).__name__}")
    if options.get("prompt") is not None and options.get("syntax") is None:
        raise ValueError("prompt= is for raw text: pass syntax= with it")
    if options.get("keep_open"):
        _check_for_connection(options)


def _check_for_connection(options: Options) -> None:
    wire = options.get("wire")
    if wire not in (None, *CONNECTION_WIRES):
        raise ValueError(f"{KEEP_OPEN_USE}, not {wire}")
    if options.get("fail_fast"):
        raise ValueError("fail_fast= cannot go with keep_open=: the rest of the response would be read as the next one")


def _advice_on(unknown: str) -> str:
    from difflib import get_close_matches  # Only a mistake pays for the import.

    if unknown in _BELONGING_ELSEWHERE:
        return _BELONGING_ELSEWHERE[unknown]
    for nearest in get_close_matches(unknown, [*_NAMES, "tools", *_BELONGING_ELSEWHERE], n=1):
        if nearest in _BELONGING_ELSEWHERE:
            return f"if you mean {nearest!r}, {_BELONGING_ELSEWHERE[nearest]}"
        return f"did you mean {nearest!r}?"
    return f"the options are {', '.join(sorted(_NAMES))}"
