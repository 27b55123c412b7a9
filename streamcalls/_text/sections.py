"""A section around calls."""

from .._core.faults import CUT_OFF
from .cursor import Step
from .grammar import BAD_MARKUP, Context, Form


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
                cx.finish(cx.begin(cx.draft()), BAD_MARKUP)
            elif marker not in row.call_openers:
                break
            has_call = True
            if marker in row.call_openers:
                yield from cx.read(row.by_opener[marker][-1])
            elif marker not in row.call_closers:
                break
        if marker in row.stops:
            cx.give_back(marker)
        is_cut = not marker and cx.is_at_end()
        cx.was_cut = cx.was_cut or (is_cut and bool(self.closer or stray))
        if not has_call:
            cx.finish(cx.begin(cx.draft()), CUT_OFF if is_cut else BAD_MARKUP)

    def _next_marker(self, cx: Context) -> Step[tuple[str, str]]:
        """Also returns a character of the stray text before it, if there is any: a brace, if it has one."""
        wanted = cx.row.boundaries.plus(*cx.row.call_closers)
        stray = ""

        def drop(text: str) -> None:
            nonlocal stray
            stray = "{" if "{" in text else stray or text.strip()[:1]

        # In reasoning, stray text is where the model goes on from a draft.
        marker = yield from (cx.until(wanted, drop) if cx.on_trial is None else cx.take(wanted))
        return marker, stray
