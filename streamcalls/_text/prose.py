"""The answer, and the markers in it that lead to calls and to reasoning.

<think>I need the weather.</think>Let me look.<tool_call>...</tool_call><|im_end|>
"""

import re

from .._core.faults import CUT_OFF, Fault
from .context import Context
from .cursor import Step
from .grammar import BAD_MARKUP, Form, Scope
from .layout import Code
from .markers import markers
from .openers import choose_form, is_named
from .reasoning import read_ending, read_reasoning
from .trial import NotACall, is_past_a_limit

_NO_OPENER = Fault("malformed", "The call has its closing marker but not its opening one, so it was not run.")
_is_in_word = re.compile(r"\w\w", re.ASCII).fullmatch


def read_prose(cx: Context) -> Step[None]:
    row = cx.row
    if cx.turn.thinking_until:
        yield from _resume_reasoning(cx)
    yield from _read_start(cx)
    while marker := (yield from cx.cursor.until(row.in_prose, cx.turn.say)):
        if marker in row.openers.texts:
            yield from _read_opener(cx, marker)
        elif marker in row.stops:
            yield from _read_stop(cx, marker)
        elif marker in row.reasoning_closers:
            cx.turn.has_markup |= marker in row.noise
            cx.turn.answer.say_closer(marker, is_noise=marker in row.noise)
        elif marker in row.noise:
            _read_noise(cx, marker)
        elif marker in row.endings_before_closer:
            _read_lone_closer(cx, marker)
        elif _may_open_reasoning(cx):
            yield from read_reasoning(cx, dict(row.thinking)[marker])
            yield from _read_start(cx)
        else:
            cx.turn.say(marker)


def _read_opener(cx: Context, opener: str) -> Step[None]:
    answer = cx.turn.answer
    answer.next_call_begins()
    place = answer.layout.place()
    form = yield from choose_form(cx, cx.row.by_opener[opener])
    is_in_word = _is_in_word(answer.layout.end[-1:] + opener[0])  # Phi-4's opener is the plain word `functools`.
    if (
        form is None
        or is_in_word
        or (answer.is_to_user and not form.is_header)
        or (yield from is_named(cx, form, place))
    ):
        answer.say(opener)
    elif place.code:
        yield from _try_in_code(cx, form, place.code)
    else:
        yield from _read_form(cx, form)


def _read_form(cx: Context, form: Form) -> Step[None]:
    recording = cx.cursor.record()
    if not form.take_whole(cx):
        yield from cx.read(form)
    cx.turn.end_markup(form.opener + cx.cursor.stop_recording(recording))


def _try_in_code(cx: Context, form: Form, code: Code) -> Step[None]:
    """We read a call in open code too, since its own backticks must not close that code, which may be a stray one."""
    was_cut = cx.turn.was_cut
    calls = cx.trial.start()
    try:
        yield from cx.read(form)
    except NotACall:
        calls = calls or [cx.turn.new_call()]
        cx.builder.fail(calls[-1], BAD_MARKUP)
    markup = cx.trial.end()
    faults = [call.fault for call in calls if call.fault]
    may_be_cut_short = CUT_OFF in faults and not cx.turn.is_whole
    has_lost_text = any(map(is_past_a_limit, calls))
    has_taken_the_end = faults and not (may_be_cut_short or has_lost_text) and _closes(code, markup)
    if not calls or (has_taken_the_end and cx.cursor.may_read_again(markup)):
        cx.turn.was_cut = was_cut
        cx.turn.say(form.opener)
        yield from cx.cursor.read_again(markup)
    else:
        cx.turn.answer.add_in_code(calls, form.may_be_fenced)
        cx.turn.end_markup(form.opener + markup)


def _closes(code: Code, markup: str) -> bool:
    """Whether the code ends inside broken markup, as in an example that shows only the start of a call."""
    return code.marks in (markup if code.is_fence else markup.partition("\n")[0])


def _read_noise(cx: Context, marker: str) -> None:
    cx.turn.has_markup = True
    cx.turn.answer.add_markup(marker)
    if marker == cx.row.message_end:
        cx.turn.answer.end_message()


def _read_lone_closer(cx: Context, closer: str) -> None:
    """Small models write a stray word where the opener belongs. Their call is lost, but they must hear of that."""
    layout = cx.turn.answer.layout
    is_in_code = layout.place().code is not None
    if (
        is_in_code
        or cx.turn.answer.is_to_user
        or not layout.end.rstrip().endswith(cx.row.endings_before_closer[closer])
    ):
        cx.turn.say(closer)
    else:
        cx.turn.finish(cx.turn.begin_new(), _NO_OPENER)
        cx.turn.end_markup(closer)


def _may_open_reasoning(cx: Context) -> bool:
    """Once the answer has begun, a reasoning opener is more often named than meant."""
    answer = cx.turn.answer
    if not answer.has_text:
        return True
    is_in_code = answer.layout.place().code is not None
    return answer.layout.is_at_line_start() and not is_in_code and not cx.builder.has_field_reasoning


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


def _read_start(cx: Context) -> Step[None]:
    """Read the forms that have no opener, which count only where the answer starts."""
    forms, builder = cx.row.by_opener.get(""), cx.builder
    begun = -1
    while forms and not cx.turn.answer.has_text and begun < builder.calls_begun:
        yield from cx.cursor.peek()
        cx.turn.say(cx.cursor.blank)
        begun = builder.calls_begun
        form = yield from choose_form(cx, forms)
        if form and form.scope is Scope.START:
            yield from _read_form(cx, form)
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
