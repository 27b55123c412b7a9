"""Decoded events to the reader of their wire, which the first event that tells decides."""

from typing import Any, Protocol

from .._core.builder import Builder
from .._core.errors import StreamError
from .._core.framing.decoding import decode_message
from .._core.quirks import Quirk
from .._core.reader import AnswerSink, EventInput, Reader
from .._core.record import WireName
from .._core.shapes import fields
from .._core.strings import quoted
from .._wires import WIRES, wire_of
from .._wires.envelopes import Unwrap, unwrapper_for
from .._wires.errors import raise_if_error
from .._wires.unsupported import refuse_if_unsupported


class Tap(Protocol):
    """The relay, which has to see the events themselves in order to write them out again."""

    def input_for_wire(self, wire: WireName, reader: Reader) -> EventInput:
        """The wire is known now. The input that this returns gets every event, and must pass it to the reader."""

    def pass_over(self, chunk: Any) -> None:
        """This event came before the wire was known."""

    def bare_text_began(self) -> None:
        """The chunks are a model's raw text, with no wire."""


class Dispatcher:
    """This is the `EventSink` of a framer, and the `Input` for decoded events until their wire is known."""

    def __init__(
        self, builder: Builder, answer: AnswerSink, only: WireName | None, choice: int, tap: Tap | None
    ) -> None:
        self._builder = builder
        self._answer = answer
        self._only = only
        self._choice = choice
        self._tap = tap
        self.wire: WireName | None = None
        self.reader: Reader | None = None
        self._input: EventInput | None = None
        self.direct: EventInput | None = None  # This is the same input, unless the events come in envelopes.
        self.unwrap: Unwrap | None = None
        self.is_done = False  # No more events count.
        self.needs_a_look = False  # The turn may end with this chunk. The pipeline tests only this after each one.
        self._first_unknown: str | None = None  # This describes the first event that no wire knew.

    def read(self, chunk: Any) -> None:
        if self.direct:
            self.direct.read(chunk)
        elif self.is_done:
            return
        elif self.unwrap:
            self._read_unwrapped(self.unwrap(chunk))
        elif self._recognise(chunk):
            self.direct = self._input
            self.read(chunk)
        elif unwrap := unwrapper_for(fields(chunk)):
            self.unwrap = unwrap
            self.read(chunk)
        else:
            self._pass_over(chunk)

    def note(self, quirk: Quirk) -> None:
        self._builder.note(quirk)

    def read_done(self) -> None:
        self.is_done = self.needs_a_look = True

    def ask_for_a_look(self) -> None:
        self.needs_a_look = True

    def open(self, wire: WireName) -> Reader:
        reader = self.reader = WIRES[wire].reader(self._builder, self._answer, self._choice)
        self.wire = wire
        self._input = self._tap.input_for_wire(wire, reader) if self._tap else WIRES[wire].input(reader)
        return reader

    def check_recognised(self) -> None:
        """At the end of the input, raise if it had events but not the ones that the caller asked for."""
        if self.reader:
            if self.reader.lacks_choice():
                raise StreamError(f"the response has no choice {self._choice}")
        elif self._first_unknown:
            expected = f"no {self._only} stream" if self._only else "no known stream"
            raise StreamError(f"the input is {expected}: it starts with an event {self._first_unknown}")

    def _recognise(self, chunk: Any) -> bool:
        if wire := wire_of(fields(chunk), self._only):
            self.open(wire)
        return wire is not None

    def _read_unwrapped(self, event: Any) -> None:
        if type(event) is bytes:
            limit = self._builder.limits.event_size
            if self._input and len(event) <= limit and self._input.read_json(event):
                return
            if event.startswith(b"[DONE]"):
                self.read_done()
                return
            event = decode_message(event, limit, self.note)
        if self._input is None:
            self._recognise(event)
        if self._input:
            self._input.read(event)
        else:
            self._pass_over(event)

    def _pass_over(self, chunk: Any) -> None:
        """No wire knows this event. A later one may still tell."""
        refuse_if_unsupported(chunk)
        event = fields(chunk)
        raise_if_error(event)
        if self._first_unknown is None:
            keys = quoted(", ".join(map(str, event)))
            self._first_unknown = f"with the keys {keys}" if event else f"of type {type(chunk).__name__}"
        if self._tap:
            self._tap.pass_over(chunk)
