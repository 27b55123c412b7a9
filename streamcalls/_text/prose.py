"""The answer, and the markers in it that lead to calls and to reasoning.

<think>I need the weather.</think>Let me look.<tool_call>...</tool_call><|im_end|>
"""

import re

from .context import Context
from .cursor import Step
from .grammar import Form, Scope
from .markers import markers
from .openers import choose_form
from .reasoning import read_ending, read_reasoning
from .trial import NotACall, is_past_a_limit

# What follows a reasoning tag that a sentence names, and the beginnings of that.
_NAMED_TAG = re.compile(r"""["',.)]| (?:tag|token|block|marker|section|and|or)s?\W"""), re.compile(r"(?: [a-z]*)?")
OUTSIDE_CODE = Scope.OUTSIDE_CODE
_is_in_word = re.compile(r"[\w.]\w").match


def read_prose(cx: Context) -> Step[None]:
    row = cx.row
    if cx.turn.thinking_until:
        yield from _resume_reasoning(cx)
    yield from _read_start(cx)
    while marker := (yield from cx.cursor.until(row.in_prose, cx.turn.say)):
        if forms := row.by_opener.get(marker):
            if forms[0].take_whole(cx):
                continue
            form = yield from choose_form(cx, forms)
            if form and not _is_quoted(cx, form):
                yield from cx.read(form)
            else:
                cx.turn.say(marker)
        elif marker in row.stops:
            yield from _read_stop(cx, marker)
        elif marker in row.noise:
            cx.turn.has_markup = True
        elif cx.turn.answer.is_in_code or (
            cx.turn.answer.is_mid_sentence and (yield from cx.cursor.ahead(*_NAMED_TAG))
        ):
            cx.turn.say(marker)
        else:
            yield from read_reasoning(cx, dict(row.thinking)[marker])
            yield from _read_start(cx)


def _resume_reasoning(cx: Context) -> Step[None]:
    """The prompt has opened the reasoning."""
    cursor = cx.cursor
    closer, cx.turn.thinking_until = cx.turn.thinking_until, ""
    marker = yield from cursor.take(markers(*dict(cx.row.thinking), closer.lstrip()))
    if not marker:
        cursor.give_back(cursor.blank)
    has_gone = cx.builder.has_field_reasoning and not marker  # A server has already taken it out.
    if marker != closer.lstrip() and not has_gone:
        yield from read_reasoning(cx, closer)
    cx.turn.has_markup = not has_gone


def _read_stop(cx: Context, marker: str) -> Step[None]:
    """A stop token with more prose after it is text."""
    cursor = cx.cursor
    following = yield from cursor.take(cx.row.in_prose)
    cursor.give_back(following)
    if not (following or cursor.is_at_end()):
        cx.turn.say(marker + cursor.blank)


def _is_quoted(cx: Context, form: Form) -> bool:
    if form.scope is not OUTSIDE_CODE:
        return False
    return cx.turn.answer.is_in_code or bool(
        cx.turn.answer.last_character and _is_in_word(cx.turn.answer.last_character + form.opener)
    )


def _read_start(cx: Context) -> Step[None]:
    """The forms that have no opener."""
    forms, builder = cx.row.by_opener.get(""), cx.builder
    begun = -1
    while forms and not cx.turn.answer.has_text and begun < builder.calls_begun:
        yield from cx.cursor.peek()
        cx.turn.say(cx.cursor.blank)
        begun = builder.calls_begun
        form = yield from choose_form(cx, forms)
        if form and form.scope is Scope.START:
            yield from cx.read(form)
        elif form and not begun and (builder.tools is not None or form is cx.row.forms[0]):
            yield from _try_whole_answer(cx, form)  # Without tools, only a model's own form can be told from data.


def _try_whole_answer(cx: Context, form: Form) -> Step[None]:
    calls = cx.trial.start()
    try:
        yield from cx.read(form)
        is_call = bool(calls) and cx.turn.may_be_tool(calls[0].name)
    except NotACall:
        is_call = False
    text = cx.trial.end()
    is_last = is_call and not cx.builder.calls_begun and (yield from read_ending(cx))[0]
    if is_last and not cx.builder.calls_begun:  # A wire may have brought a proper call meanwhile.
        cx.turn.admit(calls, cx.turn.is_whole and not cx.turn.was_cut)
    elif any(map(is_past_a_limit, calls)):  # Its text is gone.
        cx.turn.admit(calls, is_in_order=False)
        yield from cx.cursor.peek()  # How many blanks the form had read depends on where the text was cut.
    else:
        cx.turn.was_cut = False
        cx.turn.say(text)
