"""What follows an opener shows which form it opens, or that prose only names it.

<tool_call>{"name": ...            This is Hermes's form.
<tool_call><function=...           This is Qwen's.
Use the <tool_call> tag for it.    This is no call.
"""

import re

from .context import Context
from .cursor import Step
from .grammar import Form
from .markers import spaced

_PUNCTUATION = "`'\",.)"
# Each pair has a pattern for what may follow an opener, and a pattern for the beginnings of that.
_PUNCTUATION_OR_WORD = re.compile(rf"[{_PUNCTUATION}]| [a-z]"), re.compile(" ?")
_CALL_LIKE = (
    re.compile(r"""```\w*\s*[{\[]|["']\w+["']:| [\w.-]+[({]"""),
    re.compile(r"""`{1,3}\w*\s*|["']\w*["']?| [\w.-]*"""),
)
_TWO_WORDS = re.compile(r" [a-z]+[,.]? [A-Za-z]"), re.compile(r" [a-z]+[,.]? ?")


def choose_form(cx: Context, forms: list[Form]) -> Step[Form | None]:
    """Of the forms that have the opener which was just read, return the one that starts here, if any does."""
    cursor, last = cx.cursor, forms[-1]
    may_be_named = last.opener and cursor.look(1).strip(" ") in _PUNCTUATION
    following = may_be_named and (yield from cursor.ahead(*_PUNCTUATION_OR_WORD))
    if following and (yield from _is_only_named(cx, last, before_word=following[0][0] == " ")):
        return None
    for form in forms:
        if not form.starts or (yield from cursor.ahead(*spaced(form.starts))):
            return form
    return None


def _is_only_named(cx: Context, form: Form, before_word: bool) -> Step[bool]:
    if not (before_word and form.may_precede_word):
        return not (yield from cx.cursor.ahead(*_CALL_LIKE))
    if not cx.turn.answer.is_mid_sentence or form.wraps_calls:  # A section may hold any words.
        return False
    return bool((yield from cx.cursor.ahead(*_TWO_WORDS)))  # One word may be the tool's name.
