"""What every reader of raw text is given, and the ways to end a call that all forms share."""

import re

from .._core.builder import Builder
from .._core.faults import CUT_OFF, TRAILING_TEXT, Fault
from .._core.json.splitting import has_structure
from .._core.limits import NAME_SIZE
from .._core.pending import PendingCall
from .cursor import Cursor, Sink, Step, discard
from .grammar import BAD_MARKUP, Form, Row
from .markers import Markers
from .trial import NotACall, Trial
from .turn import TextTurn

_has_prose = re.compile(r"[\w`~]").search
_has_arguments = re.compile(r'["{}\[]').search
# The first pattern matches a further member of a JSON object, and the second matches the beginnings of one.
_MEMBER = re.compile(r', ?"[\w.-]+":'), re.compile(r'(?:, ?(?:"[\w.-]*"?)?)?')


class Context:
    """A reader takes text from `cursor`, begins and finishes a call in `turn`, and gives its arguments to `builder`."""

    call_ends: Markers  # Any of these ends the markup of the form that is being read.

    def __init__(self, builder: Builder, row: Row, say: Sink, think: Sink) -> None:
        self.builder = builder
        self.row = row
        self.cursor = Cursor(builder.limits.turn_size)
        self.trial = Trial(self.cursor, builder.limits.calls)
        self.turn = TextTurn(builder, self.cursor, self.trial, say, think)
        self.form: Form | None = None  # This form is being read.

    def read(self, form: Form) -> Step[None]:
        """Hand the text to a form's reader, from just after its opener."""
        outer, self.form = self.form, form
        self.call_ends = self.row.boundaries.plus(form.closer, self.turn.thinking_until.lstrip())
        try:
            yield from form.read(self)
        finally:
            self.form = outer

    def close_call(self, call: PendingCall) -> Step[None]:
        """Finish a call whose arguments are whole. A form with a closer needs it, but a stray token does no harm."""
        if not (self.form and self.form.closer):
            self.turn.finish(call)
            if (yield from self.cursor.ahead(*_MEMBER)):  # A brace closed the arguments early, so the call lacks some.
                self.builder.withdraw(call)
                yield from self.abandon(self.turn.begin_new(call.name))
            return
        if self.cursor.take_text(self.form.closer):
            self.turn.finish(call)
            return
        fault: Fault | None = None
        tail = ""

        def check_tail(text: str) -> None:
            nonlocal fault, tail
            tail = (tail + text)[:NAME_SIZE]
            if has_structure(text):
                fault = TRAILING_TEXT

        marker = yield from self._skip_to_marker(check_tail)
        if not (marker or self.turn.has_stopped_normally):
            fault = CUT_OFF
        is_prose = marker != self.form.closer and not self.form.closer.startswith(tail.strip())
        if is_prose and not (self.trial.is_open or _has_arguments(tail)):
            self.turn.answer.add_tail(tail)
        self.turn.finish(call, fault)

    def abandon(self, call: PendingCall) -> Step[None]:
        """Finish a call whose markup is broken or cut. The rest of that markup is still kept out of the text."""
        if (yield from self.skip_call()):
            self.turn.finish(call, BAD_MARKUP)
        else:
            self.turn.finish(call, CUT_OFF)

    def skip_call(self) -> Step[bool]:
        """Read to the end of a call's markup. This returns False if the input ends first."""
        return bool((yield from self._skip_to_marker(discard)))

    def _skip_to_marker(self, sink: Sink) -> Step[str]:
        assert self.form
        if self.trial.is_open:
            marker = yield from self._skip_on_trial(self.form, sink)
        else:
            marker = yield from self.cursor.until(self.call_ends, sink)
        if marker != self.form.closer:
            self.cursor.give_back(marker)
        return marker

    def _skip_on_trial(self, form: Form, sink: Sink) -> Step[str]:
        """If words follow and no closer comes after them, they are prose, and the call was a draft or an example."""
        skipped, marker = yield from self.cursor.word(self.call_ends)
        is_closed = bool(marker) and marker == form.closer
        is_cut = not marker and self.cursor.is_at_end() and skipped.strip() in ("", *self.call_ends.beginnings)
        is_at_boundary = bool(marker) and bool(form.opener) and not _has_prose(skipped)
        if not (is_closed or is_cut or is_at_boundary):
            self.cursor.give_back(skipped + marker)
            raise NotACall
        sink(skipped)
        return marker
