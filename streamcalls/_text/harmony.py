"""gpt-oss's Harmony. The output is a run of messages, each with a header that says what it is.

<|channel|>analysis<|message|>I need the weather.<|end|>
<|start|>assistant<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"a": 1}<|call|>
"""

import re

from .._core.faults import CUT_OFF
from .._core.limits import NAME_SIZE
from .context import Context
from .cursor import Sink, Step, discard
from .grammar import BAD_MARKUP, Form
from .headed_calls import read_body
from .markers import markers

_START, _CHANNEL, _MESSAGE = "<|start|>", "<|channel|>", "<|message|>"
_HEADER_STARTS = (_START, _CHANNEL, f"assistant{_CHANNEL}", "assistant to=")
_TO_TOOL = "to=functions."
_find_recipient = re.compile(r"to=([^\s<]+)").search
_find_channels = re.compile(r"<\|channel\|>\s*(\w*)").findall
# gpt-oss sometimes leaves out `<|message|>`, so that prose follows a channel's name.
_unmarked_body = re.compile(
    r"(?:<\|start\|>)?(?:assistant)?<\|channel\|>(final|analysis|commentary)\s+(?![\s<]|to=|to?$|$)"
).match


class ToolMessage(Form, frozen=True):
    """This form is a message to a tool. Its reader starts at the beginning of the header."""

    @property
    def finishers(self) -> tuple[str, ...]:
        return ("}",)

    @property
    def beginners(self) -> tuple[str, ...]:
        return (_MESSAGE,)

    def read(self, cx: Context) -> Step[None]:
        cursor = cx.cursor
        header, marker = yield from cursor.word(markers(_MESSAGE, *cx.row.stops))
        call = cx.turn.begin_new(_recipient(header).removeprefix("functions."))
        if marker == _MESSAGE:
            yield from read_body(cx, call, "")
            cursor.give_back((yield from cursor.until(markers(_START, _CHANNEL), discard)))
        elif marker:
            cx.turn.finish(call, BAD_MARKUP)
        else:
            cx.turn.finish(call, CUT_OFF)


def read_messages(cx: Context) -> Step[None]:
    cursor = cx.cursor
    yield from _read_first_body(cx)
    while not cursor.is_at_end():
        header, marker = yield from cursor.word_ahead(markers(_MESSAGE, *cx.row.stops))
        recipient = _recipient(header)
        if unmarked := _find_unmarked_body(cx, header, marker):
            cursor.skip(unmarked.end())
            yield from _read_text(cx, _sink_for_channel(cx, unmarked[1]))
        elif recipient.startswith("functions.") or cx.turn.tool(recipient):
            cx.turn.answer.end_message()
            yield from cx.read(cx.row.forms[0])
            cx.turn.answer.end_message()
        else:
            cursor.skip(len(header + marker))
            if marker == _MESSAGE:
                yield from _read_text(cx, _sink_for(cx, header))
            elif not marker:
                cx.turn.was_cut = cx.turn.was_cut or bool(header.strip())
                yield from cursor.until(markers(_START), discard)


def _read_first_body(cx: Context) -> Step[None]:
    """Read any text before the first header. The prompt had its header, or a server has taken the markup out."""
    cursor = cx.cursor
    headers = markers(*_HEADER_STARTS, _MESSAGE, "to=")
    first = yield from cursor.take(headers)
    if cx.turn.thinking_until and not cx.builder.has_field_reasoning:
        cursor.give_back(cursor.blank + first)
        yield from _read_text(cx, cx.turn.think)
    elif first == "to=" and (yield from cursor.word_ahead(markers(_CHANNEL, _MESSAGE, "functions.")))[1] == "":
        cx.turn.say(cursor.blank + first)
        yield from _read_text(cx, cx.turn.say, _START, _CHANNEL)
    elif first:
        cursor.give_back(first)
    elif cursor.is_at_end() or not cursor.is_at_end(markers(_START, _CHANNEL)):
        cx.turn.say(cursor.blank)
        yield from _read_text(cx, cx.turn.say, _START, _CHANNEL)
    cx.turn.thinking_until = ""


def _find_unmarked_body(cx: Context, header: str, marker: str) -> re.Match[str] | None:
    """Match the header of a body that has no marker before it, and so was taken for the rest of that header."""
    if marker == _MESSAGE:
        return None
    if not (header or marker):  # The text was too long for a header.
        header = cx.cursor.look(NAME_SIZE)
    found = _unmarked_body(header)
    if not found or found[1] == "final":
        return found
    may_be_to_tool = _recipient(header) or (found[1] == "commentary" and not marker)
    if may_be_to_tool:
        return None
    return found


def _recipient(header: str) -> str:
    if found := _find_recipient(header):
        return found[1]
    return ""


def _sink_for(cx: Context, header: str) -> Sink:
    if _recipient(header) not in ("", "assistant"):  # The message is to an undeclared built-in tool, such as `browser`.
        return discard
    channels = _find_channels(header) or [""]
    return _sink_for_channel(cx, channels[-1])


def _sink_for_channel(cx: Context, channel: str) -> Sink:
    if channel == "analysis":
        return cx.turn.think
    return cx.turn.say


def _read_text(cx: Context, sink: Sink, *headers: str) -> Step[None]:
    """Read a message's body. An end marker counts only before the next message, or at the end of the input."""
    cursor = cx.cursor
    ends, names_a_tool = cx.row.stops, False
    while marker := (yield from cursor.until(markers(*ends, *headers, _TO_TOOL), sink)):
        if marker == _TO_TOOL:
            names_a_tool = True
            sink(marker)
            continue
        if marker in headers:
            cursor.give_back(marker)
            return
        following = yield from cursor.take(markers(*_HEADER_STARTS, *ends))
        cursor.give_back(following)
        if following in _HEADER_STARTS:
            return
        if not following and cursor.is_at_end(markers(_START, _CHANNEL)):
            cursor.skip_rest()
            if marker == "<|call|>" and names_a_tool and sink is not discard:  # We took a call's header for text.
                cx.turn.answer.end_message()
                cx.turn.finish(cx.turn.begin_new(), BAD_MARKUP)
            return
        if not following:
            sink(marker + cursor.blank)
    cx.turn.was_cut = cx.turn.was_cut or sink == cx.turn.think
