"""What follows an opener shows which form it opens, or that prose only names it.

<tool_call>{"name": ...            This is Hermes's form.
<tool_call><function=...           This is Qwen's.
Use the <tool_call> tag for it.    This is no call.
"""

import re
from functools import lru_cache

from .._core.limits import NAME_SIZE
from .context import Context
from .cursor import Step
from .grammar import Form
from .layout import Place
from .markers import spaced
from .sentences import goes_on

# Every form starts with JSON, with a tag, or with a name and then markup. We also count JSON that is fenced or has lost
# its brace, so that the model hears of such a slip.
_FORM_START = r"""[{\[]|<[^/]|```\w*\s*[{\[]|["']\w+["']:|\w[\w.:/-]*(?:[>{(\[=]|\s*<| \{)"""
_FORM_START_SO_FAR = re.compile(r"""\s*(?:<|`{1,3}\w*\s*|["']\w*["']?|\w[\w.:/-]*\s*)?""")
_CUT_FORM_START = re.compile(r"""\s*<?|```\w*\s*|\w[\w.:/-]*\s*""")
_ANY_LINE = re.compile(r"[^\n]*+\s*")
_CLOSING_MARKS = tuple("\"'.)")


def choose_form(cx: Context, forms: list[Form]) -> Step[Form | None]:
    """Of the forms that have the opener which was just read, return the one that starts here, if any does."""
    for form in forms:
        if not form.starts or (yield from cx.cursor.ahead(*spaced(form.starts))):
            return form
    return None


def is_named(cx: Context, form: Form, place: Place) -> Step[bool]:
    """An opener is only named if its form cannot follow, and it is in code or a sentence goes on."""
    cursor = cx.cursor
    if form.is_header:
        return place.code is not None
    if form.starts or (yield from may_follow(cx, form)):
        return False
    after = cursor.look(NAME_SIZE)
    return place.code is not None or after.startswith(_CLOSING_MARKS) or goes_on(place.before, after)


def may_follow(cx: Context, form: Form) -> Step[bool]:
    """Say whether what comes after an opener could be the start of its form, and leave that unread."""
    cursor, row = cx.cursor, cx.row
    if not (cursor.look(1) or cursor.has_ended):
        yield
    if cursor.look(1) in ("{", "[", "\n"):  # After the end of a line, no sentence can go on.
        return True
    form_start, call_on_line = _patterns(row.call_openers, form.inner_markers)
    if (yield from cursor.ahead(form_start, _FORM_START_SO_FAR)):
        return True
    if cursor.has_ended and cursor.match_rest(_CUT_FORM_START):
        return True
    return form.wraps_calls and bool((yield from cursor.ahead(call_on_line, _ANY_LINE)))


@lru_cache(256)
def _patterns(call_openers: tuple[str, ...], inner_markers: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A pattern for the start of a form, and one for a line on which a call opens."""
    # MiniMax M3's markers, and those of a user's own syntax, may start with any character.
    firsts = {marker[0] for marker in (*call_openers, *inner_markers) if marker} - set("<>`")
    own = "".join(rf"|(?:\w[\w.:/-]*\s*)?{re.escape(first)}" for first in sorted(firsts) if not first.isalnum())
    start = rf"[^\S\n]*\n|\s*(?:{_FORM_START}{own})"
    openers = "|".join(map(re.escape, call_openers))
    return re.compile(start), re.compile(rf"[^\n]*?(?:{openers})(?:{start})")
