"""The visible text on its way to the builder, and the calls that stand in it.

Only what follows a call can show whether the model means it. So a call waits here for the end of the turn, with its
markup, which goes back into the text if it was a quotation. Later prose waits too, to keep its place after that markup.
"""

from collections import deque

from .._core.builder import Builder
from .._core.errors import StreamError
from .._core.faults import CUT_OFF, Fault
from .._core.pending import NEW, PendingCall
from .cursor import HeldText, Sink
from .layout import Layout, Place
from .quotations import Passage, Verdict, is_fence_opener, verdicts_on
from .sentences import ends_in_a_word

_NOT_MEANT = Fault("withdrawn", "This call was only quoted or drafted, so it was not run.")
_BETWEEN_CALLS = " \t\r\n,;"


class Answer:
    def __init__(self, builder: Builder, sink: Sink) -> None:
        self._builder = builder
        self._sink = sink
        self.layout = Layout()
        self.has_text = False  # It has had more than blanks.
        self.has_closer = False  # It has had a reasoning closer that nothing opened.
        self.is_to_user = False  # The open message is addressed to the user, so it can hold no call.
        self._passages: deque[Passage] = deque()
        self._held_size = 0
        # These calls began in open code. We tell the builder of them only if that code never closes.
        self._unshown: deque[tuple[PendingCall, Passage]] = deque()
        self._finished: set[PendingCall] = set()  # An error can leave a call's markup unfinished.
        self._unended: list[PendingCall] = []  # Their markup is over, and no text has come before them.

    @property
    def awaits_next_call(self) -> bool:
        """Whether the start of another call would now let one leave."""
        return bool(self._unended) and not self.has_text

    # Prose

    def say(self, text: str) -> None:
        if not text:
            return
        if not (self.has_text or text.isspace()):
            self.has_text = True
        self.layout.add(text)
        if self._passages:
            self._hold_prose(text)
        else:
            self._sink(text)

    def say_closer(self, closer: str, is_noise: bool) -> None:
        """A reasoning closer has come that nothing opened. It stays in the text, unless the syntax drops it."""
        if self._passages:
            place = self.layout.place()
            passage = Passage(place, is_closer=True)
            passage.touches_a_word = ends_in_a_word(self.layout.end)
            passage.pieces.append((self._count(closer), is_noise))
            self._passages.append(passage)
            self._unended.clear()
            if not is_noise:
                self.has_text = True
                self.layout.add(closer)
        elif not is_noise:
            self.say(closer)
        self.has_closer = True
        self.layout.end_sentence()

    def end_message(self) -> None:
        self.layout.end_message()
        self.is_to_user = False
        if passage := self._open_passage():
            passage.lead = "\n"

    def _hold_prose(self, text: str) -> None:
        passage = self._passages[-1]
        passage.prose = passage.prose or HeldText(self._builder.limits.turn_size)
        passage.prose.add(self._count(text))
        if not passage.has_words and text.strip(_BETWEEN_CALLS):
            passage.has_words = True
        if self._passages[0].code:
            self._pass_on_quoted_code()

    def _pass_on_quoted_code(self) -> None:
        """Once its code has closed, a passage is a quotation whatever follows, so the text need not wait for it."""
        first = self._passages[0]
        if first.code and not first.code.is_over:
            self.layout.catch_up()
        while self._passages and self._passages[0].is_in_closed_code() and not self._passages[0].may_be_whole_answer:
            self._settle(self._passages.popleft(), Verdict.NOT_MEANT)

    # Calls

    def next_call_begins(self) -> None:
        """While the answer has no text, nothing can be quoting a call, so it leaves when the next one begins."""
        if self._unended and not self.has_text:
            for call in self._unended:
                self._builder.end(call)
            self._unended.clear()
            self._builder.release()

    def begin(self, call: PendingCall) -> None:
        """Add a call that live events may show at once."""
        self.next_call_begins()
        while self._unshown:  # They come first in the turn.
            earlier, passage = self._unshown.popleft()
            passage.may_be_whole_answer = False
            if not passage.is_settled_by_code(earlier):
                self._builder.begin(earlier)
        self._passage_at(self.layout.place()).calls.append(call)
        self._builder.begin(call)

    def finish(self, call: PendingCall) -> None:
        self._finished.add(call)
        if not self.has_text and len(self._passages) == 1:
            self._unended.append(call)

    def add_in_code(self, calls: list[PendingCall], may_be_fenced: bool) -> None:
        """Add calls that stand in code which is still open."""
        is_first = not self._passages
        passage = self._passage_at(self.layout.place())
        if is_first:
            passage.may_be_whole_answer = bool(is_fence_opener(self.layout.start))
        passage.may_be_whole_answer &= may_be_fenced
        passage.calls += calls
        self._finished.update(calls)
        while self._unshown and self._unshown[-1][1].is_settled_by_code(self._unshown[-1][0]):
            self._unshown.pop()
        self._unshown.extend((call, passage) for call in calls)
        self._builder.queue.check_room(len(self._unshown) - 1)

    def add_markup(self, markup: str) -> None:
        """This markup has just been read. It belongs to the calls that were added last, unless prose has followed."""
        if passage := self._open_passage():
            self._take_in_prose(passage)
            passage.pieces.append((self._count(markup), True))
            passage.lead += markup[len(markup.rstrip()) :]
            self.layout.add_markup()

    def add_tail(self, text: str) -> None:
        """A call had no closer, so its markup has taken in this text. That may be the rest of a sentence."""
        if passage := self._open_passage():
            passage.lead = text

    def mark_as_label(self) -> None:
        self._passages[-1].is_label = True

    def _open_passage(self) -> Passage | None:
        """The last passage, if a call that came next would be adjacent to its calls."""
        if not self._passages:
            return None
        last = self._passages[-1]
        return None if last.is_closer or last.has_words else last

    def _passage_at(self, place: Place) -> Passage:
        passage = self._open_passage()
        if passage is None:
            passage = Passage(place)
            passage.follows_text = self.has_text
            self._passages.append(passage)
        passage.lead = ""
        return passage

    def _take_in_prose(self, passage: Passage) -> None:
        if passage.prose:
            passage.pieces.append((passage.prose.text(), False))
            passage.prose = None

    def _count(self, text: str) -> str:
        self._held_size += len(text)
        if self._held_size > self._builder.limits.turn_size:
            raise StreamError(f"the turn is larger than the limit of {self._builder.limits.turn_size} characters")
        return text

    # The end of the turn

    def close(self, is_cut: bool, may_be_in_reasoning: bool = False) -> bool:
        """Judge the waiting calls, and pass on their text. This returns True if the last were quoted or drafted."""
        if not self._passages:
            return False
        self.layout.end_turn()
        verdicts = verdicts_on(list(self._passages), is_cut, may_be_in_reasoning)
        for verdict in verdicts:
            self._settle(self._passages.popleft(), verdict)
        return verdicts[-1] is Verdict.NOT_MEANT

    def _settle(self, passage: Passage, verdict: Verdict) -> None:
        while self._unshown and self._unshown[0][1] is passage:
            self._unshown.popleft()
        for call in passage.calls:
            self._settle_call(call, verdict)
        for text, is_markup in (*passage.pieces, (passage.prose_text(), False)):
            self._held_size -= len(text)
            if text and (verdict is Verdict.NOT_MEANT or not is_markup):
                self._sink(text)

    def _settle_call(self, call: PendingCall, verdict: Verdict) -> None:
        builder = self._builder
        is_finished = call in self._finished
        self._finished.discard(call)
        if verdict is Verdict.NOT_MEANT and not call.buffer.is_too_long:  # Its text is gone, so we must report it.
            if call.state is not NEW:
                builder.dismiss(call, _NOT_MEANT)
            return
        if call.state is NEW:
            builder.begin(call)
        if verdict is Verdict.IN_DOUBT or not is_finished:
            builder.fail(call, CUT_OFF)
            if call.released_as:
                builder.withdraw(call)
        builder.end(call)
