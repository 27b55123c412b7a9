"""Where the readers of raw text put what they find."""

import re

from .._core.builder import Builder
from .._core.faults import CUT_OFF, Fault
from .._core.pending import MARKUP, PendingCall
from .._tools.tool import Tool
from .answer import Answer
from .cursor import Cursor, Sink
from .layout import Layout
from .trial import Trial, is_past_a_limit

is_name = re.compile(r"[\w.:-]+").fullmatch


class TextTurn:
    """The turn as its text shows it. Prose, reasoning and the start and end of each call reach the builder here."""

    def __init__(self, builder: Builder, cursor: Cursor, trial: Trial, say: Sink, think: Sink) -> None:
        self._builder = builder
        self._cursor = cursor
        self._trial = trial
        self._latest: PendingCall | None = None  # This call's markup is being read.
        self._has_overlong_call = False  # The markup that is being read had one before the latest.
        self.answer = Answer(builder, say)
        self.say = self.answer.say
        self._think = think
        self.reasoning_layout = Layout()
        self.thinking_until = ""  # This marker will close the reasoning that is open.
        self.has_markup = False  # The text has had more in it than an answer.
        self.is_bare = True  # The text comes through no wire, so no stop reason tells how the turn ends.
        self.is_whole = False  # The input ended where the model stopped, as far as anyone can tell.
        self.was_cut = False  # The text ended inside a call or reasoning.
        self.was_cut_in_reasoning = False
        self.has_reasoned = False  # Reasoning has been opened in the text.

    @property
    def has_stopped_normally(self) -> bool:
        """A provider's normal stop reason does what a stop token does in bare text."""
        return self.is_whole and not self.is_bare

    def think(self, text: str) -> None:
        self._latest, self._has_overlong_call = None, False
        self.reasoning_layout.add(text)
        self._think(text)

    def tool(self, name: str) -> Tool | None:
        """Find the declared tool of this name. gpt-oss and Kimi K2 put `functions.` before a name."""
        tools = self._builder.tools
        if tools is None:
            return None
        return tools.find(None, name) or tools.find(None, name.removeprefix("functions."))

    def may_be_tool(self, name: str) -> bool:
        if self._builder.tools is None:
            return bool(is_name(name))
        return bool(self.tool(name))

    def new_call(self, name: str = "", id: str = "") -> PendingCall:
        """Make a call that is no part of the turn until it is given to `begin`."""
        return self._builder.new_call(id, name, "function", None, MARKUP)

    def begin(self, call: PendingCall) -> PendingCall:
        """Add a call to the turn, or to the trial if one is open."""
        if self._latest and is_past_a_limit(self._latest):
            self._has_overlong_call = True
        self._latest = call
        if self._trial.is_open:
            self._trial.hold(call)
        else:
            self.has_markup = True
            self.answer.begin(call)
        return call

    def begin_new(self, name: str = "", id: str = "") -> PendingCall:
        return self.begin(self._builder.new_call(id, name, "function", None, MARKUP))

    def finish(self, call: PendingCall, fault: Fault | None = None) -> None:
        """The call's markup is over. It now waits for its verdict, in the trial or in the answer."""
        if fault:
            self._builder.fail(call, fault)
        if fault is CUT_OFF:
            self.was_cut = True
        if not self._trial.is_open:
            self.answer.finish(call)

    def end_markup(self, markup: str) -> None:
        """A form's reader has returned, after reading this text."""
        is_overlong = self._has_overlong_call or (self._latest and is_past_a_limit(self._latest))
        self._latest, self._has_overlong_call = None, False
        self.answer.add_markup("" if is_overlong else markup)

    def forget_if_overlong(self) -> None:
        """An overlong call is one whatever follows, and we keep no text of it. In reasoning, it may be a draft."""
        if self._latest and self._latest.fault and is_past_a_limit(self._latest) and not self.thinking_until:
            for recording in list(self._cursor.recordings):
                self._cursor.stop_recording(recording)

    def admit(self, calls: list[PendingCall], is_in_order: bool) -> None:
        """What was on trial has proved to be calls. Unless the turn ended in order, more might have followed them."""
        fault = None
        if not is_in_order or any(call.fault is CUT_OFF for call in calls):
            fault = CUT_OFF
        self.answer.end_message()  # No sentence or code of the answer's is around them.
        for call in calls:
            self.finish(self.begin(call), fault)
