"""Reasoning, and the calls in it.

A model drafts calls while it thinks, and sometimes makes its real ones without having closed its reasoning. So each run
of calls is read on trial, and counts only if the turn ends with it.
"""

from .._core.faults import CUT_OFF
from .._core.pending import PendingCall
from .._core.quirks import Quirk
from .cursor import Step
from .grammar import Context, NotACall, is_past_a_limit
from .markers import markers


def read_reasoning(cx: Context, closer: str) -> Step[None]:
    """From after the opener."""
    row = cx.row
    cx.thinking_until, cx.has_markup = closer, True
    ends = row.openers.plus(closer, closer.lstrip(), *row.ends_thinking, *row.stops)
    while True:
        marker = yield from cx.until(ends, cx.think)
        if marker in row.stops and (yield from cx.peek()):
            cx.think(marker + cx.blank)
        elif marker and marker in row.by_opener:
            cx.give_back(marker)
            if (yield from _try_calls(cx)):
                break
        else:
            cx.was_cut = cx.was_cut or not marker or marker in row.stops
            break
    cx.thinking_until = ""


def read_field(cx: Context) -> Step[None]:
    """A provider's reasoning field, which is reasoning to its end whatever tags it holds."""
    while (yield from cx.peek()):
        yield from read_reasoning(cx, cx.row.thinking[0][1] if cx.row.thinking else "")


def _try_calls(cx: Context) -> Step[bool]:
    """Read a run of calls. True if the turn ended with it; else it was a draft."""
    was_cut, begun = cx.was_cut, cx.builder.calls_begun
    drafts = cx.start_trial()
    try:
        is_run = yield from _read_run(cx, drafts)
    except NotACall:
        is_run = False
    text = cx.end_trial()
    if _took_the_closer(cx, drafts, text):
        draft, closer, rest = text.partition(cx.thinking_until.lstrip())
        cx.think(draft)
        cx.was_cut = was_cut
        yield from cx.read_again(closer + rest)
        return False
    if is_run:
        closer = yield from cx.take(markers(cx.thinking_until.lstrip()))
        gap = cx.blank + closer
        is_last, has_stop = yield from cx.read_ending()
        if is_last and cx.builder.calls_begun == begun:  # A wire may have brought a proper call meanwhile.
            has_ended = has_stop or not (cx.is_bare and cx.row.needs_stop)
            cx.builder.note(Quirk.CALL_IN_REASONING)
            cx.admit(drafts, cx.is_whole and has_ended)
            return True
        if not is_last:
            cx.give_back(gap)
    cx.think(text)
    cx.was_cut = was_cut
    return False


def _read_run(cx: Context, drafts: list[PendingCall]) -> Step[bool]:
    """Read calls for as long as only blanks part them. False if what was read cannot be meant as calls."""
    row = cx.row
    while marker := (yield from cx.take(row.openers)):
        known = len(drafts)
        form = yield from cx.choose(row.by_opener[marker])
        if not form:
            return False
        yield from cx.read(form)
        for draft in drafts[known:]:
            is_cut_short = draft.fault is CUT_OFF and draft is not drafts[0]
            if not (is_cut_short or (cx.may_be_tool(draft.name) if draft.fault else draft.name)):
                return False
    cx.give_back(cx.blank)
    return bool(drafts)


def _took_the_closer(cx: Context, drafts: list[PendingCall], text: str) -> bool:
    """Whether the model broke off a draft in mid-value, so that what followed its reasoning was read as the value."""
    closer = cx.thinking_until.lstrip()
    if not (closer and closer in text and drafts and cx.may_read_again):
        return False
    *earlier, last = drafts
    if last.is_closed() or any(is_past_a_limit(draft) or closer in draft.buffer.text() for draft in earlier):
        return False
    if last.fault is CUT_OFF:  # Unless the turn has ended in order, the value may be just that: cut off.
        return cx.is_whole and (not cx.is_bare or text.rstrip().endswith(cx.row.stops))
    return not is_past_a_limit(last)
