"""Calls written as Python."""

import re

from .._core.draft import Draft
from .._faults import CUT_OFF
from .cursor import Step
from .grammar import BAD_MARKUP, Context, Form, NotACall, Scope
from .literals import Keywords
from .markers import markers

_NAME = re.compile(r"[\w.-]*")
# A name and a parenthesis, and then what shows whether a keyword argument follows.
_LIST_START = re.compile(r"\[\s*([^\W\d][\w.-]*)\(\s*+(?:(\)|\w++\s*+=)|\w*+\s*+\S)")
_LIST_START_SO_FAR = re.compile(r"\[\s*(?:[^\W\d][\w.-]*(?:\(\s*\w*\s*)?)?")


class PythonList(Form, frozen=True):
    """`[f(a=1), g()]`. No call is finished before the list is."""

    @property
    def finishers(self) -> tuple[str, ...]:
        return tuple(f"{before}]" for before in "), \n\r\t")  # Not those of the lists among its arguments.

    def read(self, cx: Context) -> Step[None]:
        drafts: list[Draft] = []
        if self.scope is Scope.START and not (yield from _starts_a_list(cx)):
            return
        following = yield from cx.take(markers("["))
        while following in ("[", ","):
            if drafts and (following := (yield from cx.take(markers("]")))):
                break
            is_whole = yield from _read_call(cx, drafts)
            following = (yield from cx.take(markers(",", "]"))) if is_whole else ""
        if following == "]" and self.closer and cx.on_trial is not None:
            cx.give_back("" if (yield from cx.take(markers(self.closer))) else cx.blank)
        yield from _finish_all(cx, drafts, is_whole=following == "]")


class PythonLines(Form, frozen=True):
    """`f(a=1)` and `g()`, each on a line of its own. No call is finished before the closer."""

    def read(self, cx: Context) -> Step[None]:
        drafts: list[Draft] = []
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
        return bool(start[2] or cx.tool(start[1]))
    cut = cx.ended and _LIST_START_SO_FAR.fullmatch(cx.text, cx.at)
    return bool(cut and "(" in cut[0])


def _read_call(cx: Context, drafts: list[Draft]) -> Step[bool]:
    yield from cx.peek()
    name = yield from cx.run(_NAME)
    has_parenthesis = yield from cx.take(markers("("))
    if cx.form and cx.form.scope is Scope.WHOLE_ANSWER:
        is_cut_short = drafts and cx.is_at_end() and not has_parenthesis
        if not (is_cut_short or (has_parenthesis and cx.may_be_tool(name))):
            raise NotACall
    drafts.append(cx.begin(cx.draft(name)))
    return bool(has_parenthesis) and (yield from Keywords(cx, drafts[-1], cx.call_ends).read())


def _finish_all(cx: Context, drafts: list[Draft], is_whole: bool) -> Step[None]:
    fault = None
    if not is_whole:
        drafts = drafts or [cx.begin(cx.draft())]
        fault = CUT_OFF if cx.is_at_end(cx.call_ends) and not drafts[-1].fault else BAD_MARKUP
        if fault is BAD_MARKUP and cx.form and cx.form.scope is Scope.WHOLE_ANSWER:
            raise NotACall
        yield from cx.skip_call()
    for draft in drafts:
        cx.finish(draft, fault)
