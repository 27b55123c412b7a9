"""gpt-oss's Harmony: the output is a run of messages, each with a header that says what it is."""

import re

from .._faults import CUT_OFF
from .cursor import Sink, Step, discard, markers
from .grammar import BAD_MARKUP, Context
from .json_calls import read_body

_START, _CHANNEL, _MESSAGE = "<|start|>", "<|channel|>", "<|message|>"
_find_recipient = re.compile(r"to=([^\s<]+)").search
_find_channels = re.compile(r"<\|channel\|>\s*(\w*)").findall


def read_messages(cx: Context) -> Step[None]:
    if cx.thinking_until:
        yield from _read_text(cx, cx.think)
    elif first := (
        yield from cx.take(markers(_START, _CHANNEL, _MESSAGE, "to=", f"assistant{_CHANNEL}", "assistant to="))
    ):
        cx.give_back(first)
    elif not cx.is_at_end(markers(_START, _CHANNEL)):
        # No header: the prompt had it, or a server has already taken the markup out.
        cx.say(cx.blank)
        yield from _read_text(cx, cx.say, _START, _CHANNEL)
    while not cx.is_at_end():
        header, marker = yield from cx.word(markers(_MESSAGE, *cx.syntax.stops))
        recipient = found[1] if (found := _find_recipient(header)) else ""
        if recipient.startswith("functions.") or cx.builder.tools and recipient in cx.builder.tools.names:
            cx.give_back(marker)
            yield from cx.syntax.read_call(cx, recipient)
        elif marker == _MESSAGE:
            channel = (_find_channels(header) or ["final"])[-1]
            is_ours = recipient in ("", "assistant")
            yield from _read_text(cx, discard if not is_ours else cx.think if channel == "analysis" else cx.say)
        elif not marker:
            cx.was_cut = cx.was_cut or bool(header.strip())
            yield from cx.until(markers(_START), discard)


def read_addressed(cx: Context, recipient: str) -> Step[None]:
    """A message to a tool, from the end of its header."""
    draft = cx.begin(recipient.removeprefix("functions."))
    if not (yield from cx.take(markers(_MESSAGE))):
        cx.finish(draft, CUT_OFF if cx.is_at_end() else BAD_MARKUP)
        yield from cx.until(markers(_START, *cx.syntax.stops), discard)
        return
    yield from read_body(cx, draft)
    cx.give_back((yield from cx.until(markers(_START, _CHANNEL), discard)))


def _read_text(cx: Context, sink: Sink, *headers: str) -> Step[None]:
    """An end marker counts only before the next message, or at the end of the input."""
    ends = cx.syntax.stops
    while marker := (yield from cx.until(markers(*ends, *headers), sink)):
        if marker in headers:
            cx.give_back(marker)
            return
        following = yield from cx.take(markers(_START, _CHANNEL, *ends))
        cx.give_back(following)
        if following in (_START, _CHANNEL):
            return
        if not following and cx.is_at_end(markers(_START, _CHANNEL)):
            cx.at = len(cx.text)
            return
        if not following:
            sink(marker + cx.blank)
    cx.was_cut = cx.was_cut or sink == cx.think
