"""A section around calls, as MiniMax M2 writes one.

<minimax:tool_call><invoke name="f">...</invoke><invoke name="g">...</invoke></minimax:tool_call>
"""

from .._core.faults import CUT_OFF
from .context import Context
from .cursor import Step
from .grammar import BAD_MARKUP, Form


class Section(Form, frozen=True):
    """Stray text in it is dropped, unless it looks like a call whose start is missing, or the section has no call."""

    may_precede_word: bool = False

    @property
    def finishers(self) -> tuple[str, ...]:
        return ()

    @property
    def wraps_calls(self) -> bool:
        return True

    def read(self, cx: Context) -> Step[None]:
        row, has_call = cx.row, False
        while True:
            marker, stray = yield from self._next_marker(cx)
            has_remains = "{" in stray
            if has_remains or marker in row.call_closers:
                cx.turn.finish(cx.turn.begin_new(), BAD_MARKUP)
            elif marker not in row.call_openers:
                break
            has_call = True
            if marker in row.call_openers:
                yield from cx.read(row.by_opener[marker][-1])
            elif marker not in row.call_closers:
                break
        self._end(cx, marker, stray, has_call)

    def _end(self, cx: Context, marker: str, stray: str, has_call: bool) -> None:
        if marker in cx.row.stops:
            cx.cursor.give_back(marker)
        is_cut = not marker and cx.cursor.is_at_end()
        cx.turn.was_cut = cx.turn.was_cut or (is_cut and bool(self.closer or stray))
        if not has_call:
            cx.turn.finish(cx.turn.begin_new(), CUT_OFF if is_cut else BAD_MARKUP)

    def _next_marker(self, cx: Context) -> Step[tuple[str, str]]:
        """Also returns a character of the stray text before it, if there is any: a brace, if it has one."""
        wanted = cx.row.boundaries.plus(*cx.row.call_closers)
        stray = ""

        def drop(text: str) -> None:
            nonlocal stray
            stray = "{" if "{" in text else stray or text.strip()[:1]

        # In reasoning, stray text is where the model goes on from a draft.
        marker = yield from (cx.cursor.take(wanted) if cx.trial.is_open else cx.cursor.until(wanted, drop))
        return marker, stray
