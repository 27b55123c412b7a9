"""Calls that Gemini sends a second time, once it has their signature. They have no ids to show that they are copies."""

from ..._core.builder import Builder
from ..._core.faults import REPEATED
from ..._core.pending import PendingCall
from ..._core.quirks import Quirk
from ..._core.repeats import fingerprint


class Copies:
    """Gemini signs only a response's first call. So a signed call that equals the first begins a repeat of them all."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._originals: list[PendingCall] = []
        self._repeated = 0  # This counts the originals that have come again in a row.

    def check(self, call: PendingCall) -> None:
        """Fail a call that has just ended, if it is a copy."""
        if self._originals and self._originals[-1] is call:  # Its name and its arguments came apart.
            return
        signature = call.part.data.get("thoughtSignature")
        if signature and self._is_copy_of(0, call):
            self._repeated = 0
        elif not (self._repeated and self._is_copy_of(self._repeated, call)):
            self._repeated = 0
            self._originals.append(call)
            return
        if signature and not self._originals[0].part.data:  # Gemini refuses a reply whose first call has none.
            self._builder.annotate(self._originals[0], {"thoughtSignature": signature})
        self._repeated += 1
        self._builder.note(Quirk.CALL_REPEATED)
        self._builder.fail(call, REPEATED)

    def _is_copy_of(self, position: int, call: PendingCall) -> bool:
        if position >= len(self._originals):
            return False
        original = self._originals[position]
        if original.fault or original.name != call.name:
            return False
        try:
            first, second = (fingerprint(one.stated_text() or "{}", "function") for one in (original, call))
        except (ValueError, RecursionError):
            return False
        return first == second
