"""Calls written as Python. `literals` reads their arguments.

[f(a=1), g(b="x")]                                Llama 4
<|tool_call_start|>[f(a=1)]<|tool_call_end|>      LFM2
<function_calls>f(a=1)</function_calls>           Olmo 3
"""

import re

from .._core.faults import CUT_OFF
from .._core.pending import PendingCall
from .context import Context
from .cursor import Step
from .grammar import BAD_MARKUP, Form, Scope
from .literals import Keywords
from .markers import markers
from .trial import NotACall

_NAME = re.compile(r"[\w.-]*")
_WHOLE_HEAD = re.compile(r"\s*([\w.-]{1,64})\(")  # This is a shortcut for a name and a parenthesis that have both come.
# This matches a name and a parenthesis, and then what shows whether a keyword argument follows.
_LIST_START = re.compile(r"\[\s*([^\W\d][\w.-]*)\(\s*+(?:(\)|\w++\s*+=)|\w*+\s*+\S)")
_LIST_START_SO_FAR = re.compile(r"\[\s*(?:[^\W\d][\w.-]*(?:\(\s*\w*\s*)?)?")
# After one call in brackets, a link's target shows that it is a Markdown label, as in `[f()](#f)`.
_PROSE_AFTER = r"[(:]|\[[\w -]*\]"
_PROSE_AFTER_SO_FAR = r"(?:\[[\w -]*)?"
# A call with no string or bracket in it is short, so it can wait for that before it begins.
_SHORT_CALL = r"""\[[\w.-]+\([^"'()\[\]{}]{0,80}"""
_SHORT_PROSE = (
    re.compile(rf"{_SHORT_CALL}\)(?:\](?:{_PROSE_AFTER})| for )"),
    re.compile(rf"{_SHORT_CALL}(?:\)(?:\]{_PROSE_AFTER_SO_FAR}| [for]{{0,3}})?)?"),
)
_PROSE = re.compile(_PROSE_AFTER), re.compile(_PROSE_AFTER_SO_FAR)


class PythonList(Form, frozen=True):
    """This form is a list of calls. No call is finished before the list is."""

    @property
    def finishers(self) -> tuple[str, ...]:
        return tuple(f"{before}]" for before in "), \n\r\t")  # Few lists among the arguments end so.

    def read(self, cx: Context) -> Step[None]:
        cursor = cx.cursor
        if self.scope is Scope.START and not (yield from _starts_a_list(cx)):
            return
        calls: list[PendingCall] = []
        is_whole = yield from _read_list(cx, calls)
        if is_whole and self.closer and cx.trial.is_open:  # Outside a trial, the closer is dropped as noise.
            closer = yield from cursor.take(markers(self.closer))
            if not closer:
                cursor.give_back(cursor.blank)
        may_be_label = is_whole and self.scope is Scope.START and len(calls) == 1
        if may_be_label and (yield from cursor.decide(cursor.ahead(*_PROSE))):
            cx.turn.answer.mark_as_label()
        yield from _finish_all(cx, calls, is_whole)


class PythonLines(Form, frozen=True):
    """Olmo 3 writes each call on a line of its own. No call is finished before the closer."""

    def read(self, cx: Context) -> Step[None]:
        cursor = cx.cursor
        calls: list[PendingCall] = []
        is_closed = False
        while not is_closed and (yield from _read_call(cx, calls)):
            yield from cursor.take(markers(","))
            is_closed = bool((yield from cursor.take(markers(self.closer))))
            if not is_closed and cursor.is_at_end(cx.call_ends):
                is_closed = cx.turn.has_stopped_normally and cursor.is_at_end()
                break
        yield from _finish_all(cx, calls, is_closed)


def _starts_a_list(cx: Context) -> Step[bool]:
    """Say whether a bracket at the start of Llama 4's answer opens calls, and not a link or a note."""
    cursor = cx.cursor
    if start := (yield from cursor.ahead(_LIST_START, _LIST_START_SO_FAR)):
        looks_like_call = start[2] or cx.turn.tool(start[1])
        return bool(looks_like_call) and not (yield from cursor.decide(cursor.ahead(*_SHORT_PROSE)))
    cut = cursor.has_ended and cursor.match_rest(_LIST_START_SO_FAR)
    return bool(cut and "(" in cut[0])


def _read_list(cx: Context, calls: list[PendingCall]) -> Step[bool]:
    """Read a list from its opening bracket into `calls`. This returns False if it is cut or broken."""
    cursor = cx.cursor
    following = yield from cursor.take(markers("["))
    while following in ("[", ","):
        may_end = calls and cursor.skip_blanks() in ("]", "")  # Python allows a comma after the last call.
        if may_end and (yield from cursor.take(markers("]"))):
            return True
        if not (yield from _read_call(cx, calls)):
            return False
        following = yield from cursor.take(markers(",", "]"))
    return following == "]"


def _read_call(cx: Context, calls: list[PendingCall]) -> Step[bool]:
    """Read one call into `calls`. This returns False if it is cut or broken."""
    cursor = cx.cursor
    if head := cursor.take_match(_WHOLE_HEAD):
        name, has_parenthesis = head[1], True
    else:
        yield from cursor.peek()
        name = yield from cursor.run(_NAME)
        has_parenthesis = bool((yield from cursor.take(markers("("))))
    if cx.form and cx.form.scope is Scope.WHOLE_ANSWER:
        is_cut_short = calls and cursor.is_at_end() and not has_parenthesis
        if not (is_cut_short or (has_parenthesis and cx.turn.may_be_tool(name))):
            raise NotACall
    call = cx.turn.begin_new(name)
    calls.append(call)
    return has_parenthesis and (yield from Keywords(cursor, cx.builder, call, cx.call_ends).read())


def _finish_all(cx: Context, calls: list[PendingCall], is_whole: bool) -> Step[None]:
    fault = None
    if not is_whole:
        calls = calls or [cx.turn.begin_new()]
        if cx.cursor.is_at_end(cx.call_ends) and not calls[-1].fault:
            fault = CUT_OFF
        elif cx.form and cx.form.scope is Scope.WHOLE_ANSWER:
            raise NotACall
        else:
            fault = BAD_MARKUP
        yield from cx.skip_call()
    for call in calls:
        cx.turn.finish(call, fault)
