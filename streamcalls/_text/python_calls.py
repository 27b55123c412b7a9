"""Calls written as Python."""

import re

from .._core.faults import CUT_OFF, Fault
from .._core.pending import PendingCall
from .cursor import Step
from .grammar import BAD_MARKUP, Context, Form, NotACall, Scope
from .literals import Keywords
from .markers import markers

_IN_A_SENTENCE = Fault("malformed", "The call is part of a sentence or a link, so it was not run. Write it alone.")
_NAME = re.compile(r"[\w.-]*")
_whole_head = re.compile(r"\s*([\w.-]{1,64})\(").match  # A shortcut for a name and parenthesis that are all here.
# A name and a parenthesis, and then what shows whether a keyword argument follows.
_LIST_START = re.compile(r"\[\s*([^\W\d][\w.-]*)\(\s*+(?:(\)|\w++\s*+=)|\w*+\s*+\S)")
_LIST_START_SO_FAR = re.compile(r"\[\s*(?:[^\W\d][\w.-]*(?:\(\s*\w*\s*)?)?")
# After one call in brackets, a link's target or the rest of a sentence shows that it is prose.
_PROSE_AFTER = r"[(:]|\[[\w -]*\]| [a-z]"
_PROSE_AFTER_SO_FAR = r"(?: |\[[\w -]*)?"
# A call with no string or bracket in it is short, so it can wait for that before it begins.
_SHORT_CALL = r"""\[[\w.-]+\([^"'()\[\]{}]{0,80}"""
_SHORT_PROSE = (
    re.compile(rf"{_SHORT_CALL}\)(?:\](?:{_PROSE_AFTER})| for )"),
    re.compile(rf"{_SHORT_CALL}(?:\)(?:\]{_PROSE_AFTER_SO_FAR}| [for]{{0,3}})?)?"),
)
_PROSE = re.compile(_PROSE_AFTER), re.compile(_PROSE_AFTER_SO_FAR)


class PythonList(Form, frozen=True):
    """`[f(a=1), g()]`. No call is finished before the list is."""

    @property
    def finishers(self) -> tuple[str, ...]:
        return tuple(f"{before}]" for before in "), \n\r\t")  # Not those of the lists among its arguments.

    def read(self, cx: Context) -> Step[None]:
        drafts: list[PendingCall] = []
        if self.scope is Scope.START and not (yield from _starts_a_list(cx)):
            return
        following = yield from cx.take(markers("["))
        while following in ("[", ","):
            if drafts and cx.skip_blanks() in "]" and (following := (yield from cx.take(markers("]")))):
                break
            is_whole = yield from _read_call(cx, drafts)
            following = (yield from cx.take(markers(",", "]"))) if is_whole else ""
        if following == "]" and self.closer and cx.on_trial is not None:
            cx.give_back("" if (yield from cx.take(markers(self.closer))) else cx.blank)
        may_be_label = following == "]" and self.scope is Scope.START and len(drafts) == 1
        if may_be_label and (yield from _sees(cx, *_PROSE)):
            cx.builder.fail(drafts[0], _IN_A_SENTENCE)
        yield from _finish_all(cx, drafts, is_whole=following == "]")


class PythonLines(Form, frozen=True):
    """`f(a=1)` and `g()`, each on a line of its own. No call is finished before the closer."""

    def read(self, cx: Context) -> Step[None]:
        drafts: list[PendingCall] = []
        is_closed = False
        while not is_closed and (yield from _read_call(cx, drafts)):
            yield from cx.take(markers(","))
            is_closed = bool((yield from cx.take(markers(self.closer))))
            if not is_closed and cx.is_at_end(cx.call_ends):
                break
        yield from _finish_all(cx, drafts, is_closed)


def _starts_a_list(cx: Context) -> Step[bool]:
    """Whether a bracket at the start of the answer opens calls, and not a link or a note."""
    if start := (yield from cx.ahead(_LIST_START, _LIST_START_SO_FAR)):
        return bool(start[2] or cx.tool(start[1])) and not (yield from _sees(cx, *_SHORT_PROSE))
    cut = cx.ended and _LIST_START_SO_FAR.fullmatch(cx.text, cx.at)
    return bool(cut and "(" in cut[0])


def _sees(cx: Context, prose: re.Pattern[str], so_far: re.Pattern[str]) -> Step[bool]:
    cx.is_deciding = True
    found = yield from cx.ahead(prose, so_far)
    cx.is_deciding = False
    return bool(found)


def _read_call(cx: Context, drafts: list[PendingCall]) -> Step[bool]:
    if head := _whole_head(cx.text, cx.at):
        cx.at, name, has_parenthesis = head.end(), head[1], "("
    else:
        yield from cx.peek()
        name = yield from cx.run(_NAME)
        has_parenthesis = yield from cx.take(markers("("))
    if cx.form and cx.form.scope is Scope.WHOLE_ANSWER:
        is_cut_short = drafts and cx.is_at_end() and not has_parenthesis
        if not (is_cut_short or (has_parenthesis and cx.may_be_tool(name))):
            raise NotACall
    drafts.append(cx.begin(cx.draft(name)))
    return bool(has_parenthesis) and (yield from Keywords(cx, drafts[-1], cx.call_ends).read())


def _finish_all(cx: Context, drafts: list[PendingCall], is_whole: bool) -> Step[None]:
    fault = None
    if not is_whole:
        drafts = drafts or [cx.begin(cx.draft())]
        fault = CUT_OFF if cx.is_at_end(cx.call_ends) and not drafts[-1].fault else BAD_MARKUP
        if fault is BAD_MARKUP and cx.form and cx.form.scope is Scope.WHOLE_ANSWER:
            raise NotACall
        yield from cx.skip_call()
    for draft in drafts:
        cx.finish(draft, fault)
