"""A parser as it is driven by code that owns the source, and so can meet the source's failures or leave early."""

from collections.abc import Iterator, Sequence
from typing import Any

from .._core.builder import Builder
from .._core.errors import StreamError
from .._core.states import FAILED
from .._running.ledger import Ledger
from .parser import LiveParser
from .pipeline import BaseParser


class Driver(BaseParser[Any]):
    _was_abandoned = False

    @property
    def builder(self) -> Builder:
        return self._builder

    @property
    def ledger(self) -> Ledger:
        return self._ledger

    @property
    def is_interrupted(self) -> bool:
        """Whether the turn ended before its input did."""
        return self._was_abandoned or self._builder.phase is FAILED

    def feed_all(self, chunks: Iterator[Any]) -> Iterator[Sequence[Any]]:
        """`feed` for each chunk, without the cost of calling it. Give `fail` whatever this raises.

        A batch is valid until the next is asked for.
        """
        out = self._out
        for chunk in chunks:
            if type(chunk) is self._form:
                take = self._take  # Python 3.11 is slow to call an attribute that is no method in one step.
                take(chunk)
            elif not self.is_over:  # Another thread may have closed it.
                self._take_new_form(chunk)
            if out:
                yield out
                out.clear()
            if self.is_over:
                return

    def fail(self, error: BaseException) -> None:
        """Reading has failed. A `StreamError` of the source's is given the turn, as one of the parser's has it."""
        if isinstance(error, StreamError) and not hasattr(error, "turn"):
            self._fail(error)
        else:
            self._end_turn(failed=True)

    def salvage(self, error: BaseException) -> Sequence[Any]:
        """What was read but not yet delivered when reading failed."""
        if error is not self._error:
            return self._drain()
        undelivered, self._error.events, self._error.calls = self._error.events, (), ()
        return undelivered

    def abandon(self) -> None:
        """The caller has stopped reading."""
        if not self.is_over:
            self._was_abandoned = True
            self._end_turn(failed=not self._builder.in_order)
            self._out.clear()


class LiveDriver(Driver, LiveParser):
    """A `Driver` that gives live events."""
