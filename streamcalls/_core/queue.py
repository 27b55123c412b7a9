"""The calls of a turn, from their beginning to their release. This is the one path by which a call leaves."""

from collections import deque

from . import release
from .buffer import Budget
from .errors import StreamError
from .events import Call
from .faults import CUT_OFF, OUT_OF_TOKENS, Fault
from .json.splitting import SNAPSHOTS, Parsed, has_structure
from .judge import Judge
from .limits import Limits
from .listener import Listener
from .pending import DROPPED, END_EVENT, MARKUP, OPEN, RELEASED, CallState, PendingCall
from .progress import CONCLUDED, STREAMING, Progress
from .quirks import Quirk
from .repeats import says_nothing_new

_LATE_TEXT = Fault("malformed", "More arguments arrived for a call that was already complete. They were not used.")


class CallQueue:
    """Calls leave in the order in which they began, so one that has to wait holds up those after it."""

    def __init__(self, judge: Judge, progress: Progress, budget: Budget, limits: Limits, quirks: set[Quirk]) -> None:
        self._judge = judge
        self._progress = progress
        self._budget = budget
        self._limits = limits
        self._quirks = quirks
        self.listener: Listener | None = None
        self.begun: list[PendingCall] = []
        self.waiting: deque[PendingCall] = deque()  # These have begun, and are not yet released.
        self.released: list[Call] = []
        self.undelivered: list[Call] = []  # The pipeline empties this as it hands the released calls over.
        self.retracted: set[str] = set()
        self.is_delayed = False  # The provider may yet answer a call itself, so none leaves before the turn ends.
        self._false_starts: dict[PendingCall, Quirk] | None = None  # We look for them only if a call has no text.

    def add(self, call: PendingCall) -> None:
        self.begun.append(call)
        self.waiting.append(call)
        self._false_starts = None

    def check_room(self, kept_back: int = 0) -> None:
        """Raise unless one more call fits, beside any that a reader has kept back."""
        if len(self.waiting) + len(self.released) + kept_back >= self._limits.calls:
            raise StreamError(f"the turn has more than the limit of {self._limits.calls} calls")

    def remove(self, call: PendingCall) -> None:
        self.waiting.remove(call)
        self.begun.remove(call)

    def index_of(self, call: PendingCall) -> int:
        """The index that a waiting call will have, unless one before it proves to be several."""
        return len(self.released) + self.waiting.index(call)

    def withdraw(self, call: PendingCall) -> None:
        call.is_withdrawn = True
        self.retracted.update(result.id for result in call.released_as if result.ok)

    def release(self) -> None:
        """Release the oldest waiting calls, for as long as they may leave."""
        while self.waiting:
            call = self.waiting[0]
            decision = self._decide(call)
            if not isinstance(decision, list):
                call.state = decision
                return
            self.waiting.popleft()
            self._release_as(call, decision)

    def release_late_text(self) -> None:
        """At the end of the turn, report the text that came for a call after its release. It is never a second run."""
        for call in self.begun:
            if call.state is RELEASED and not call.buffer.is_empty():
                self._report_late_text(call)

    def report(self, call: PendingCall, raw: str, fault: Fault) -> None:
        """Release an invalid call without judging it."""
        self._deliver(call, self._judge.invalid(call, len(self.released), raw, fault))

    def _decide(self, call: PendingCall) -> list[Parsed] | CallState:
        phase = self._progress.phase
        # A text reader may still be withholding a call's last characters when the wire's last event comes.
        may_get_more = phase is STREAMING or (phase is CONCLUDED and call.boundary is MARKUP)
        if not may_get_more:
            return self._decide_at_the_end(call)
        if self.is_delayed:
            return call.state
        return release.while_streaming(call, len(self.begun), len(self.waiting) == 1, self._limits)

    def _decide_at_the_end(self, call: PendingCall) -> list[Parsed]:
        in_order = self._progress.in_order
        if call.state is OPEN and call.boundary is END_EVENT and in_order:
            self._quirks.add(Quirk.END_MISSING)
        if parsed := release.at_the_end(call, in_order, self._limits):
            return parsed
        is_meant = release.is_meant_to_be_empty(call, in_order, len(self.begun), len(self.waiting) == 1)
        if not call.is_withdrawn and (not is_meant or self._is_false_start(call)):
            return [(call.buffer.text(), CUT_OFF)]
        return [("", {"input": ""})] if call.kind == "custom" else [("{}", {})]

    def _is_false_start(self, call: PendingCall) -> bool:
        if call.boundary is MARKUP or not call.lacks_braces():
            return False
        if self._false_starts is None:
            self._false_starts = release.false_starts(self.begun, [self._judge.name_of(one) for one in self.begun])
        if call in self._false_starts:
            self._quirks.add(self._false_starts[call])
        return call in self._false_starts

    def _release_as(self, call: PendingCall, parsed: list[Parsed]) -> None:
        size = call.buffer.size()
        first_raw, first_value = parsed[0]
        if len(first_raw) != size or first_value is SNAPSHOTS:
            parsed = self._after_odd_text(call, parsed)
        for raw, value in parsed:
            if value is CUT_OFF and self._progress.is_out_of_tokens and call is self.begun[-1]:
                self.report(call, raw, OUT_OF_TOKENS)  # The model had left any earlier call before the tokens ran out.
            else:
                self._deliver(call, self._judge.judge(call, len(self.released), raw, value, self.begun))
        if call.buffer.is_too_long:
            call.state = DROPPED
        else:
            call.state = RELEASED
            call.buffer.clear()
            self._budget.left -= size  # The text lives on in the released call.
        if self.listener and len(parsed) > 1 and self._progress.phase is STREAMING:
            for later in self.waiting:  # Their indexes have moved.
                self.listener.call_changed(later)

    def _after_odd_text(self, call: PendingCall, parsed: list[Parsed]) -> list[Parsed]:
        """The call's text was not just one object."""
        text = call.buffer.text()
        call.released_hash = hash(text)
        if call.boundary is not MARKUP and (quirk := release.quirk_of(text, parsed)):
            self._quirks.add(quirk)
        if len(parsed) > 1 and len(self.released) + len(parsed) > self._limits.calls:
            return [("", Fault("limit", f"The turn has more than the limit of {self._limits.calls} calls."))]
        return parsed

    def _report_late_text(self, call: PendingCall) -> None:
        text = call.buffer.text()
        if not call.buffer.is_too_long and says_nothing_new(call, text, self._limits):
            return
        self._quirks.add(Quirk.ARGUMENTS_LATE)
        had_arguments = any(has_structure(result.raw, 1) for result in call.released_as)
        if call.kind == "custom" or not had_arguments:  # What left was a placeholder, or only the start of the text.
            self.withdraw(call)
        self.report(call, text, _LATE_TEXT)

    def _deliver(self, call: PendingCall, result: Call) -> None:
        call.released_as.append(result)
        self.released.append(result)
        self.undelivered.append(result)
        if self.listener:
            self.listener.call_released(call, result)
