"""Markup that only the end of the turn can show to be a call.

Such markup is read on trial. The usual readers read it, but its calls are kept from the turn. Its text is recorded, so
that it can still become prose or reasoning.
"""

from .._core.pending import PendingCall
from .cursor import Cursor, Recording


class NotACall(Exception):
    """A reader has found that what it reads on trial is prose."""


class Trial:
    def __init__(self, cursor: Cursor, most_calls: int) -> None:
        self._cursor = cursor
        self._most_calls = most_calls
        self.is_open = False
        self.calls: list[PendingCall] = []
        self._recording = Recording(0)

    def start(self) -> list[PendingCall]:
        """Open a trial. This returns the list that its calls will join."""
        self.is_open, self.calls = True, []
        self._recording = self._cursor.record()
        return self.calls

    def hold(self, call: PendingCall) -> None:
        if len(self.calls) <= self._most_calls:  # One call too many is enough for the builder to refuse them.
            self.calls.append(call)

    def end(self) -> str:
        """Close the trial. This returns the text that was read during it."""
        self.is_open, self.calls = False, []
        return self._cursor.stop_recording(self._recording)


def is_past_a_limit(call: PendingCall) -> bool:
    return bool(call.name and call.fault and call.fault.reason == "limit")
