"""The headers of Muse's and Inkling's messages. What follows one is read as prose, reasoning or a call would be.

<|start|>assistant to=f<|message|><atem:function_calls>...</atem:function_calls><|eom|>    Muse
<|message_model|>f<|content_invoke_tool_json|>{"name": "f", "args": {}}<|end_message|>     Inkling
"""

import re

from .._core.faults import CUT_OFF
from .context import Context
from .cursor import Step
from .grammar import Form

_MESSAGE = "<|message|>"
MUSE_THINKING = f"to=self{_MESSAGE}"
_NO_TOOLS = ("self", "user", "commentary")  # These recipients of a Muse message are no tool.
INKLING_CALL = "<|content_invoke_tool_json|>"
_NAME_BEFORE_CALL = re.compile(rf"[\w.-]+(?={re.escape(INKLING_CALL)})")
_NAME_SO_FAR = re.compile(r"[\w.-]*(?:<[|\w]*)?")


class MuseHeader(Form, frozen=True):
    """Muse names a recipient before `<|message|>`. A message to a tool must hold a section."""

    @property
    def finishers(self) -> tuple[str, ...]:
        return ()

    @property
    def is_header(self) -> bool:
        return True

    def read(self, cx: Context) -> Step[None]:
        cursor = cx.cursor
        header, marker = yield from cursor.word(cx.call_ends.plus(_MESSAGE))
        recipient = header.strip().removeprefix("to=").partition("<")[0]
        is_cut = not marker and cursor.is_at_end()
        is_to_tool = _is_to_tool(recipient, is_cut)
        is_cut_header = is_cut and (not is_to_tool or cx.turn.may_be_tool(recipient))
        if not (marker == _MESSAGE or self.opener or is_cut_header):
            cursor.give_back(header + marker)  # The answer only happens to start like a header.
            return
        cx.turn.has_markup = True
        if is_cut:
            cx.turn.was_cut = True
        cx.turn.answer.end_message()
        cx.turn.answer.is_to_user = recipient == "user" and marker == _MESSAGE
        if marker != _MESSAGE:
            cursor.give_back(marker)
        if (header + marker).endswith(MUSE_THINKING):
            cursor.give_back(MUSE_THINKING)
        elif is_to_tool:
            following = yield from cursor.take(cx.row.openers)
            cursor.give_back(following)
            if not following:
                yield from cx.abandon(cx.turn.begin_new(recipient))


def _is_to_tool(recipient: str, is_cut: bool) -> bool:
    if is_cut:
        return not any(name.startswith(recipient) for name in _NO_TOOLS)
    return recipient not in ("", *_NO_TOOLS)


class InklingHeader(Form, frozen=True):
    """Inkling may name a tool before the marker of the message's kind. The call's envelope has the name again."""

    @property
    def finishers(self) -> tuple[str, ...]:
        return ()

    @property
    def is_header(self) -> bool:
        return True

    def read(self, cx: Context) -> Step[None]:
        cursor = cx.cursor
        if not self.opener:  # The prompt had the opener.
            if name := (yield from cursor.ahead(_NAME_BEFORE_CALL, _NAME_SO_FAR)):
                cursor.skip_past(name)
            return
        cx.turn.has_markup = True
        cx.turn.answer.end_message()
        header, marker = yield from cursor.word(cx.row.in_prose)
        if marker == INKLING_CALL:
            cursor.give_back(marker)
        elif marker:
            cursor.give_back(header + marker)
        if not marker and cursor.is_at_end():
            cx.turn.was_cut = True
            if name_so_far := header.partition("<")[0].strip():
                cx.turn.finish(cx.turn.begin_new(name_so_far), CUT_OFF)
