"""A shortcut for events that arrive whole and in the ordinary form. It makes a long stream about twice as quick.

The `LineSplitter` would give such an event's data to the sink, and be left just as it was. So we do that without it,
and hand it everything else. A test checks that the results are the same without this file.
"""

import re

from .decoding import EventSink
from .lines import LineSplitter
from .noise import may_carry_content

_EVENT_ENDS = (b"\n\n", b"\r\n\r\n")
_LINE_ENDS = (b"\r\n", b"\n")  # An event of JSON Lines ends so, and has nothing before its data.
_match_lead = re.compile(rb"(?:id:[^\r\n]*\r?\n)?(?:event: ?([\w.-]+)\r?\n)?(?:id:[^\r\n]*\r?\n)?data:").match
_CR, _LF = b"\r\n"


class WholeEvents:
    def __init__(self, lines: LineSplitter, sink: EventSink, limit: int) -> None:
        self._lines = lines
        self._sink = sink
        self._limit = limit
        self._is_between_events = False
        # The last event had these bytes before and after its data, and the next will most likely have them too.
        self._lead = self._name = b""
        self._end = _EVENT_ENDS[0]

    @property
    def event_name(self) -> bytes:
        return self._name if self._is_between_events else self._lines.event_name

    def read(self, piece: bytes) -> None:
        event = piece.removesuffix(self._end)  # When the server is slower than we are, most pieces are one event.
        # `removesuffix` returns the very piece if it lacks that end.
        if event is piece or not (self._took(event) or self._took_in_new_form(event)):
            self._read_several(piece)

    def close(self) -> None:
        self._is_between_events = False
        self._lines.close()

    def _took(self, event: bytes) -> bool:
        data = event.removeprefix(self._lead)
        direct = self._sink.direct
        if _LF in data or _CR in data or not self._is_between_events or len(event) > self._limit:
            return False
        return direct is not None and direct.read_json(data)

    def _read_several(self, piece: bytes) -> None:
        # A search for one byte is many times as quick as one for two, so we look for ends only from the first LF on.
        line_ends = piece[max(piece.find(b"\n") - 1, 0) :]
        if self._end not in line_ends or self._end in _LINE_ENDS:
            self._learn_end(line_ends)
        *events, rest = piece.split(self._end)
        for event in events:
            if not (event.startswith(self._lead) and self._took(event)) and not self._took_in_new_form(event):
                self._hand_over(event + self._end)
        if rest:
            self._hand_over(rest)

    def _learn_end(self, piece: bytes) -> None:
        for end in (*_EVENT_ENDS, *_LINE_ENDS):
            if end in piece:
                if end != self._end:
                    self._end, self._lead, self._name = end, b"", b""
                return

    def _took_in_new_form(self, event: bytes) -> bool:
        lead = _match_lead(event) if self._end in _EVENT_ENDS else None
        if lead is None or lead[0] == self._lead or not may_carry_content(lead[1] or b""):
            return False
        self._lead, self._name = lead[0], lead[1] or b""
        return self._took(event)

    def _hand_over(self, text: bytes) -> None:
        self._is_between_events = False
        self._lines.read(text)
        self._is_between_events = self._lines.is_between_events()
