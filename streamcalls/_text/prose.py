"""The answer, and the markers in it that lead to calls and to reasoning."""

import re

from .cursor import Step
from .grammar import Context, Form, NotACall, Scope, is_past_a_limit
from .markers import markers
from .reasoning import read_reasoning

# What follows a reasoning tag that a sentence names, and the beginnings of that.
_NAMED_TAG = re.compile(r"""["',.)]| (?:tag|token|block|marker|section|and|or)s?\W"""), re.compile(r"(?: [a-z]*)?")
OUTSIDE_CODE = Scope.OUTSIDE_CODE
_is_in_word = re.compile(r"[\w.]\w").match


def read_prose(cx: Context) -> Step[None]:
    row = cx.row
    if cx.thinking_until:
        yield from _resume_reasoning(cx)
    yield from _read_start(cx)
    while marker := (yield from cx.until(row.in_prose, cx.say)):
        if forms := row.by_opener.get(marker):
            if forms[0].take_whole(cx):
                continue
            form = yield from cx.choose(forms)
            if form and not _is_quoted(cx, form):
                yield from cx.read(form)
            else:
                cx.say(marker)
        elif marker in row.stops:
            yield from _read_stop(cx, marker)
        elif marker in row.noise:
            cx.has_markup = True
        elif cx.answer.is_in_code or (cx.answer.is_mid_sentence and (yield from cx.ahead(*_NAMED_TAG))):
            cx.say(marker)
        else:
            yield from read_reasoning(cx, dict(row.thinking)[marker])
            yield from _read_start(cx)


def _resume_reasoning(cx: Context) -> Step[None]:
    """The prompt has opened the reasoning."""
    closer, cx.thinking_until = cx.thinking_until, ""
    marker = yield from cx.take(markers(*dict(cx.row.thinking), closer.lstrip()))
    if not marker:
        cx.give_back(cx.blank)
    has_gone = cx.builder.has_field_reasoning and not marker  # A server has already taken it out.
    if marker != closer.lstrip() and not has_gone:
        yield from read_reasoning(cx, closer)
    cx.has_markup = not has_gone


def _read_stop(cx: Context, marker: str) -> Step[None]:
    """A stop token with more prose after it is text."""
    following = yield from cx.take(cx.row.in_prose)
    cx.give_back(following)
    if not (following or cx.is_at_end()):
        cx.say(marker + cx.blank)


def _is_quoted(cx: Context, form: Form) -> bool:
    if form.scope is not OUTSIDE_CODE:
        return False
    return cx.answer.is_in_code or bool(
        cx.answer.last_character and _is_in_word(cx.answer.last_character + form.opener)
    )


def _read_start(cx: Context) -> Step[None]:
    """The forms that have no opener."""
    forms, builder = cx.row.by_opener.get(""), cx.builder
    begun = -1
    while forms and not cx.answer.has_text and begun < builder.calls_begun:
        yield from cx.peek()
        cx.say(cx.blank)
        begun = builder.calls_begun
        form = yield from cx.choose(forms)
        if form and form.scope is Scope.START:
            yield from cx.read(form)
        elif form and not begun and (builder.tools is not None or form is cx.row.forms[0]):
            yield from _try_whole_answer(cx, form)  # Without tools, only a model's own form can be told from data.


def _try_whole_answer(cx: Context, form: Form) -> Step[None]:
    drafts = cx.start_trial()
    try:
        yield from cx.read(form)
        is_call = bool(drafts) and cx.may_be_tool(drafts[0].name)
    except NotACall:
        is_call = False
    text = cx.end_trial()
    is_last = is_call and not cx.builder.calls_begun and (yield from cx.read_ending())[0]
    if is_last and not cx.builder.calls_begun:  # A wire may have brought a proper call meanwhile.
        cx.admit(drafts, cx.is_whole and not cx.was_cut)
    elif any(map(is_past_a_limit, drafts)):  # Its text is gone.
        cx.admit(drafts, is_in_order=False)
        yield from cx.peek()  # How many blanks the form had read depends on where the text was cut.
    else:
        cx.was_cut = False
        cx.say(text)
