"""gpt-oss's Harmony: the output is a run of messages, each with a header that says what it is."""

import re

from .._core.faults import CUT_OFF
from .._core.limits import NAME_SIZE
from .cursor import Sink, Step, discard
from .grammar import BAD_MARKUP, Context, Form
from .json_calls import read_body
from .markers import markers

_START, _CHANNEL, _MESSAGE = "<|start|>", "<|channel|>", "<|message|>"
_HEADER_STARTS = (_START, _CHANNEL, f"assistant{_CHANNEL}", "assistant to=")
_TO_TOOL = "to=functions."
_find_recipient = re.compile(r"to=([^\s<]+)").search
_find_channels = re.compile(r"<\|channel\|>\s*(\w*)").findall
# A channel's name and then prose, where a header would go on with a marker or a recipient.
_unmarked_body = re.compile(
    r"(?:<\|start\|>)?(?:assistant)?<\|channel\|>(final|analysis|commentary)\s+(?![\s<]|to=|to?$|$)"
).match


class ToolMessage(Form, frozen=True):
    """A message to a tool, from the start of its header."""

    @property
    def finishers(self) -> tuple[str, ...]:
        return ("}",)

    def read(self, cx: Context) -> Step[None]:
        header, marker = yield from cx.word(markers(_MESSAGE, *cx.row.stops))
        draft = cx.begin(cx.draft(_recipient(header).removeprefix("functions.")))
        if marker == _MESSAGE:
            yield from read_body(cx, draft, "")
            cx.give_back((yield from cx.until(markers(_START, _CHANNEL), discard)))
        else:
            cx.finish(draft, BAD_MARKUP if marker else CUT_OFF)


def read_messages(cx: Context) -> Step[None]:
    yield from _read_first_body(cx)
    while not cx.is_at_end():
        header, marker = yield from cx.word_ahead(markers(_MESSAGE, *cx.row.stops))
        recipient = _recipient(header)
        if unmarked := _find_unmarked_body(cx, header, marker):
            cx.at += unmarked.end()
            yield from _read_text(cx, cx.think if unmarked[1] == "analysis" else cx.say)
        elif recipient.startswith("functions.") or cx.tool(recipient):
            yield from cx.read(cx.row.forms[0])
        else:
            cx.at += len(header + marker)
            if marker == _MESSAGE:
                yield from _read_text(cx, _sink_for(cx, header))
            elif not marker:
                cx.was_cut = cx.was_cut or bool(header.strip())
                yield from cx.until(markers(_START), discard)


def _read_first_body(cx: Context) -> Step[None]:
    """Text before any header: the prompt had that, or a server has already taken the markup out."""
    headers = markers(*_HEADER_STARTS, _MESSAGE, "to=")
    first = yield from cx.take(headers)
    if cx.thinking_until and not cx.builder.has_field_reasoning:
        cx.give_back(cx.blank + first)
        yield from _read_text(cx, cx.think)
    elif first == "to=" and (yield from cx.word_ahead(markers(_CHANNEL, _MESSAGE, "functions.")))[1] == "":
        cx.say(cx.blank + first)
        yield from _read_text(cx, cx.say, _START, _CHANNEL)
    elif first:
        cx.give_back(first)
    elif cx.is_at_end() or not cx.is_at_end(markers(_START, _CHANNEL)):
        cx.say(cx.blank)
        yield from _read_text(cx, cx.say, _START, _CHANNEL)
    cx.thinking_until = ""


def _find_unmarked_body(cx: Context, header: str, marker: str) -> re.Match[str] | None:
    """Where a body starts that has no marker before it, and so was taken for the rest of its header."""
    if not (header or marker):  # It was too long for a header.
        header = cx.text[cx.at : cx.at + NAME_SIZE]
    found = None if marker == _MESSAGE else _unmarked_body(header)
    if not found or found[1] == "final":
        return found
    may_be_to_tool = _recipient(header) or (found[1] == "commentary" and not marker)
    return None if may_be_to_tool else found


def _recipient(header: str) -> str:
    return found[1] if (found := _find_recipient(header)) else ""


def _sink_for(cx: Context, header: str) -> Sink:
    if _recipient(header) not in ("", "assistant"):
        return discard
    return cx.think if _find_channels(header)[-1:] == ["analysis"] else cx.say


def _read_text(cx: Context, sink: Sink, *headers: str) -> Step[None]:
    """An end marker counts only before the next message, or at the end of the input."""
    ends, names_a_tool = cx.row.stops, False
    while marker := (yield from cx.until(markers(*ends, *headers, _TO_TOOL), sink)):
        if marker == _TO_TOOL:
            names_a_tool = True
            sink(marker)
            continue
        if marker in headers:
            cx.give_back(marker)
            return
        following = yield from cx.take(markers(*_HEADER_STARTS, *ends))
        cx.give_back(following)
        if following in _HEADER_STARTS:
            return
        if not following and cx.is_at_end(markers(_START, _CHANNEL)):
            cx.at = len(cx.text)
            if marker == "<|call|>" and names_a_tool and sink is not discard:  # Its header was taken for text.
                cx.finish(cx.begin(cx.draft()), BAD_MARKUP)
            return
        if not following:
            sink(marker + cx.blank)
    cx.was_cut = cx.was_cut or sink == cx.think
