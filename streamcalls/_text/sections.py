"""A section around calls, as MiniMax M2 writes one.

<minimax:tool_call><invoke name="f">...</invoke><invoke name="g">...</invoke></minimax:tool_call>
"""

from .._core.faults import CUT_OFF
from .._core.limits import NAME_SIZE
from .context import Context
from .cursor import HeldText, Step
from .grammar import BAD_MARKUP, Form
from .openers import choose_form


class Section(Form, frozen=True):
    """Stray text in it is dropped, unless it looks like a call whose start is missing, or the section has no call.

    A section that never closes ends at the first prose after a call.
    """

    @property
    def finishers(self) -> tuple[str, ...]:
        return ()

    @property
    def wraps_calls(self) -> bool:
        return True

    def read(self, cx: Context) -> Step[None]:
        row, has_call = cx.row, False
        while True:
            marker, stray = yield from self._next_marker(cx, has_call)
            has_remains = "{" in stray
            if has_remains or marker in row.call_closers:
                cx.turn.finish(cx.turn.begin_new(), BAD_MARKUP)
            elif marker not in row.call_openers:
                break
            has_call = True
            if marker in row.call_openers:
                cx.turn.answer.next_call_begins()
                *others, usual = row.by_opener[marker]
                yield from cx.read((yield from choose_form(cx, others)) or usual)
            elif marker not in row.call_closers:
                break
        self._end(cx, marker, stray, has_call)

    def _end(self, cx: Context, marker: str, stray: str, has_call: bool) -> None:
        if marker in cx.row.stops:
            cx.cursor.give_back(marker)
        is_cut = not marker and cx.cursor.is_at_end()
        if is_cut and (self.closer or stray.strip()):
            cx.turn.was_cut = True
        if not has_call:
            cx.turn.finish(cx.turn.begin_new(), CUT_OFF if is_cut else BAD_MARKUP)

    def _next_marker(self, cx: Context, has_call: bool) -> Step[tuple[str, str]]:
        """Read the section's next marker, and the stray text before it. Both are empty where the section is over."""
        cursor = cx.cursor
        wanted = cx.row.boundaries.plus(*cx.row.call_closers)
        if marker := (yield from cursor.take(wanted)):
            return marker, ""
        if cursor.is_at_end(wanted):
            stray = cursor.look(NAME_SIZE)
            cursor.skip_rest()
            return "", stray
        # If this may be a draft or an example, any text that is no marker ends the section.
        if cx.trial.is_open or (has_call and not self.closer):
            cursor.give_back(cursor.blank)
            return "", ""
        held = HeldText(cx.builder.limits.turn_size)
        held.add(cursor.blank)
        marker = yield from cursor.until(wanted.plus(self.opener), held.add)
        stray = held.text()
        lacks_closer = marker in ("", self.opener, *cx.row.stops)
        if has_call and lacks_closer and not stray.lstrip().startswith("{") and cursor.may_read_again(stray):
            yield from cursor.read_again(stray + marker)  # The section ended at this prose.
            return "", ""
        if marker == self.opener:
            cursor.give_back(marker)
        return marker, stray
