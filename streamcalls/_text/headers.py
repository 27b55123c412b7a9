"""The headers of Muse's and Inkling's messages. What follows one is read as prose, reasoning or a call would be."""

import re

from .._core.faults import CUT_OFF
from .cursor import Step
from .grammar import Context, Form

_MESSAGE = "<|message|>"
MUSE_THINKING = f"to=self{_MESSAGE}"
_READERS = ("self", "user", "commentary")  # The recipients that are no tool.
INKLING_CALL = "<|content_invoke_tool_json|>"
_NAME_BEFORE_CALL = re.compile(rf"[\w.-]+(?={re.escape(INKLING_CALL)})")
_NAME_SO_FAR = re.compile(r"[\w.-]*(?:<[|\w]*)?")


class MuseHeader(Form, frozen=True):
    """` to=RECIPIENT<|message|>`. A message to a tool must hold a section."""

    @property
    def finishers(self) -> tuple[str, ...]:
        return ()

    def read(self, cx: Context) -> Step[None]:
        header, marker = yield from cx.word(cx.call_ends.plus(_MESSAGE))
        recipient = header.strip().removeprefix("to=").partition("<")[0]
        is_cut = not marker and cx.is_at_end()
        is_to_reader = any(name.startswith(recipient) if is_cut else recipient in (name, "") for name in _READERS)
        if marker != _MESSAGE and not self.opener and not (is_cut and (is_to_reader or cx.may_be_tool(recipient))):
            cx.give_back(header + marker)  # The answer only happens to start like a header.
            return
        cx.has_markup, cx.was_cut = True, cx.was_cut or is_cut
        cx.answer.end_message()
        if marker != _MESSAGE:
            cx.give_back(marker)
        if (header + marker).endswith(MUSE_THINKING):
            cx.give_back(MUSE_THINKING)
        elif not is_to_reader:
            following = yield from cx.take(cx.row.openers)
            cx.give_back(following)
            if not following:
                yield from cx.abandon(cx.begin(cx.draft(recipient)))


class InklingHeader(Form, frozen=True):
    """A tool's name or nothing, before the marker of the message's kind. The call's envelope has the name again."""

    @property
    def finishers(self) -> tuple[str, ...]:
        return ()

    def read(self, cx: Context) -> Step[None]:
        if not self.opener:  # The prompt had it.
            name = yield from cx.ahead(_NAME_BEFORE_CALL, _NAME_SO_FAR)
            cx.at += len(name[0]) if name else 0
            return
        cx.has_markup = True
        cx.answer.end_message()
        header, marker = yield from cx.word(cx.row.in_prose)
        cx.give_back(marker if marker == INKLING_CALL or not marker else header + marker)
        if not marker and cx.is_at_end():
            cx.was_cut = True
            if name_so_far := header.partition("<")[0].strip():
                cx.finish(cx.begin(cx.draft(name_so_far)), CUT_OFF)
