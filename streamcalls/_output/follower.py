"""The listener that decides whose text a view is shown: the answer's, or that of each call in turn."""

from typing import Any, Protocol

from .._core.builder import Builder
from .._core.events import Call, InvalidCall
from .._core.listener import ANSWER, Listener, Prose
from .._core.pending import PendingCall
from .._core.record import Part, Record, TextPart
from .answer import AnswerStart
from .documents import Document, document_of, documents_of, is_commentary, is_repeat, is_wanted
from .problems import WITHDRAWN, Problem

# Each restart reads the call's text again. After this many, the call waits for its release.
_MOST_RESTARTS = 4


class View(Protocol):
    """What the caller is shown of one value after another."""

    out: list[Any]  # The caller gets these next.
    problem: Problem | Exception | None  # This is raised at the end, if the turn itself is in order.

    @property
    def has_shown(self) -> bool:
        """Whether it has shown something of a value that is not yet settled."""

    def begin(self, is_answer: bool) -> None:
        """A value's text starts, or starts again."""

    def feed(self, text: str) -> None:
        """More of that text has come."""

    def settle(self, document: Document) -> bool:
        """This is the whole value. Show the rest of it, or return false if it contradicts what was shown."""


class Follower(Listener):
    def __init__(self, builder: Builder, view: View, tool: str | None) -> None:
        self._builder = builder
        self._view = view
        self._tool = tool
        self._answer = AnswerStart() if tool is None else None  # This is None once a call outranks the answer.
        self._is_in_commentary = False
        self._source: PendingCall | AnswerStart | None = None  # The view has this one's text.
        self._followed: PendingCall | None = None  # This call's fragments go straight to the view.
        self._texts: dict[PendingCall, list[str]] = {}  # These calls wait for their turn to be followed.
        self._restarts: dict[PendingCall, int] = {}
        self._settled: list[PendingCall] = []
        # We follow the next call only at its next fragment, since the released call's text may hold more objects.
        self._has_queue_moved = False
        self._has_failed = False  # The turn will end in an error, and nothing more is shown.

    def finish(self, record: Record) -> Problem | Exception | None:
        """The turn has ended. Show the rest of the answer if that is the value, and return what is wrong."""
        documents = documents_of(record, self._tool)
        if isinstance(documents, Problem):
            return documents
        if documents[0].is_answer and not self._has_failed:
            self._has_failed = self._shows_a_call() or not self._view.settle(documents[0])
        if self._has_failed or self._is_any_retracted():
            return WITHDRAWN
        return self._view.problem

    # The steps of a `Listener`

    def prose(self, kind: Prose, text: str) -> None:
        if kind is ANSWER and self._answer and not self._is_in_commentary and (text := self._answer.take(text)):
            if self._source is None:
                self._source = self._answer
                self._view.begin(is_answer=True)
            self._view.feed(text)

    def part_opened(self, part: Part) -> None:
        if isinstance(part, TextPart):
            self._is_in_commentary = is_commentary(part)
        elif self._answer and self._source is None:  # The value may start right after a tool that the provider ran.
            self._answer = AnswerStart()

    def call_began(self, call: PendingCall) -> None:
        self._answer = None
        if not (self._builder.queue.is_delayed or self._may_be_a_repeat(call)):
            self._restarts[call] = 0
            self._texts[call] = [call.buffer.text()]
            self._follow_next()

    def arguments(self, call: PendingCall, text: str) -> None:
        if call.fault or call.is_withdrawn:
            return
        if call is self._followed:
            self._view.feed(text)
        elif call in self._texts:
            self._texts[call].append(text)
            if self._has_queue_moved:
                self._follow_next()

    def call_changed(self, call: PendingCall) -> None:
        if call not in self._restarts:
            return
        if not call.is_blank():
            self._restarts[call] += 1
        if self._restarts[call] > _MOST_RESTARTS or self._may_be_a_repeat(call):
            self._forget(call)
            return
        if call is self._followed:
            self._followed = None
        self._texts[call] = [call.buffer.text()]
        self._follow_next()

    def call_released(self, call: PendingCall, result: Call) -> None:
        self._forget(call)
        if call.part.is_replayed and is_wanted(result.namespace, result.name, self._tool) and not is_repeat(result):
            self._has_failed = self._has_failed or not self._settle(call, result)

    def call_answered_by_provider(self, call: PendingCall) -> None:
        self._forget(call)

    # Calls

    def _follow_next(self) -> None:
        """Follow the oldest waiting call that counts, if we have its text."""
        self._has_queue_moved = False
        call = next(filter(self._is_wanted, self._builder.queue.waiting), None)
        if call is None or call not in self._texts or not call.name or call.kind != "function":
            return
        if self._may_show(call) and not (call.fault or call.is_withdrawn):
            self._source = self._followed = call
            self._view.begin(is_answer=False)
            self._view.feed("".join(self._texts.pop(call)))

    def _settle(self, call: PendingCall, result: Call) -> bool:
        """A call that fails only its tool's schema is whole, so the elements that fit are still shown."""
        if not self._may_show(call) or (isinstance(result, InvalidCall) and result.reason != "schema"):
            return False
        self._settled.append(call)
        return self._view.settle(document_of(result, self._builder.judge.retyped))

    def _forget(self, call: PendingCall) -> None:
        self._has_queue_moved = True
        self._texts.pop(call, None)
        self._restarts.pop(call, None)
        if call is self._followed:
            self._followed = None

    def _is_wanted(self, call: PendingCall) -> bool:
        return is_wanted(*self._builder.judge.tool_of(call), self._tool)

    def _may_show(self, call: PendingCall) -> bool:
        shows_another = self._view.has_shown and self._source is not call
        return not (shows_another or self._has_failed or self._is_any_retracted())

    def _shows_a_call(self) -> bool:
        return self._view.has_shown and isinstance(self._source, PendingCall)

    def _is_any_retracted(self) -> bool:
        return bool(self._builder.retracted) and any(call.is_withdrawn for call in self._settled)

    def _may_be_a_repeat(self, call: PendingCall) -> bool:
        """Whether the server may be sending an earlier call again. Such a call is not shown before its release."""
        others = [other for other in self._builder.queue.begun if other is not call]
        has_sign = any(other.boundary is not call.boundary or (call.id and other.id == call.id) for other in others)
        return has_sign or (call.may_be_resent and bool(others))
