"""Reasoning, and the calls in it.

    <think>I could use <tool_call>...</tool_call>, but I know the answer.</think>

A model drafts calls while it thinks, and sometimes makes its real ones without having closed its reasoning. So each run
of calls is read on trial, and counts only if the turn ends with it.
"""

import re

from .._core.faults import CUT_OFF
from .._core.pending import PendingCall
from .._core.quirks import Quirk
from .context import Context
from .cursor import Step
from .markers import markers
from .openers import choose_form, may_follow
from .trial import NotACall, is_past_a_limit


def read_reasoning(cx: Context, closer: str) -> Step[None]:
    """Read from just after the opener."""
    cursor = cx.cursor
    row = cx.row
    cx.turn.thinking_until, cx.turn.has_markup = closer, True
    cx.turn.has_reasoned = True
    cx.turn.reasoning_layout.end_message()
    ends = row.openers.plus(closer, closer.lstrip(), *row.ends_thinking, *row.stops)
    while True:
        marker = yield from cursor.until(ends, cx.turn.think)
        if marker in row.stops and (yield from cursor.peek()):
            cx.turn.think(marker + cursor.blank)
        elif marker.strip() == closer.strip() != "" and (yield from _is_quoted(cx, marker)):
            cx.turn.think(marker)
        elif marker and marker in row.by_opener:
            cursor.give_back(marker)
            if (yield from _try_calls(cx)):
                break
        else:
            if not marker or marker in row.stops:
                cx.turn.was_cut = cx.turn.was_cut_in_reasoning = True
            break
    cx.turn.thinking_until = ""


def _is_quoted(cx: Context, closer: str) -> Step[bool]:
    """Whether the closer stands in code that closes soon. That is on its line or, for a fence, in its paragraph.

    A stray backtick in the reasoning must not join one in the answer, or the whole answer would be lost.
    """
    code = cx.turn.reasoning_layout.place().code
    if code is None or closer == cx.row.message_end or (closer.startswith("\n") and not code.is_fence):
        return False
    marks = re.escape(code.marks)
    if code.is_fence:
        rest = r"(?:[^\n]|\n(?!\n))*"
        end = rf"{rest}?\n *{marks} *\n"
    else:
        rest = r"[^`\n]*`*"
        end = rf"[^`\n]*(?<!\s){marks}[^`A-Za-z0-9]"
    return bool((yield from cx.cursor.ahead(re.compile(end), re.compile(rest))))


def read_field(cx: Context) -> Step[None]:
    """A provider's reasoning field, which is reasoning to its end whatever tags it holds."""
    while (yield from cx.cursor.peek()):
        yield from read_reasoning(cx, cx.row.thinking[0][1] if cx.row.thinking else "")


def read_ending(cx: Context) -> Step[tuple[bool, bool]]:
    """Say whether the input ends here but for stop tokens and noise, and whether a stop token was among those.

    Unless the input does end, nothing is read.
    """
    cursor = cx.cursor
    row, skipped, has_stop = cx.row, "", False
    while marker := (yield from cursor.take(markers(*row.stops, *row.noise))):
        skipped += cursor.blank + marker
        has_stop = has_stop or marker in row.stops
        if len(skipped) > 4096:  # No ending is this long, and holding more would have no bound.
            cursor.give_back(skipped)
            return False, False
    if not cursor.is_at_end():
        cursor.give_back(skipped + cursor.blank)
        return False, False
    return True, has_stop


def _try_calls(cx: Context) -> Step[bool]:
    """Read a run of calls. This returns True if the turn ended with it, and False if it was a draft."""
    cursor = cx.cursor
    was_cut, begun = cx.turn.was_cut, cx.builder.calls_begun
    calls = cx.trial.start()
    try:
        is_run = yield from _read_run(cx, calls)
    except NotACall:
        is_run = False
    text = cx.trial.end()
    if _took_the_closer(cx, calls, text):
        draft, closer, rest = text.partition(cx.turn.thinking_until.lstrip())
        cx.turn.think(draft)
        cx.turn.was_cut = was_cut
        yield from cursor.read_again(closer + rest)
        return False
    if is_run:
        closer = yield from cursor.take(markers(cx.turn.thinking_until.lstrip()))
        gap = cursor.blank + closer
        is_last, has_stop = yield from read_ending(cx)
        if is_last and cx.builder.calls_begun == begun:  # A wire may have brought a proper call meanwhile.
            has_ended = has_stop or not (cx.turn.is_bare and cx.row.needs_stop)
            cx.builder.note(Quirk.CALL_IN_REASONING)
            cx.turn.admit(calls, cx.turn.is_whole and has_ended)
            return True
        if not is_last:
            cursor.give_back(gap)
    cx.turn.think(text)
    cx.turn.was_cut = was_cut
    return False


def _read_run(cx: Context, calls: list[PendingCall]) -> Step[bool]:
    """Read calls for as long as only blanks part them. This returns False if they cannot be meant as calls."""
    cursor = cx.cursor
    row = cx.row
    while marker := (yield from cursor.take(row.openers)):
        known = len(calls)
        form = yield from choose_form(cx, row.by_opener[marker])
        if not (form and (form.starts or (yield from may_follow(cx, form)))):
            return False
        yield from cx.read(form)
        for call in calls[known:]:
            is_cut_short = call.fault is CUT_OFF and call is not calls[0]
            if not (is_cut_short or (cx.turn.may_be_tool(call.name) if call.fault else call.name)):
                return False
    cursor.give_back(cursor.blank)
    return bool(calls)


def _took_the_closer(cx: Context, calls: list[PendingCall], text: str) -> bool:
    """Whether the model broke off a draft in mid-value, so that what followed its reasoning was read as the value."""
    closer = cx.turn.thinking_until.lstrip()
    if not (closer and closer in text and calls and cx.cursor.may_read_again(text)):
        return False
    *earlier, last = calls
    if last.is_closed() or any(is_past_a_limit(call) or closer in call.buffer.text() for call in earlier):
        return False
    if last.fault is CUT_OFF:  # Unless the turn has ended in order, the value may be just that: cut off.
        return cx.turn.is_whole and (not cx.turn.is_bare or text.rstrip().endswith(cx.row.stops))
    return not is_past_a_limit(last)
