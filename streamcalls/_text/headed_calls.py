"""Calls whose name stands in a header, before arguments in JSON.

[TOOL_CALLS]f[ARGS]{"a": 1}                                                              Mistral
<function=f>{"a": 1}</function>                                                          Functionary
<|tool_call_begin|>functions.f:0<|tool_call_argument_begin|>{"a": 1}<|tool_call_end|>    Kimi K2
"""

import re
from functools import cached_property, partial

from .._core.pending import PendingCall
from .context import Context
from .cursor import Step
from .grammar import Form
from .markers import markers
from .turn import is_name


class Headed(Form, frozen=True, kw_only=True):
    header_end: str
    header: str = r"(?P<name>.*)"  # This pattern has the group `name`, and `id` where the header has one.
    may_lack_header_end: bool = False  # Mistral's models may go straight from the name to the brace.

    @property
    def finishers(self) -> tuple[str, ...]:
        return (self.closer or "}",)

    @property
    def inner_markers(self) -> tuple[str, ...]:
        return (self.header_end,)

    @cached_property
    def header_pattern(self) -> re.Pattern[str]:
        return re.compile(self.header, re.DOTALL)

    @cached_property
    def header_ends(self) -> tuple[str, ...]:
        if self.may_lack_header_end:
            return self.header_end, "{"
        return (self.header_end,)

    def read(self, cx: Context) -> Step[None]:
        header, marker = yield from cx.cursor.word(cx.call_ends.plus(*self.header_ends))
        parts = {}
        if found := self.header_pattern.fullmatch(header.strip()):
            parts = found.groupdict("")
        call = cx.turn.begin_new(parts.get("name", "").strip(), parts.get("id", "").strip())
        if marker != self.header_end:
            cx.cursor.give_back(marker)
        if found and (marker == self.header_end or (marker == "{" and is_name(call.name))):
            yield from read_body(cx, call, self.closer)
        else:
            yield from cx.abandon(call)


def read_body(cx: Context, call: PendingCall, closer: str) -> Step[None]:
    """Read the arguments of a call that has its name, and its closer if the form has one. This finishes the call."""
    cursor = cx.cursor
    following = yield from cursor.peek()
    if following == "{" and (yield from cursor.json(cx.call_ends, partial(cx.builder.add, call))):
        yield from cx.close_call(call)
    elif following != "{" and closer and (yield from cursor.take(markers(closer))):
        cx.turn.finish(call)
    else:
        yield from cx.abandon(call)
